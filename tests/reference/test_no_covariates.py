"""With nothing to tell subjects apart, a model must give the Kaplan-Meier or Aalen-Johansen curve."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats.qmc import Sobol
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator

import survflow

HEADS = ["logistic_hazard", "piecewise_exponential", "cox", "deephit", "drsa"]
SUBJECTS, TOLERANCE = 4096, 0.01


def draw(shape=1.0, causes=1, latest_entry=0):
    """Weibull times with a scale of 5, whose hazard falls if the shape is below 1; about 60 % are censored.

    Sobol points leave so little sampling noise that a gap between two estimators is a bias.
    """
    exponential = -np.log(Sobol(4, rng=0).random(SUBJECTS).T)
    times = 5 * exponential[:causes] ** np.c_[[1 / shape, 1][:causes]]
    dropout = 3 / causes * exponential[2]
    event = np.where(times.min(axis=0) <= dropout, 1 + times.argmin(axis=0), 0)
    outcomes = pd.DataFrame({"duration": np.minimum(times.min(axis=0), dropout), "event": event})
    if latest_entry:
        outcomes["entry"] = latest_entry * (1.25 * np.exp(-exponential[3]) - 0.25).clip(0)
        return outcomes[outcomes.entry < outcomes.duration]
    return outcomes


def fitted_risks(outcomes, head, tuned, asked, **options):
    """(causes, horizons)."""
    data = outcomes.assign(subject_id=outcomes.index, site=1)
    if head != "auto":
        options |= {"encoder": "mlp", "head": head, "trials": 1, "ranking_weight": 0, "width": 8, "epochs": 3}
    model = survflow.fit(survflow.read_cohort(data), landmarks=[0], horizons=tuned, **options)
    risks = model.predict(data[["subject_id", "site"]].head(1), at=0, horizons=asked)
    return risks.pivot(index="cause", columns="horizon", values="risk").to_numpy()


def reference_risks(outcomes, horizons):
    if outcomes.event.max() == 1:
        times, survival = kaplan_meier_estimator(outcomes.event > 0, outcomes.duration, outcomes.get("entry"))
        incidence = 1 - survival[None]
    else:
        times, incidence = cumulative_incidence_competing_risks(outcomes.event, outcomes.duration)
        incidence = incidence[1:]
    return incidence[:, np.searchsorted(times, horizons, side="right") - 1]


def assert_recovered(outcomes, head, tuned, asked, **options):
    ours = fitted_risks(outcomes, head, tuned, asked, **options)
    np.testing.assert_allclose(ours, reference_risks(outcomes, asked), atol=TOLERANCE)


@pytest.mark.parametrize("causes", [1, 2])
@pytest.mark.parametrize("head", HEADS)
def test_a_constant_hazard_on_coarse_bins(head, causes):
    assert_recovered(draw(causes=causes), head, [3], [0.5, 1, 2, 3], bins=3)


@pytest.mark.parametrize("causes", [1, 2])
@pytest.mark.parametrize("head", [*HEADS, "auto"])
def test_a_falling_hazard_on_the_default_grid(head, causes):
    assert_recovered(draw(shape=0.5, causes=causes), head, [1, 3], [0.02, 0.1, 0.5, 1, 2, 3])


@pytest.mark.parametrize("head", [*HEADS, "auto"])
def test_delayed_entry(head):
    assert_recovered(draw(latest_entry=2), head, [1, 3], [0.5, 1, 2, 3])


@pytest.mark.parametrize("causes", [1, 2])
@pytest.mark.parametrize("head", [*HEADS, "auto"])
def test_times_recorded_in_whole_years(head, causes):
    """Every event is tied with many others, with the other cause, and with censorings."""
    outcomes = draw(causes=causes)
    assert_recovered(outcomes.assign(duration=np.ceil(outcomes.duration)), head, [1, 3], [1, 2, 3])
