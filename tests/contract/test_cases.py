"""Situations that trip the users of other survival tools."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import survflow
from survflow.errors import SurvflowError
from survflow.losses import DiscreteTimeSurvivalLoss, cox_loss

HEADS = ["logistic_hazard", "piecewise_exponential", "cox", "aft", "deephit", "drsa"]


def one_row_each(subjects=400):
    """A rate of 0.2 exp(x), censored at a rate of 0.1."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(subjects)
    time, dropout = rng.exponential(5 * np.exp(-x)), rng.exponential(10, subjects)
    columns = {"x": x, "duration": np.minimum(time, dropout), "event": (time <= dropout) * 1}
    return pd.DataFrame(columns).rename_axis("subject_id").reset_index()


def fit(data, head, horizons=(1, 3), **options):
    if head != "auto":
        options = {"encoder": "linear", "head": head, "trials": 1, "epochs": 10, "bins": 10} | options
    return survflow.fit(survflow.read_cohort(data), landmarks=[0], horizons=horizons, **options)


def risks_at(model, x, **options):
    return model.predict(pd.DataFrame({"subject_id": range(len(x)), "x": x}), at=0, **options).risk.to_numpy()


@pytest.fixture(scope="module")
def cox():
    return fit(one_row_each(), "cox")


def test_the_worked_example():
    hazards, mask = torch.tensor([[0.05, 0.08, 0.15, 0.40, 0.0]]), torch.tensor([[1, 1, 1, 1, 0]])
    for event, expected in ((1, 1.21348), (0, 0.80802)):
        loss = DiscreteTimeSurvivalLoss()(hazards, torch.tensor([3]), torch.tensor([event]), mask)
        assert loss.item() == pytest.approx(expected, abs=1e-5)


def test_the_loss_recovers_a_constant_hazard_under_heavy_censoring():
    """Leaving out a censored subject's last step would give 0.13 here, and surviving the event's 0.09."""
    rng = np.random.default_rng(0)
    fatal, last = (torch.tensor(rng.geometric(share, 40_000) - 1).clamp(max=60) for share in (0.1, 0.3))
    step, event = torch.minimum(fatal, last), fatal <= last
    mask = torch.arange(61) <= step[:, None]
    logit = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([logit], line_search_fn="strong_wolfe")

    def closure():
        optimiser.zero_grad()
        loss = DiscreteTimeSurvivalLoss()(logit.sigmoid().expand(mask.shape), step, event, mask)
        loss.backward()
        return loss

    optimiser.step(closure)
    assert event.float().mean() < 0.3
    assert logit.sigmoid().item() == pytest.approx(0.1, abs=0.003)


def test_the_tutorials_model_recovers_a_visits_hazard_under_heavy_censoring():
    """Visits come at a rate of 0.9 and events at 0.1, so one step in ten ends in the event."""
    rng = np.random.default_rng(0)
    time, dropout = rng.exponential(10, 4000), rng.exponential(3, 4000)
    outcomes = pd.DataFrame(
        {"subject_id": range(4000), "time": np.minimum(time, dropout), "event": time <= dropout}
    )
    visits = np.pad(rng.exponential(1 / 0.9, (4000, 40)).cumsum(axis=1), ((0, 0), (1, 0)))
    subject, visit = np.nonzero(visits < outcomes[["time"]].to_numpy())
    records = pd.DataFrame({"subject_id": subject, "time": visits[subject, visit], "code": "visit"})
    options = {"encoder": "lstm", "head": "logistic_hazard", "width": 8, "trials": 1, "epochs": 2}
    model = survflow.fit(survflow.read_cohort(records, outcomes), clock="visits", horizons=[1], **options)
    assert model.predict(records, at=1).risk.mean() == pytest.approx(0.1, abs=0.01)
    with pytest.raises(SurvflowError, match="counts time in visits"):
        model.predict(records, at=1, horizons=["90d"])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_row_order_changes_no_cox_loss_with_ties(ties):
    rng = np.random.default_rng(0)
    columns = [
        torch.tensor(a) for a in (rng.normal(size=(50, 2)), rng.integers(2, 6, 50), rng.integers(3, size=50))
    ]
    entry, order = torch.tensor(rng.integers(2, size=50)), rng.permutation(50)
    shuffled = cox_loss(*(column[order] for column in columns), entry=entry[order], ties=ties)
    assert shuffled.item() == pytest.approx(cox_loss(*columns, entry=entry, ties=ties).item(), abs=1e-10)


@pytest.mark.parametrize("head", ["cox", "logistic_hazard", "auto"])
def test_two_causes_on_one_day_give_one_model_in_any_row_order(head):
    data = one_row_each()
    data = data.assign(duration=np.ceil(data.duration), event=data.event * (1 + data.subject_id % 2))
    first, second = (
        risks_at(fit(rows, head), [-1, 0, 3]) for rows in (data, data.sample(frac=1, random_state=0))
    )
    np.testing.assert_array_equal(first, second)
    assert (first.reshape(-1, 2).sum(axis=1) <= 1).all()


