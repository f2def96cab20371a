import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

HERE = Path(__file__).parent
TABLES = runpy.run_path(HERE / "tables.py")["TABLES"]


@pytest.fixture(scope="session")
def pycox():
    return json.loads((HERE / "losses.json").read_text())


@pytest.fixture(scope="session", params=TABLES)
def table(request):
    """A real table's `features` and `outcomes`, and what `lifelines` fitted to it."""
    features, outcomes = (frame.reset_index(drop=True) for frame in TABLES[request.param]())
    lifelines = json.loads((HERE / "regressions.json").read_text())[request.param]
    return SimpleNamespace(features=features, outcomes=outcomes, lifelines=lifelines)
