import pytest

from survflow.synthetic.simulate import simulate


@pytest.fixture(scope="session")
def cohort():
    return simulate(subjects=250, irrelevant_codes=10, truth_subjects=0).cohort
