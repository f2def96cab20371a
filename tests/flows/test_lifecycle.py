"""A model's life over several runs: promotion, rollback, scoring and monitoring."""

import errno
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import survflow
from survflow import SurvflowError
from survflow.synthetic.simulate import simulate
from survflow.tracking.registry import Registry
from survflow.tracking.settings import Decision


@pytest.fixture
def train(command, export, machine, quick):
    def train(*words, poor=False, refused=False):
        options = [*export(machine.folder, poor=poor), "--name=m", "--landmarks=0,2", "--horizons=3", *quick]
        return command("run", *options, *words, "--json", refused=refused)

    return train


def test_only_a_better_model_of_the_same_question_replaces_the_champion(train, command, machine, export):
    assert train(poor=True)["promoted"]
    registry = Registry("m")

    def reasons(version):
        return registry.versions()[version].tags["promotion_reasons"]

    assert not train("--horizons=2")["promoted"]
    assert "their horizons" in reasons(2)
    assert not train("--set=split.test_share=0.3")["promoted"]
    assert "the rule that holds out" in reasons(3)
    better = train()
    assert (better["promoted"], registry.aliases()) == (True, {"champion": 4})
    assert not train("--set=model.seed=1")["promoted"]  # merely equal
    assert not train("--set=model.seed=1", poor=True)["promoted"]
    assert "Check that the data is complete" in reasons(
        6
    )  # it beat the champion, on records too poor for that
    assert registry.aliases() == {"champion": 4, "challenger": 6}
    assert json.loads(registry.versions()[6].tags["decision.001"])["test_set_uses"] == 4

    data = export(machine.folder)
    difference = command("compare", "m/4", "m/1", *data, "--json")["overall"]["brier"]
    assert difference["high"] < 0
    assert command("compare", "m/1", better["run_id"], "--json")[better["run_id"]] == better["metrics"]

    assert "--override" in command("promote", "m", refused=True)
    assert "champion already" in command("promote", "m/4", refused=True)
    said = command("promote", "m", "--override", "The lab feed is down")
    assert "Override: The lab feed is down. " in " ".join(said.split())
    assert registry.aliases() == {"champion": 6}
    assert "The lab feed is down." in reasons(6)
    assert "Its Brier skill" in reasons(6)

    for restored in (4, 1):
        command("rollback", "m")
        assert registry.champion() == restored
    assert "no earlier champion" in command("rollback", "m", refused=True)
    assert not train()["promoted"]  # a nightly run must not undo a rollback
    assert command("promote", "m/4", *data, "--json")["promoted"]

    together = threading.Barrier(4)

    def promote(version):
        together.wait()
        registry.apply(Decision(version=version, champion=4, outcome="overridden", reasons=("A race.",)))

    with ThreadPoolExecutor(4) as threads:
        races = {version: threads.submit(promote, version) for version in (2, 3, 5, 6)}
    assert [version for version, race in races.items() if not race.exception()] == [registry.champion()]


def test_subjects_who_move_to_the_test_site_are_not_judged_on(command, simulation, export, quick, machine):
    ids = simulation.outcomes.subject_id
    split = ["--set=split.by=site", "--set=split.test_sites=[far]"]
    for far in (300, 400):
        data = export(machine.folder)
        sites = pd.DataFrame({"subject_id": ids, "code": np.where(ids < far, "site=far", "site=near")})
        pd.concat([simulation.records, sites]).to_parquet(machine.folder / "records.parquet")
        command("run", *data, "--name=m", *quick, *split)
    second = next(decision for decision in Registry("m").decisions() if decision.version == 2)
    assert (second.champion, second.test.subjects) == (1, 300)


def test_a_challenger_that_reads_the_outcome_is_not_promoted(
    train, command, simulation, export, quick, machine
):
    train()
    data, outcomes = export(machine.folder), simulation.outcomes
    leak = pd.DataFrame(
        {"subject_id": outcomes.subject_id, "code": "follow_up", "numeric_value": outcomes.time}
    )
    pd.concat([simulation.records, leak]).to_parquet(machine.folder / "records.parquet")
    assert not command("run", *data, "--name=m", *quick, "--json")["promoted"]
    second = next(decision for decision in Registry("m").decisions() if decision.version == 2)
    assert second.p_value < second.level
    assert second.reasons[1] == "It failed the audit label_leakage."


