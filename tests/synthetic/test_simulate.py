import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest
from sksurv.nonparametric import kaplan_meier_estimator

from survflow import SurvflowError
from survflow.synthetic import simulate as module
from survflow.synthetic.settings import SimulationSettings
from survflow.synthetic.simulate import simulate


@pytest.fixture(scope="module")
def default():
    return simulate(truth_paths=4)


def test_the_default_cohort_looks_like_a_health_record(default):
    records, outcomes = default.records, default.outcomes
    assert list(records) == ["subject_id", "time", "code", "numeric_value"]
    assert list(outcomes) == ["subject_id", "time", "event"]
    assert outcomes.subject_id.tolist() == list(range(3000))
    assert 50 < len(records) / len(outcomes) < 80
    assert 1400 < records.code.nunique() < 1600
    assert set(default.drivers) <= set(records.code) and len(default.drivers) < 20
    assert not records.duplicated(["subject_id", "time", "code"]).any()
    assert not (records.time >= records.subject_id.map(outcomes.time)).any()
    assert records[records.time == 0].subject_id.nunique() == 3000


def test_the_ill_visit_more_often(default):
    records = default.records
    visits = records[records.time > 0].groupby("subject_id").time.nunique().reindex(range(3000), fill_value=0)
    ill = visits.index.isin(records[(records.code == "DX//heart_failure") & (records.time <= 0)].subject_id)
    rate = visits.groupby(ill).sum() / default.outcomes.time.groupby(ill).sum()
    assert rate[True] > 1.1 * rate[False]


def test_a_seed_repeats_and_the_questions_do_not_change_the_cohort(default):
    same = simulate(truth_paths=4)
    pd.testing.assert_frame_equal(same.truth, default.truth)
    other_questions = simulate(landmarks=[1.5], horizons=[2], truth_subjects=10)
    pd.testing.assert_frame_equal(other_questions.records, default.records)
    pd.testing.assert_frame_equal(other_questions.outcomes, default.outcomes)
    assert other_questions.truth.subject_id.max() < 10
    assert not simulate(seed=1, truth_subjects=0).outcomes.equals(default.outcomes)


def test_time_scale_stretches_the_whole_clock(default):
    days = simulate(time_scale=365, truth_paths=4)
    np.testing.assert_allclose(days.outcomes.time, 365 * default.outcomes.time)
    np.testing.assert_allclose(days.records.time, 365 * default.records.time)
    np.testing.assert_allclose(days.truth.horizon, 365 * default.truth.horizon)
    np.testing.assert_allclose(days.truth.risk, default.truth.risk)


@pytest.mark.parametrize("trend", [-0.02, 0.0, 0.4])
def test_with_no_signal_event_times_follow_the_stated_hazard(trend):
    simulation = simulate(signal=0, base_hazard=0.5, hazard_trend=trend, censoring_rate=0, truth_subjects=0)
    time = simulation.outcomes.time
    cumulative_hazard = 0.5 * (np.expm1(trend * time) / trend if trend else time)
    assert kstest(cumulative_hazard, "expon").pvalue > 0.01
    assert simulation.drivers == ()


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_censoring_meets_its_target(rate):
    outcomes = simulate(censoring_rate=rate, truth_subjects=0).outcomes
    assert (outcomes.event == 0).mean() == pytest.approx(rate, abs=0.03)


def test_censoring_can_depend_on_age():
    simulation = simulate(signal=0, censoring_dependence=1, truth_subjects=0)
    age = simulation.records.query("code == 'age'").numeric_value.to_numpy()
    censored = (simulation.outcomes.event == 0).groupby(age > 66).mean()
    assert censored[True] > 2 * censored[False]


def test_delayed_entry_hides_early_events():
    outcomes = simulate(subjects=8000, signal=0, delayed_entry=5, truth_subjects=0).outcomes
    assert len(outcomes) == 8000 and (outcomes.entry < outcomes.time).all()

    def survival_at_3(entry):
        times, survival = kaplan_meier_estimator(outcomes.event > 0, outcomes.time, entry)
        return survival[times <= 3][-1]

    assert survival_at_3(outcomes.entry) == pytest.approx(np.exp(-0.2 * 3), abs=0.025)
    assert survival_at_3(None) > np.exp(-0.2 * 3) + 0.1


def test_batches_join_into_one_cohort(monkeypatch):
    monkeypatch.setattr(module, "LARGEST_BATCH", 1000)
    simulation = simulate(subjects=2500, delayed_entry=2, truth_subjects=1500, truth_paths=1)
    records, outcomes = simulation.records, simulation.outcomes
    assert records.subject_id.unique().tolist() == outcomes.subject_id.tolist() == list(range(2500))
    assert records.code.dtype == "category"
    assert not (records.time >= records.subject_id.map(outcomes.time)).any()
    at_risk = outcomes.query("entry <= 2 < time and subject_id < 1500").subject_id
    assert set(simulation.truth.query("landmark == 2").subject_id) == set(at_risk)


def test_saved_tables_read_back(tmp_path):
    simulation = simulate(SimulationSettings(subjects=5, irrelevant_codes=0), causes=2)
    simulation.save(tmp_path / "new")
    assert not simulation.records.code.str.contains("other").any()
    for name in ("records", "outcomes", "truth"):
        saved = pd.read_parquet(tmp_path / "new" / f"{name}.parquet")
        pd.testing.assert_frame_equal(saved, getattr(simulation, name), check_categorical=False)


@pytest.mark.parametrize(
    "knobs",
    [{"censoring_rate": 1}, {"sigal": 0}, {"time_scale": np.inf}, {"horizons": []}, {"horizons": [1095]}],
)
def test_bad_knobs_are_refused(knobs):
    with pytest.raises(SurvflowError, match=next(iter(knobs))):
        simulate(**knobs)


def test_a_hazard_too_low_for_any_event_censors_everyone():
    assert (simulate(subjects=10, base_hazard=1e-12, truth_subjects=0).outcomes.event == 0).all()


def test_an_unknown_scenario_lists_the_known_ones():
    with pytest.raises(SurvflowError, match="'chronic', 'acute', 'order' or 'diffuse'"):
        simulate(scenario="cardiac")
