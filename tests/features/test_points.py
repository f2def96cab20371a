import numpy as np
import pandas as pd
import pytest

import survflow
from survflow.cohort.cohort import Cohort
from survflow.features.visit_clock import count_in_visits
from survflow.training.problem import prepare


def constant_hazard(subjects=6000, rate=0.3, seed=0):
    """Visits once a unit of time, which say nothing; censoring is heavy."""
    rng = np.random.default_rng(seed)
    death, censoring = rng.exponential(1 / rate, subjects), rng.exponential(2, subjects)
    outcomes = pd.DataFrame(
        {
            "subject_id": range(subjects),
            "time": np.minimum(death, censoring),
            "event": (death < censoring) * 1,
        }
    )
    visits = outcomes[["subject_id"]].merge(pd.DataFrame({"time": np.arange(10.0)}), how="cross")
    visits = visits[visits.time < outcomes.time.to_numpy()[visits.subject_id]]
    return survflow.read_cohort(visits.assign(code="visit", numeric_value=np.nan), outcomes)


def test_points_are_drawn_without_regard_to_the_future():
    problem = prepare(constant_hazard(), (0.0, 2.0), (1.0,), seed=0)
    ahead, time = problem.follow_up, problem.inputs.time
    assert (ahead.time > 0).all()
    for kind in (time % 1 == 0, time % 1 != 0):
        assert ahead.event[kind].sum() / ahead.time[kind].sum() == pytest.approx(0.3, abs=0.02)


def test_a_subjects_points_share_a_fold():
    problem = prepare(constant_hazard(300), (0.0, 2.0), (1.0,), seed=0)
    assert pd.Series(problem.fold).groupby(problem.inputs.subject).nunique().max() == 1


def test_in_visits_a_step_left_unfinished_by_censoring_is_dropped():
    records = pd.DataFrame({"subject_id": [1, 1, 1, 2, 2, 2], "time": [0, 0.5, 4] * 2, "code": "visit"})
    outcomes = pd.DataFrame({"subject_id": [1, 2], "time": [4.5, 9.0], "event": [1, 0]})
    counted = count_in_visits(Cohort(records, outcomes))
    assert counted.records.time.tolist() == [0, 1, 2] * 2
    assert counted.outcomes.time.tolist() == [3, 2]


def test_a_model_in_visits_answers_in_visits_alone():
    cohort = constant_hazard(400)
    model = survflow.fit(cohort, clock="visits", encoder="lstm", width=8, epochs=1, trials=1)
    risks = model.predict(cohort.records, at=2)
    assert set(risks.subject_id) == set(cohort.records.subject_id[cohort.records.time == 2])
    for refused in ({"horizons": [0.5]}, {"horizons": ["90d"]}, {"at": 1.5}):
        with pytest.raises(survflow.SurvflowError, match="counts time in visits"):
            model.predict(cohort.records, **refused)


@pytest.mark.parametrize(("first_entry", "answers"), [(0.004, True), (1.0, False)])
def test_time_0_is_answered_only_if_subjects_entered_soon_after(first_entry, answers):
    rng = np.random.default_rng(0)
    entry = first_entry + np.linspace(0, 2, 2000)
    table = pd.DataFrame({"subject_id": range(2000), "entry": entry, "event": 1, "x": rng.normal(size=2000)})
    table["duration"] = entry + rng.exponential(2, 2000)
    model = survflow.fit(survflow.read_cohort(table), horizons=[2], trials=1)
    if answers:
        assert model.predict(table, at=0).risk.mean() == pytest.approx(1 - np.exp(-1), abs=0.05)
    else:
        with pytest.raises(survflow.SurvflowError, match="outside"):
            model.predict(table, at=0)
