"""What happens before any work: help, telemetry switches, and refusals."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from survflow.cli import execute

HEAVY = {"torch", "mlflow", "prefect", "great_expectations", "optuna", "pandas", "numpy"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SURVFLOW_HOME", raising=False)


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"], ["--version"], ["run", "--set", "modle=1"]])
def test_help_and_mistakes_load_no_heavy_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "survflow", *words]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "survflow.cli" in imported
    assert not imported & HEAVY


def test_importing_the_package_switches_telemetry_off():
    script = (
        "import survflow, mlflow.telemetry.utils as mlflow, os, prefect.settings as prefect;"
        "settings = prefect.get_current_settings();"
        "print(mlflow.is_telemetry_disabled(), settings.server.analytics_enabled, os.environ['DO_NOT_TRACK'])"
    )
    # Both libraries go quiet by themselves under CI and pytest, so the child must see neither.
    environment = {
        "PATH": os.environ["PATH"],
        "PREFECT_HOME": ".",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "true",
    }
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [
        b"True",
        b"False",
        b"1",
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run missing.yaml", "There is no config missing.yaml"),
        ("run --data missing.csv", "There is no file or folder"),
        ("run --outcomes d.csv", "--data"),
        ("run --budget -1", "model.budget"),
        ("run --set model.trials", "key=value"),
        ("run --name a/b", "name: use up to"),
        ("predict nobody@champion --data d.csv --out r.csv", "No model named nobody"),
        ("predict nowhere --data d.csv --out r.csv", "not a bundle's folder"),
        ("predict . --data d.csv --out d.csv", "is an input"),
        ("predict . --data d.csv --at missing.csv --out r.csv", "There is no file or folder"),
        ("generate --subjects 0 --out x", "simulation.subjects"),
        ("generate --subjects 20 --out d.csv", "File exists"),
        ("validate", "--data"),
        ("evaluate missing.csv --outcomes d.csv", "There is no file"),
        ("promote nobody/1", "No model named nobody"),
        ("promote nobody/1 --override=", "needs a reason"),
        ("rollback nobody", "No model named nobody"),
        ("serve nobody", "No model named nobody"),
        ("monitor nobody --data d.csv", "No model named nobody"),
        ("schedule --cron x --flow score", "--out"),
    ],
)
def test_a_refusal_is_one_message_and_leaves_nothing_behind(command, message, tmp_path, capsys):
    (tmp_path / "d.csv").write_text("subject_id,duration,event,age\n1,2,1,60\n")
    assert execute(command.split()) == 1
    out, err = capsys.readouterr()
    assert not out
    assert err.startswith("survflow: ")
    assert message in err
    assert [file.name for file in tmp_path.iterdir()] == ["d.csv"]


def test_generated_data_validates_and_its_truth_can_be_scored(capsys):
    def printed(line):
        assert execute(line.split()) == 0
        return capsys.readouterr().out

    printed("generate --subjects 400 --seed 3 --set causes=2 --out sim")
    outcomes = pd.read_parquet("sim/outcomes.parquet")
    assert (len(outcomes), outcomes.event.max()) == (400, 2)

    validation = printed("validate --data sim/records.parquet --outcomes sim/outcomes.parquet --json")
    assert json.loads(validation)["cohort"]["events"] == (outcomes.event > 0).sum()

    scores = printed("evaluate sim/truth.parquet --outcomes sim/outcomes.parquet --json --out m.csv")
    metrics = pd.DataFrame(json.loads(scores)["metrics"])
    assert metrics.query("metric == 'c_index' and cause == 1").low.min() > 0.5
    assert len(pd.read_csv("m.csv")) == len(metrics)


def test_data_that_fails_validation_gives_a_non_zero_exit(tmp_path, capsys):
    (tmp_path / "d.csv").write_text("subject_id,duration,event,age\n1,2,0,60\n2,3,0,70\n")
    assert execute(["validate", "--data", "d.csv"]) == 1
    assert "event" in capsys.readouterr().err


def test_predict_can_be_told_how_a_file_was_saved_but_not_another_question(capsys):
    stored = Path(__file__).parents[1] / "models/bundles/format_1"
    pd.read_csv(stored / "records.csv").rename(columns={"subject_id": "mrn"}).to_csv("d.csv", index=False)
    options = "--data d.csv --at 1.5 --horizons 0.4,3 --out r.csv"
    words = ["predict", str(stored / "linear_cox"), *options.split()]
    assert execute([*words, "--set", "cohort.columns.subject_id=mrn"]) == 0
    assert pd.read_csv("r.csv").risk.tolist() == pytest.approx(
        pd.read_csv(stored / "linear_cox/risks.csv").risk, abs=1e-5
    )
    assert execute([*words, "--set", "cohort.resolution=1"]) == 1
    assert "takes only these keys" in capsys.readouterr().err
