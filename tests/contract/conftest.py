from itertools import product
from typing import get_args

import pytest

import survflow
from survflow.models.specs import EncoderName, HeadName
from survflow.synthetic.simulate import simulate

PAIRS = [f"{encoder}+{head}" for encoder, head in product(get_args(EncoderName), get_args(HeadName))]


@pytest.fixture(scope="session")
def cohort():
    """Small, but with everything: histories, values, static facts, two causes and delayed entry."""
    return simulate(subjects=300, causes=2, delayed_entry=1, irrelevant_codes=10, truth_subjects=0).cohort


@pytest.fixture(scope="session")
def fitted(cohort):
    """Each kind of model is trained once, just far enough that its risks depend on the record."""
    models = {}

    def fit(name):
        if name not in models:
            options = {}
            if name != "auto":
                options = dict(zip(("encoder", "head"), name.split("+"), strict=True), trials=1)
                options["epochs"] = 1 if options["encoder"] == "linear" else 2
                options |= {"width": 16, "embedding": 8, "depth": 2, "learning_rate": 0.02, "bins": 10}
            models[name] = survflow.fit(cohort, landmarks=[0, 2], horizons=[1, 3], **options)
        return models[name]

    return fit


@pytest.fixture(scope="session", params=[*PAIRS, "auto"])
def model(request, fitted):
    return fitted(request.param)


@pytest.fixture(scope="session", params=PAIRS)
def network(request, fitted):
    """An encoder with its head, and the design that makes its inputs."""
    blend = fitted(request.param).blend
    return blend.members[0], blend.design
