from types import SimpleNamespace

import pytest

from survflow.cohort.splits import SplitRule, split_cohort
from survflow.evaluation.assess import assess
from survflow.evaluation.settings import EvaluationSettings
from survflow.models.model import Model
from survflow.synthetic.simulate import simulate
from survflow.training.fit import fit


@pytest.fixture(scope="session")
def run():
    """One small training run, as the flow does it. Ids are long, so that a leaked one can be searched for."""
    simulation, rule = simulate(subjects=2500, irrelevant_codes=30), SplitRule(test_share=0.4)
    for table in (simulation.records, simulation.outcomes, simulation.truth):
        table["subject_id"] += 86_420_000
    cohort = simulation.cohort
    train, test = split_cohort(cohort, rule)
    model = fit(train, landmarks=[0, 2], horizons=[1, 3], trials=1)
    model = model.with_card(split=rule, fingerprint=cohort.fingerprint())
    assessment = assess(
        model, train, test, EvaluationSettings(subgroups=("sex", "age")), truth=simulation.truth
    )
    return SimpleNamespace(
        simulation=simulation, cohort=cohort, train=train, test=test, model=model, assessment=assessment
    )


@pytest.fixture
def altered(run):
    """The run's model with a fault planted: `change(risks, records, points)` gives its risks."""

    def plant(change):
        class Altered(Model):
            def incidence(self, records, points, horizons):
                return change(super().incidence(records, points, horizons), records, points)

        return Altered(run.model.card, run.model.blend)

    return plant
