import subprocess
import sys

import psutil
import pytest

from survflow import SurvflowError
from survflow.services.service import listen

STARTER = """
import sys, time
from survflow.services.service import Service
sleeper = [sys.executable, "-c", "import time; print(flush=True); time.sleep(600)"]
Service("Sleeper", "timeit", "-n1", "-r1", f"import subprocess; subprocess.run({sleeper})", logged=False)
time.sleep(600)
"""


def test_a_service_and_its_children_end_when_their_starter_is_killed():
    with subprocess.Popen([sys.executable, "-c", STARTER], stderr=subprocess.PIPE) as starter:
        starter.stderr.readline()
        assert len(psutil.Process(starter.pid).children(recursive=True)) == 2
        starter.kill()
        starter.communicate(timeout=60)  # the pipe closes only once all three are gone


def test_a_taken_port_is_refused():
    with listen() as taken, pytest.raises(SurvflowError, match="taken"):
        listen(taken.getsockname()[1])
