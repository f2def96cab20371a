import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import survflow  # noqa: F401  (switches telemetry off before any library loads)

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public cohorts, which the repository does not hold."""
    folder = os.environ.get("SURVFLOW_TEST_DATA")
    if not folder:
        pytest.skip("set SURVFLOW_TEST_DATA to the folder of public cohorts")
    return Path(folder)