@pytest.mark.parametrize("head", ["logistic_hazard", "cox"])
def test_incidence_does_not_depend_on_the_grid_asked_for(head):
    """Of the five subjects still followed, two have cause 2: 0.4, where 1 - S_2 would give 0.67."""
    six = pd.DataFrame({"duration": [1, 2, 3, 4, 5, 6], "event": [0, 1, 1, 2, 2, 0], "x": 0})
    data = pd.concat([six] * 100, ignore_index=True).rename_axis("subject_id").reset_index()
    model = fit(data, head, horizons=[1, 2, 3, 4, 5, 6])
    coarse, fine = (risks_at(model, [0], horizons=grid)[-1] for grid in ([6], np.linspace(0.1, 6, 60)))
    assert coarse == pytest.approx(fine, abs=1e-12) and coarse == pytest.approx(0.4, abs=0.01)


def test_a_negative_duration_is_refused_with_its_place(tmp_path):
    data = one_row_each(20)
    data.loc[4, "duration"] = -31337
    data.to_csv(tmp_path / "cohort.csv", index=False)
    with pytest.raises(SurvflowError, match=r"(?s)(?=.*cohort\.csv)(?=.*duration)(?=.*row)") as refusal:
        survflow.read_cohort(tmp_path / "cohort.csv")
    assert "31337" not in str(refusal.value)


@pytest.mark.parametrize("head", ["cox", "auto"])
def test_a_missing_value_is_modelled_as_missing(head):
    """Only the sickest go unmeasured, so any filled-in value would understate their risk."""
    data = one_row_each(1000)
    model = fit(data.assign(x=data.x.where(data.x < 1)), head, horizons=[1])
    low, zero, high, missing = risks_at(model, [-1, 0, 0.9, np.nan])
    assert low < zero < high < missing


@pytest.mark.parametrize("head", ["cox", "logistic_hazard", "auto"])
def test_a_wild_value_does_not_wreck_the_others_risks(head):
    data = one_row_each(1000)
    clean, wild = (
        fit(rows, head, [1]) for rows in (data, data.assign(x=data.x.where(data.index != 3, 999999)))
    )
    np.testing.assert_allclose(risks_at(wild, [-1, 0, 1]), risks_at(clean, [-1, 0, 1]), atol=0.03)


@pytest.mark.parametrize("factor", [10, 0.1])
def test_a_measurement_in_another_unit_is_refused_but_a_shift_is_not(factor):
    data = one_row_each()
    data = data.assign(x=40 + 4 * data.x)
    model = fit(data, "cox", [1])
    with pytest.raises(SurvflowError, match="values of 'x' lie far outside"):
        risks_at(model, data.x * factor)
    assert risks_at(model, data.x + 20).mean() > risks_at(model, data.x).mean()
    assert len(risks_at(model, data.x.where(data.index > 30, 999999))) == len(data)


def test_a_cohort_with_no_events_is_refused():
    with pytest.raises(SurvflowError, match=r"(?i)no.* event"):
        fit(one_row_each().assign(event=0), "auto")


@pytest.mark.parametrize("head", [*HEADS, "auto"])
def test_the_unit_of_time_changes_nothing(head):
    data = one_row_each()
    tiny, plain, huge = (
        risks_at(fit(data.assign(duration=data.duration * unit), head, [unit, 3 * unit]), [-1, 0, 1])
        for unit in (1e-6, 1, 1e6)
    )
    np.testing.assert_allclose([tiny, huge], [plain, plain], atol=2e-3)
    assert np.ptp(plain[::2]) > 0.1


@pytest.mark.parametrize("head", [*HEADS, "auto"])
def test_every_head_learns_a_known_risk(head):
    """Sampling error is about 0.012 at this size."""
    options = {} if head == "auto" else {"encoder": "mlp", "head": head, "trials": 1}
    model = survflow.fit(survflow.read_cohort(one_row_each(3000)), landmarks=[0], horizons=[1, 3], **options)
    x = [-2, -1, 0, 1, 2]
    np.testing.assert_allclose(
        risks_at(model, x), -np.expm1(-0.2 * np.outer(np.exp(x), [1, 3])).ravel(), atol=0.035
    )


@pytest.mark.parametrize("ask", ["fit", "predict", "curves"])
def test_a_horizon_past_follow_up_is_refused_with_the_supported_range(cox, ask):
    data = one_row_each()
    with pytest.raises(SurvflowError, match=r"Horizon 100 is past .* up to \d"):
        fit(data, "cox", [1, 100]) if ask == "fit" else getattr(cox, ask)(data, at=0, horizons=[1, 100])


def test_a_late_prediction_cannot_look_past_all_follow_up(cohort):
    """Nobody is followed beyond 5, so nothing is known of the 4 years after time 4."""
    outcomes = cohort.outcomes
    outcomes = outcomes.assign(time=outcomes.time.clip(upper=5), event=outcomes.event * (outcomes.time <= 5))
    short = replace(cohort, records=cohort.records[~(cohort.records.time >= 5)], outcomes=outcomes)
    model = survflow.fit(short, landmarks=[0], horizons=[1], encoder="mlp", trials=1, epochs=1)
    assert len(model.predict(short.records, at=3, horizons=[1]))
    with pytest.raises(SurvflowError, match="past what the training data supports"):
        model.predict(short.records, at=4, horizons=[4])


