"""A run says what went wrong in training, with the remedy, and says nothing where nothing did."""

import numpy as np
import pandas as pd
import pytest

import survflow
from survflow.errors import SurvflowError
from survflow.training.loop import Trainer


def cohort_of(subjects, *, effect=1.0, columns=2):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((subjects, columns))).add_prefix("x")
    time, dropout = rng.exponential(5 * np.exp(-effect * data.x0)), rng.exponential(10, subjects)
    data = data.assign(subject_id=data.index, duration=np.minimum(time, dropout), event=time <= dropout)
    return survflow.read_cohort(data)


def findings(cohort, **options):
    model = survflow.fit(cohort, landmarks=[0], horizons=[3], **options)
    return {finding.name: finding.remedy for finding in model.card.findings}


@pytest.mark.parametrize(
    "options", [{}, {"encoder": "mlp", "trials": 1}, {"encoder": "linear", "head": "cox"}]
)
def test_a_sound_fit_has_no_findings(options):
    assert findings(cohort_of(600), **options) == {}


@pytest.mark.parametrize("rate", [1e-9, 1e3])
def test_a_loss_that_does_not_fall(rate):
    found = findings(cohort_of(600), encoder="mlp", trials=1, learning_rate=rate, weight_decay=0)
    assert "learning_rate" in found["loss_not_falling"]


def test_a_loss_that_is_never_finite_gives_no_model():
    with pytest.raises(SurvflowError, match=r"non-finite.*learning_rate"):
        findings(cohort_of(300), encoder="mlp", trials=2, learning_rate=1e30)


def test_a_non_finite_loss_stops_only_its_own_trial(monkeypatch):
    fit, calls = Trainer.fit, []

    def poison_the_first(trainer, *arguments):
        if not calls:
            next(trainer.network.parameters()).data.fill_(np.nan)
        calls.append(trainer)
        return fit(trainer, *arguments)

    monkeypatch.setattr(Trainer, "fit", poison_the_first)
    card = survflow.fit(cohort_of(300), encoder="mlp", trials=2, epochs=3).card
    assert [(trial.state, trial.weight) for trial in card.trials] == [("failed", 0), ("complete", 1)]
    assert "non_finite_loss" in [finding.name for finding in card.findings]


def test_a_training_c_index_far_above_the_validation_one():
    found = findings(cohort_of(200, columns=60), encoder="linear", head="cox", penalty=0)
    assert "penalty" in found["overfit"]


def test_too_few_events():
    assert "Add subjects" in findings(cohort_of(50), encoder="linear", head="cox")["few_events"]
    with pytest.raises(SurvflowError, match="Too few events"):
        survflow.fit(cohort_of(5))


@pytest.mark.parametrize(
    "options", [{}, {"encoder": "mlp", "trials": 1}, {"encoder": "linear", "head": "cox"}]
)
def test_shuffled_inputs_that_score_as_well_as_real_ones(options):
    assert "share their ids" in findings(cohort_of(600, effect=0), **options)["no_signal"]
