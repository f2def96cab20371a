"""Censoring weights that depend on the history."""

import numpy as np
import pandas as pd
import pytest

from survflow.cohort.read import read_cohort
from survflow.evaluation.evaluate import evaluate
from survflow.evaluation.settings import EvaluationSettings

HORIZON = 3.0
CLOSING = {  # when each subject is censored, from their year of entry in 0 to 1
    "independent": lambda year, rng: rng.exponential(4, len(year)),
    "dropout": lambda year, rng: rng.exponential(4 * np.exp(3 * (0.5 - year))),
    "closing_date": lambda year, rng: 6.5 - 6 * year,
    "site_closes": lambda year, rng: np.where(year > 0.7, 1.5, 20.0),
}


def study(censoring, n=4000, seed=0):
    """A cohort, the true risks, and wrong ones that rise with the year of entry, which has no effect."""
    rng = np.random.default_rng(seed)
    x, year = rng.normal(size=n), rng.random(n)
    event_time, closed = rng.exponential(1 / (0.15 * np.exp(0.7 * x))), CLOSING[censoring](year, rng)
    outcomes = {"duration": np.minimum(event_time, closed), "event": event_time <= closed}
    cohort = read_cohort(
        pd.DataFrame({"subject_id": range(n), "x": x, "year": year, "noise": rng.random(n)} | outcomes)
    )
    asked = pd.DataFrame({"subject_id": range(n), "landmark": 0, "horizon": HORIZON})
    truth, wrong = (-np.expm1(-0.15 * np.exp(0.7 * x + tilt * (year - 0.5)) * HORIZON) for tilt in (0, 0.7))
    return cohort, asked.assign(risk=truth), asked.assign(risk=wrong)


def score(risks, cohort, metric, **settings):
    return (
        evaluate(risks, cohort, settings=EvaluationSettings(**settings))
        .metrics.set_index("metric")
        .loc[metric]
    )


@pytest.mark.parametrize("censoring", ["dropout", "closing_date", "site_closes"])
def test_the_true_risk_scores_best_when_a_feature_predicts_censoring(censoring):
    cohort, truth, wrong = study(censoring)
    naive = [score(risks, cohort, "brier", censoring="kaplan_meier").value for risks in (truth, wrong)]
    assert naive[1] < naive[0]  # the trap is real
    assert score(truth, cohort, "brier").value < score(wrong, cohort, "brier").value

    found = evaluate(truth, cohort)
    assert found.weights == "history"
    assert found.cells.left_out.item() > 0
    assert "hardly have been followed" in found.notes[-1]
    assert found.metrics.set_index("metric").value["observed_expected"] == pytest.approx(1, abs=0.07)


def test_weights_stay_kaplan_meiers_when_the_history_says_nothing():
    for seed in range(3):
        cohort, truth, _ = study("independent", n=1000, seed=seed)
        found = evaluate(truth, cohort)
        assert found.weights == "kaplan_meier"
        pd.testing.assert_frame_equal(found.metrics, evaluate(truth, cohort.outcomes).metrics)


@pytest.mark.slow
def test_intervals_cover_with_learnt_weights():
    """Whoever is left out, the true risk's observed / expected and slope are 1."""
    held = []
    for seed in range(400):
        cohort, truth, _ = study("closing_date", n=1000, seed=seed)
        found = evaluate(truth, cohort).metrics.set_index("metric")
        held.append(found.loc[["observed_expected", "calibration_slope"]].eval("low <= 1 <= high"))
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.03)