def test_a_subject_followed_longer_than_any_in_training_is_scored(cox):
    data = one_row_each()
    data.loc[0, ["duration", "event"]] = 1e4, 1
    metrics = survflow.evaluate(cox.predict(data, at=0), survflow.read_cohort(data).outcomes).metrics
    assert (metrics.query("metric == 'c_index'").value > 0.7).sum() == 2


def test_a_static_models_default_risks_can_be_scored(cox):
    data = one_row_each()
    pd.testing.assert_frame_equal(cox.predict(data), cox.predict(data, at=0))
    assert survflow.evaluate(cox.predict(data), data).metrics.query("metric == 'c_index'").value.min() > 0.7
    late = data.assign(entry=data.duration.clip(upper=2) / 2)
    with pytest.raises(SurvflowError, match="not landmarks shared"):
        survflow.evaluate(cox.predict(late), late)


def test_a_level_in_another_case_gives_the_same_risk():
    data = one_row_each()
    model = fit(data.assign(x=np.where(data.x > 0, "Male", "Female")), "cox", [1])
    male, female = risks_at(model, ["Male", "Female"])
    assert male > female + 0.1
    np.testing.assert_allclose(risks_at(model, ["male", "MALE ", "female"]), [male, male, female])


def test_one_late_entry_is_left_out_and_counted(cox, caplog):
    end = cox.card.prediction_times[1]
    data = pd.DataFrame({"subject_id": range(5), "x": 0.5, "entry": [0, 1, 2, end - 2, end + 1]})
    pd.testing.assert_frame_equal(cox.predict(data), cox.predict(data[:3]))
    assert "not scored: 2 of 5" in caplog.text
    assert cox.predict(data, horizons=[1]).subject_id.tolist() == [0, 1, 2, 3]
    named = data[["subject_id"]].assign(prediction_time=data.entry)
    for rows, at in ((data, named), (data.assign(entry=data.entry * 365), None)):
        with pytest.raises(SurvflowError, match="lie outside"):
            cox.predict(rows, at=at)


def test_a_median_that_is_not_reached_says_so(cox):
    lifetimes = cox.lifetimes(pd.DataFrame({"subject_id": [1, 2], "x": [-2.0, 2.0]}), at=0, horizon=3)
    assert lifetimes.median_reached.tolist() == [False, True]
    assert np.isnan(lifetimes["median"][0]) and lifetimes["median"][1] == pytest.approx(0.47, abs=0.15)


@pytest.mark.parametrize("name", ["mlp+cox", "lstm+logistic_hazard", "transformer+aft", "auto"])
def test_a_visit_of_zeros_is_no_empty_history(fitted, name):
    records = pd.DataFrame({"subject_id": ["zeros"], "time": 0, "code": "LAB//albumin", "numeric_value": 0.0})
    at = pd.DataFrame({"subject_id": ["zeros", "empty"], "prediction_time": 0})
    risks = fitted(name).predict(records, at=at, horizons=[3]).query("cause == 1").set_index("subject_id")
    assert risks.n_records.to_dict() == {"zeros": 1, "empty": 0}
    assert abs(risks.risk["zeros"] - risks.risk["empty"]) > 1e-4


def test_a_fresh_process_gives_the_same_risks(fitted, cohort, tmp_path):
    names = ["auto", "lstm+drsa"]
    cohort.records.to_parquet(tmp_path / "records.parquet")
    for name in names:
        fitted(name).save(tmp_path / name)
    script = (
        "import survflow, sys\n"
        "for name in sys.argv[1:]:\n"
        "    survflow.load_model(name).predict('records.parquet', at=2).to_parquet(name + '.parquet')"
    )
    subprocess.run(
        [sys.executable, "-c", script, *(tmp_path / name for name in names)], cwd=tmp_path, check=True
    )
    for name in names:
        theirs, ours = (
            pd.read_parquet(tmp_path / f"{name}.parquet"),
            fitted(name).predict(cohort.records, at=2),
        )
        np.testing.assert_allclose(theirs.risk, ours.risk, atol=1e-6)


@pytest.mark.parametrize("encoder", ["linear", "lstm"])
def test_records_after_death_teach_nothing(cohort, encoder):
    dead = cohort.outcomes.query("event > 0")
    afterwards = dead[["subject_id"]].assign(time=dead.time + 0.01, code="autopsy")
    risks = [
        survflow.fit(
            survflow.read_cohort(records, cohort.outcomes), encoder=encoder, head="cox", trials=1, epochs=1
        ).predict(cohort.records, at=2)
        for records in (cohort.records, pd.concat([cohort.records, afterwards]))
    ]
    pd.testing.assert_frame_equal(*risks)
