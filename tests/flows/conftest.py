"""Runs of the real command, in processes of their own or against one shared Prefect server."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from unittest import mock

import psutil
import pytest

from survflow.cli import execute
from survflow.services.orchestrator import orchestrator
from survflow.synthetic.simulate import simulate

PATIENCE = 300  # seconds; only so that a hang fails
QUICK = (
    "model.trials=1",
    "evaluation.folds=0",
    "evaluation.importance=false",
)


class Stream:
    """A process's output, read as it comes so that the process never blocks on it."""

    def __init__(self, pipe):
        self.text, self._lines = "", queue.Queue()
        self.reader = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self.reader.start()

    def _read(self, pipe):
        for line in pipe:
            self.text += line
            self._lines.put(line)
        self._lines.put("")

    def readline(self):
        return self._lines.get(timeout=PATIENCE)


class Started:
    def __init__(self, command, environment, folder):
        self.process = psutil.Popen(
            list(map(str, command)),
            env=environment,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.out, self._err = Stream(self.process.stdout), Stream(self.process.stderr)

    @property
    def log(self):
        return self._err.text

    def until(self, text):
        while text not in (line := self._err.readline()):
            assert line, f"It ended without saying {text!r}:\n{self.log}"

    def finish(self, status=0):
        """Its standard output."""
        self.process.wait(PATIENCE)
        for stream in (self.out, self._err):
            stream.reader.join(PATIENCE)
        assert self.process.returncode == status, self.log
        assert "Traceback" not in self.log, self.log
        return self.out.text


class Machine:
    """A folder with a home in it, and the processes started there."""

    def __init__(self, folder, **environment):
        self.folder, self.home = folder, folder / "Zoë's home"
        self._mark = uuid.uuid4().hex
        foreign = ("SURVFLOW_", "PREFECT_", "MLFLOW_", "PYTEST_")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        self.environment.pop("CI", None)  # libraries go quiet under it, which would flatter the privacy tests
        self.environment |= {"SURVFLOW_HOME": str(self.home), "STARTED_BY_TEST": self._mark, **environment}
        self.program = [sys.executable, "-m", "survflow"]

    def launch(self, *command, **environment):
        return Started(command, self.environment | environment, self.folder)

    def start(self, *words):
        return self.launch(*self.program, *words)

    def json(self, *words):
        return json.loads(self.start(*words, "--json").finish())

    def processes(self):
        """All that descend from a command started here, orphans included."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("STARTED_BY_TEST") == self._mark:
                    found.append(process)
        return found

    def wait_for(self, condition, pause=0.1):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(pause)
        return value

    def assert_no_process_is_left(self):
        deadline = time.monotonic() + 30
        while left := self.processes():
            assert time.monotonic() < deadline, [process.cmdline() for process in left]
            time.sleep(0.1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()


@pytest.fixture(scope="session")
def new_machine(tmp_path_factory):
    return lambda **environment: Machine(tmp_path_factory.mktemp("machine"), **environment)


@pytest.fixture
def machine(new_machine, monkeypatch):
    with new_machine() as machine:
        monkeypatch.setenv("SURVFLOW_HOME", str(machine.home))
        yield machine


@pytest.fixture(scope="session")
def quick():
    """Options for the least work that still gives a model."""
    return [f"--set={setting}" for setting in QUICK]


@pytest.fixture(scope="session")
def simulation():
    return simulate(subjects=900, seed=1, irrelevant_codes=10, truth_subjects=0)


@pytest.fixture(scope="session")
def export(simulation):
    """Writes the simulated cohort, and gives the options that name it. A poor one has only statics."""

    def export(folder, *, poor=False):
        records = simulation.records
        records[records.time.isna() | (not poor)].to_parquet(folder / "records.parquet")
        simulation.outcomes.to_parquet(folder / "outcomes.parquet")
        return [f"--data={folder / 'records.parquet'}", f"--outcomes={folder / 'outcomes.parquet'}"]

    return export


@pytest.fixture(scope="session")
def shared_prefect(tmp_path_factory):
    """Prefect reads its settings once, so no test module may import it before this has run."""
    assert "prefect" not in sys.modules
    with (
        mock.patch.dict(os.environ, SURVFLOW_HOME=str(tmp_path_factory.mktemp("prefect"))),
        orchestrator("run"),
    ):
        from prefect.logging.handlers import APILogWorker

        yield {"SURVFLOW_PREFECT_URL": os.environ["PREFECT_API_URL"]}
        APILogWorker.drain_all()


@pytest.fixture
def command(shared_prefect, machine, capsys):
    """Runs a command in this process, and gives its JSON, or its message if it is to be refused."""

    def command(*words, refused=False):
        status = execute(list(map(str, words)))
        out, err = capsys.readouterr()
        assert status == refused, err
        return err if refused else json.loads(out) if "--json" in words else out

    with mock.patch.dict(os.environ, shared_prefect):
        yield command
