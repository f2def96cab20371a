"""One run of the real command on data with planted markers, and what can be done with its model."""

import json
import re
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest

import survflow
from survflow.cli import execute
from survflow.tracking.locate import locate
from survflow.tracking.store import connect

MARKERS = ("PATIENT-7Q", "987654.32", "Jane Marker")
KEY = ["subject_id", "landmark", "horizon", "cause"]
PATIENT_LEVEL = re.compile(r"cohorts/.*\.parquet|test_risks\.csv|assessment/risks\.parquet")

# Python loads this into every process of the run.
WIRETAP = """
import os, sys

def note(event, arguments):
    address = {"connect": 1, "bind": 1, "sendto": 1, "getaddrinfo": 0, "gethostbyname": 0}
    if event.startswith("socket.") and event[7:] in address:
        host = arguments[address[event[7:]]]
        with open(os.environ["WIRETAP"], "a") as log:
            print(event, host[0] if isinstance(host, tuple) else host, file=log)

sys.addaudithook(note)
"""

WITHOUT_SURVFLOW = """
import sys
sys.modules["survflow"] = None
import mlflow, pandas as pd

mlflow.set_tracking_uri(sys.argv[1])
model = mlflow.pyfunc.load_model("models:/marked@champion")
model.predict(pd.read_csv("records.csv"), params={"landmark": 2, "horizons": [1, 3]}).to_csv("plain.csv")
"""


@pytest.fixture(scope="module")
def run(new_machine, simulation, quick):
    with new_machine() as machine, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SURVFLOW_HOME", str(machine.home))
        patch.chdir(machine.folder)
        records, outcomes = (
            table.assign(subject_id=MARKERS[0] + table.subject_id.astype(str))
            for table in (simulation.records.astype({"code": str}), simulation.outcomes)
        )
        records.loc[records.index[records.code == "age"][:3], "numeric_value"] = float(MARKERS[1])
        records.loc[records.time.first_valid_index(), "code"] = MARKERS[2]
        records.to_csv("records.csv", index=False)
        outcomes.to_csv("outcomes.csv", index=False)
        (machine.folder / "sitecustomize.py").write_text(WIRETAP)

        words = ["run", "--data=records.csv", "--outcomes=outcomes.csv", "--landmarks=0,2", "--horizons=1,3"]
        words += [
            "--name=marked",
            *quick,
            "--set=model.trials=2",
            "--set=model.encoder=mlp",
            "--set=model.hyperparameters.epochs=8",
            "--set=evaluation.subgroups=[sex]",
        ]
        started = machine.launch(
            *machine.program,
            *words,
            "--json",
            PYTHONPATH=":".join(
                [str(machine.folder), *filter(None, [machine.environment.get("PYTHONPATH")])]
            ),
            WIRETAP="connections.log",
            # A user's own settings must not be followed; these folders would appear if they were.
            MLFLOW_TRACKING_URI="sqlite:///foreign/mlflow.db",
            PREFECT_HOME="foreign",
        )
        result = json.loads(started.finish())
        machine.assert_no_process_is_left()
        risks = pd.read_csv(next(machine.home.rglob("test_risks.csv")))
        yield SimpleNamespace(
            machine=machine, words=words, result=result, log=started.log, risks=risks, records=records
        )


def assert_same_risks(own, other):
    both = own.merge(other, on=KEY)
    assert len(both) == len(own) > 0
    np.testing.assert_allclose(both.risk_x, both.risk_y, atol=1e-6)


def test_the_json_has_its_fixed_shape(run, simulation):
    result = run.result
    assert list(result) == ["run_id", "model", "promoted", "report", "cohort", "metrics"]
    assert (result["model"], result["promoted"]) == ({"name": "marked", "version": 1}, True)
    assert result["cohort"] == {
        "subjects": 900,
        "records": len(run.records),
        "events": (simulation.outcomes.event > 0).sum(),
    }
    metrics = pd.DataFrame(result["metrics"])
    assert list(metrics) == ["landmark", "horizon", "cause", "metric", "value", "low", "high"]
    assert (metrics.query("metric == 'c_index'").low > 0.5).tolist() == [True] * 4


def test_mlflow_holds_the_run_its_trials_and_the_decision(run):
    client = connect()
    parent = client.get_run(run.result["run_id"])
    assert parent.info.status == "FINISHED"
    assert {"c_index", "brier/landmark_2/horizon_3/cause_1", "cox/c_index"} <= set(parent.data.metrics)
    assert {"config.json", "report.html"} <= {file.path for file in client.list_artifacts(parent.info.run_id)}
    trials = client.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    )
    assert len(trials) == 2
    assert len(client.get_metric_history(trials[0].info.run_id, "train_loss")) > 1
    version = client.get_model_version_by_alias("marked", "champion")
    assert version.tags["data_fingerprint"] == survflow.load_model("marked/1").card.fingerprint
    assert version.tags["code_version"] == parent.data.params["code_version"]
    assert json.loads(version.tags["decision.001"])["test_set_uses"] == 1
    assert locate("marked@champion").run_id == version.run_id


def test_prefect_holds_every_task(run):
    with closing(sqlite3.connect(run.machine.home / "prefect" / "prefect.db")) as database:
        tasks = database.execute("SELECT name, state_type FROM task_run").fetchall()
    assert {"read", "validate", "tune", "evaluate", "register", "promote"} <= {name[:-4] for name, _ in tasks}
    assert {state for _, state in tasks} == {"COMPLETED"}