def test_a_model_with_no_signal_gets_no_champion(command, quick, tmp_path, monkeypatch):
    monkeypatch.setenv("SURVFLOW_HOME", str(tmp_path / "100%20 #1?"))
    knobs = ("subjects=1500", "signal=0", "hazard_trend=-0.1", "irrelevant_codes=10", "censoring_tolerance=1")
    result = command("run", *quick, *(f"--set=simulation.{knob}" for knob in knobs), "--json")
    c_index = pd.DataFrame(result["metrics"]).query("metric == 'c_index'")
    assert ((c_index.value - 0.5).abs() < 0.8 * (c_index.high - c_index.low)).all()  # three standard errors
    assert not result["promoted"]
    with pytest.raises(SurvflowError, match="There is synthetic@challenger"):
        survflow.load_model("synthetic@champion")


def test_a_failed_check_stops_the_run_before_training(command, quick, machine):
    message = command(
        "run", *quick, "--set=simulation.subjects=400", "--set=simulation.noise_std=4", refused=True
    )
    assert "noise_std" in message
    (machine.folder / "d.csv").write_text("subject_id,duration,event,age\n1,2,0,60\n2,3,0,70\n")
    assert "event" in command("run", f"--data={machine.folder / 'd.csv'}", refused=True)
    assert not (machine.home / "studies").exists()
    assert not Registry("d").versions()


def test_a_named_study_is_extended_and_opens_in_the_dashboard(train, machine):
    from optuna.storages import JournalStorage
    from optuna.storages.journal import JournalFileBackend
    from optuna_dashboard import wsgi
    from werkzeug.test import Client

    train("--set=study.name=long", "--set=promotion.automatic=false")
    assert Registry("m").versions()[1].tags["promotion"] == "recommended"
    journal = machine.home / "studies" / "long" / "journal.log"
    with journal.open("a") as file:
        file.write('{"op_code":4,"wor')  # as a full disk leaves it
    train("--set=study.name=long", "--set=model.trials=2")
    [first], [again, _] = (survflow.load_model(f"m/{version}").card.trials for version in (1, 2))
    assert (again.seconds, again.score) == (first.seconds, first.score)
    assert "other data" in train("--set=study.name=long", poor=True, refused=True)

    dashboard = Client(wsgi(JournalStorage(JournalFileBackend(str(journal)))))
    assert len(dashboard.get("/api/studies/0").json["trials"]) == 2


def test_scoring_and_monitoring(train, command, machine, quick):
    from survflow.flows.scoring import score

    train()
    new = simulate(subjects=500, seed=2, irrelevant_codes=10, truth_subjects=0)
    new.save(machine.folder / "new")
    data, outcomes, out = (
        machine.folder / "new" / f"{name}.parquet" for name in ("records", "outcomes", "risks")
    )
    score("m@champion", data, out)
    pd.testing.assert_frame_equal(
        pd.read_parquet(out), survflow.load_model("m/1").predict(data).assign(model="m/1")
    )

    config = machine.folder / "new" / "retrain.yaml"
    config.write_text(
        "data: records.parquet\noutcomes: outcomes.parquet\nlandmarks: [0, 2]\nhorizons: [3]\n"
        "model: {trials: 1}\nevaluation: {folds: 0, importance: false}"
    )
    monitor = (
        "monitor",
        "m",
        f"--data={data}",
        f"--outcomes={outcomes}",
        "--external",
        f"--retrain={config}",
    )
    assert "No alarm." in command(*monitor)
    assert list(Registry("m").versions()) == [1]

    simulate(subjects=500, seed=2, irrelevant_codes=10, truth_subjects=0, base_hazard=0.03).save(data.parent)
    findings = command(*monitor, "--json")
    assert any("Observed over expected" in alarm for alarm in findings["alarms"])
    assert findings["retrained"] == 2


def test_passing_io_errors_are_retried_and_bad_input_is_not(command):
    from prefect import flow

    from survflow.tasks.step import step

    def run(*errors):
        pending = list(errors)

        @step
        def attempt():
            if pending:
                raise pending.pop()
            return "done"

        return flow(lambda: attempt())()

    assert run(OSError(errno.EIO, "Input/output error")) == "done"
    with pytest.raises(SurvflowError):
        run(SurvflowError("A bad row."))
    with pytest.raises(RuntimeError, match="withheld") as raised:
        run(KeyError("Jane Doe"))
    assert "Jane" not in str(raised.value)
