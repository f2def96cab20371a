"""The commands that go on until they are stopped."""

import signal
import sqlite3
from contextlib import closing

import httpx
import pytest

from survflow.tracking.registry import Registry

pytestmark = pytest.mark.slow


def test_a_schedule_fires_and_promotes_a_run_on_better_data(machine, export, quick):
    options = ["--name=m", "--landmarks=0,2", "--horizons=3", *quick]
    machine.json("run", *export(machine.folder, poor=True), *options)
    served = machine.start("serve", "m", "--port=0")
    served.until("Serving m/1")

    data = export(machine.folder)
    schedule = machine.start("schedule", *data, *options, "--cron=* * * * *")
    schedule.until("Registered m/2")
    served.until("Serving m/2")  # it follows the champion
    assert Registry("m").champion() == 2
    schedule.process.kill()
    served.process.kill()
    machine.assert_no_process_is_left()

    again = machine.start("schedule", *data, *options, "--cron=* * * * *")
    scoring = machine.start(
        "schedule", data[0], "--name=m", "--flow=score", "--out=r.csv", "--cron=* * * * *"
    )
    again.until("nothing is retrained")
    scoring.until("Wrote the risks of m/2")
    for started in (again, scoring):
        started.process.send_signal(signal.SIGINT)
        assert started.process.wait() == 130
    with closing(sqlite3.connect(machine.home / "prefect" / "prefect.db")) as database:
        assert database.execute('SELECT "limit" FROM concurrency_limit_v2').fetchall() == [(1,), (1,)]
    machine.assert_no_process_is_left()


def test_a_bad_cron_line_is_refused(machine):
    started = machine.start("schedule", "--cron=every night")
    started.finish(status=1)
    assert "--cron takes" in started.log


def test_ui_serves_mlflow_and_a_locked_prefect(machine):
    started = machine.start("ui")
    mlflow, prefect, password = (started.out.readline().split()[-1] for _ in range(3))
    with httpx.Client(timeout=600, follow_redirects=True, headers={"accept": "text/html"}) as client:
        assert "MLflow" in client.get(mlflow).text
        assert "Prefect" in client.get(prefect).text
        count = f"{prefect}/api/flow_runs/count"
        assert client.post(count).status_code == 401
        assert client.post(count, auth=tuple(password.split(":"))).json() == 0
    started.process.send_signal(signal.SIGINT)
    started.finish(status=130)
    machine.assert_no_process_is_left()