def test_only_loopback_is_used(run):
    lines = [line.split() for line in (run.machine.folder / "connections.log").read_text().splitlines()]
    assert ["socket.connect", "127.0.0.1"] in lines
    assert {host for _, host in lines} <= {"127.0.0.1", "::1", "b'127.0.0.1'"}
    assert not (run.machine.folder / "foreign").exists()


def test_no_marker_is_in_a_log_store_report_or_bundle(run):
    from safetensors.numpy import load_file

    spoilt = run.records.astype({"time": object})
    spoilt.loc[5, "time"] = MARKERS[2]
    spoilt.to_csv("spoilt.csv", index=False)
    refused = run.machine.start(*run.words, "--data=spoilt.csv")
    assert not refused.finish(status=1)
    assert "row 7" in refused.log

    files = [file for file in run.machine.home.rglob("*") if file.is_file()]
    marked = {str(file) for file in files if any(marker.encode() in file.read_bytes() for marker in MARKERS)}
    assert any(name.endswith("test_risks.csv") for name in marked)
    assert [name for name in marked if not PATIENT_LEVEL.search(name)] == []
    assert not any(marker in run.log + refused.log for marker in MARKERS)
    tensors = [
        tensor for file in files if file.suffix == ".safetensors" for tensor in load_file(file).values()
    ]
    assert tensors
    assert not any(np.isclose(tensor, float(MARKERS[1]), rtol=1e-6).any() for tensor in tensors)
    assert not [file for file in files if file.suffix in (".pkl", ".pickle", ".pt")]


def test_predict_in_a_fresh_process_gives_the_runs_own_risks(run):
    run.machine.start(
        "predict", "marked@champion", "--data=records.csv", "--at=2", "--out=risks.csv"
    ).finish()
    assert_same_risks(run.risks.query("landmark == 2"), pd.read_csv("risks.csv"))


def test_plain_mlflow_loads_it_without_survflow(run):
    from survflow.tracking.store import store_uri

    script = (sys.executable, "-c", WITHOUT_SURVFLOW, store_uri())
    run.machine.launch(*script, MLFLOW_ALLOW_PICKLE_DESERIALIZATION="false", DO_NOT_TRACK="1").finish()
    assert_same_risks(run.risks.query("landmark == 2"), pd.read_csv("plain.csv"))


def test_an_unchanged_run_trains_nothing(run):
    again = run.machine.start(*run.words, "--json")
    assert json.loads(again.finish()) == run.result | {"promoted": False}
    assert "trial" not in again.log


def test_evaluate_scores_only_the_test_subjects(run, capsys):
    assert (
        execute(["evaluate", "marked@champion", "--data=records.csv", "--outcomes=outcomes.csv", "--json"])
        == 0
    )
    scores = pd.DataFrame(json.loads(capsys.readouterr().out)["metrics"])
    np.testing.assert_allclose(scores.value, pd.DataFrame(run.result["metrics"]).value, atol=1e-6)
    assert (
        survflow.evaluate("marked/1", "outcomes.csv", data="records.csv").subjects
        == run.risks.subject_id.nunique()
    )


def test_explain_ends_at_the_predicted_risk(run, capsys):
    row = run.risks.query("landmark == 2 and horizon == 3").iloc[0]
    words = [
        "explain",
        "marked/1",
        "--data=records.csv",
        f"--subject={row.subject_id}",
        "--at=2",
        "--horizon=3",
    ]
    assert execute([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["risk"] == pytest.approx(row.risk, abs=1e-6)
    assert execute(words) == 0
    assert f"{row.risk:.3f}" in capsys.readouterr().out


@pytest.fixture(scope="module")
def server(run):
    started = run.machine.start("serve", "marked", "--port=0")
    with httpx.Client(base_url=started.out.readline().removesuffix("/invocations\n"), timeout=600) as client:
        yield client
    started.process.send_signal(signal.SIGINT)
    started.finish(status=130)
    assert not any(marker in started.log for marker in MARKERS)


def test_served_risks_equal_predicts_under_16_clients(run, server):
    own = run.risks.query("landmark == 2")

    def ask(subject):
        rows = json.loads(
            run.records[run.records.subject_id == subject].to_json(orient="records", double_precision=15)
        )
        reply = server.post("/invocations", json={"dataframe_records": rows, "params": {"landmark": 2}})
        return pd.DataFrame(reply.raise_for_status().json()["predictions"])

    assert server.base_url.host == "127.0.0.1"
    with ThreadPoolExecutor(16) as clients:
        assert_same_risks(own, pd.concat(clients.map(ask, own.subject_id.unique())))


ROW = {"subject_id": MARKERS[0], "time": 0, "code": "age", "numeric_value": float(MARKERS[1])}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (json.dumps({"dataframe_records": [ROW]})[:-3], "Send JSON"),
        (json.dumps([ROW]), "Send JSON"),
        (json.dumps({MARKERS[0]: [ROW]}), "Send JSON"),
        (json.dumps({"dataframe_records": [ROW], "params": {"horizon": [1]}}), "Send JSON"),
        (json.dumps({"dataframe_records": [ROW], "params": {"landmark": MARKERS[2]}}), "Send JSON"),
        (json.dumps({"dataframe_records": [ROW], "params": {"horizons": [1e6]}}), "orizon"),
        (json.dumps({"dataframe_records": [ROW, ROW | {"time": MARKERS[2]}]}), "time"),
        (json.dumps({"dataframe_records": [{"name": MARKERS[2]}]}), "subject_id"),
    ],
)
def test_a_bad_request_gets_a_400_that_quotes_nothing(server, body, message):
    reply = server.post("/invocations", content=body, headers={"content-type": "application/json"})
    assert reply.status_code == 400
    assert message in reply.json()["message"]
    assert not any(marker in reply.text for marker in MARKERS)
