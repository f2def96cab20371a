"""Kills, Ctrl-C, a full disk and crowds, all with real processes."""

import json
import os
import resource
import signal
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import survflow
from survflow.tracking.registry import Registry
from survflow.tracking.store import connect

pytestmark = pytest.mark.slow


def flow_run_states(machine):
    with closing(sqlite3.connect(machine.home / "prefect" / "prefect.db")) as database:
        return [state for (state,) in database.execute("SELECT state_type FROM flow_run ORDER BY created")]


def test_after_a_kill_at_each_stage_the_same_command_gives_the_unbroken_result(
    machine, new_machine, export, quick
):
    words = ["run", *export(machine.folder), "--name=m", *quick, "--set=model.trials=3"]

    def appearance(pattern):
        return lambda _: machine.wait_for(lambda: list(machine.home.glob(pattern)), pause=0.005)

    def saying(text):
        return lambda started: started.until(text)

    stages = [
        appearance("prefect/prefect.db"),
        saying("Reading"),
        appearance("mlflow.db"),
        saying("trial 0"),
        saying("Scoring"),
        appearance("runs/m/*/mlflow-model"),
        saying("Registered"),
    ]
    log = ""
    for reach in stages:
        started = machine.start(*words)
        reach(started)
        started.process.kill()
        started.finish(status=-signal.SIGKILL)
        machine.assert_no_process_is_left()
        log += started.log
    assert Registry("m").champion() is None
    resumed = machine.json(*words)
    with new_machine() as other:
        unbroken = other.json(*words)

    assert resumed["promoted"]
    pd.testing.assert_frame_equal(pd.DataFrame(resumed["metrics"]), pd.DataFrame(unbroken["metrics"]))
    assert [log.count(f"trial {number},") for number in range(3)] == [1, 1, 1]
    assert len(survflow.load_model("m@champion").card.trials) == 3
    assert list(Registry("m").versions()) == [1]
    client = connect()
    experiment = [client.get_experiment_by_name("m").experiment_id]
    assert [run.info.status for run in client.search_runs(experiment)] == ["FINISHED"] * 4
    assert [str(model.status) for model in client.search_logged_models(experiment)] == ["READY"]
    assert flow_run_states(machine) == ["CRASHED"] * 6 + ["COMPLETED"]


@pytest.mark.parametrize("moment", ["Starting", "Tuning"])
def test_ctrl_c_ends_a_run_and_its_services(machine, moment):
    started = machine.start("run", "--budget=3000", "--set=simulation.subjects=500")
    started.until(moment)
    os.killpg(started.process.pid, signal.SIGINT)  # as a terminal does
    assert not started.finish(status=130)
    machine.assert_no_process_is_left()


def test_a_full_disk_leaves_the_champion_as_it_was(machine, export, quick):
    options = ["--name=m", "--landmarks=0,2", "--horizons=3", *quick]
    assert machine.json("run", *export(machine.folder, poor=True), *options)["promoted"]
    words = ["run", *export(machine.folder), *options]
    for moment in ("Tuning", "Writing the report"):
        started = machine.start(*words)
        started.until(moment)
        started.process.rlimit(resource.RLIMIT_FSIZE, (0, 0))  # from now on, no write to any file succeeds
        started.finish(status=1)
        assert Registry("m").champion() == 1
    assert machine.json(*words)["promoted"]
    assert Registry("m").aliases() == {"champion": 2}


def test_four_runs_at_once_in_a_new_home_all_finish(machine, export, quick):
    data = export(machine.folder)
    runs = [machine.start("run", *data, f"--name={name}", *quick, "--json") for name in ("a", "a", "b", "c")]
    results = [json.loads(run.finish()) for run in runs]
    assert [result["model"]["version"] for result in results] == [1] * 4
    assert (
        sum(result["promoted"] for result in results) == 3
    )  # the twins do not overlap, so one has nothing to do
    assert flow_run_states(machine) == ["COMPLETED"] * 4
    machine.assert_no_process_is_left()
