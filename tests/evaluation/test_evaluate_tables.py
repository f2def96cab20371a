"""`evaluate` on tables of risks from other tools."""

import numpy as np
import pandas as pd
import pytest
from sksurv import metrics as peer
from sksurv.util import Surv

from survflow.cohort.settings import DataSettings
from survflow.errors import SurvflowError
from survflow.evaluation.compare import paired_difference
from survflow.evaluation.evaluate import Evaluation, evaluate

KEY = ["landmark", "horizon", "cause", "metric"]


def tables(n=300, seed=0, competing=0.0, landmarks=(0, 1), horizons=(0.5, 1.5)):
    """Constant hazards, so each subject's true risk is the same at every landmark."""
    rng = np.random.default_rng(seed)
    rate, ids = 0.3 * np.exp(rng.normal(size=n)), 700_000 + np.arange(n)
    exits = rng.exponential(size=(3, n)) / [np.full(n, 0.2), rate, np.full(n, competing or 1e-12)]
    outcomes = pd.DataFrame({"subject_id": ids, "time": exits.min(axis=0), "event": exits.argmin(axis=0)})
    total = rate + competing
    risks = [
        pd.DataFrame({"subject_id": ids, "prediction_time": s, "horizon": h, "cause": cause}).assign(
            risk=own / total * -np.expm1(-total * h)
        )
        for s in landmarks
        for h in horizons
        for cause, own in enumerate([rate, competing] if competing else [rate], 1)
    ]
    return pd.concat(risks, ignore_index=True), outcomes


def value(metrics, *key):
    return metrics.set_index(KEY).value[key]


def assert_same_scores(first, second):
    pd.testing.assert_frame_equal(first.metrics, second.metrics, check_dtype=False, rtol=1e-7)


def test_only_those_at_risk_count_and_horizons_run_from_the_landmark():
    risks, outcomes = tables()
    outcomes["entry"] = np.minimum(outcomes.time, np.arange(len(outcomes)) % 4 / 2)
    found = evaluate(risks, outcomes)

    at_risk = outcomes[(outcomes.entry <= 1) & (outcomes.time > 1)]
    risk = at_risk.merge(risks.query("prediction_time == 1 and horizon == 1.5")).risk
    y = Surv.from_arrays(at_risk.event, at_risk.time - 1)
    ours = [value(found.metrics, 1, 1.5, 1, name) for name in ("c_index", "auc", "brier")]
    theirs = [
        peer.concordance_index_ipcw(y, y, risk, tau=1.5)[0],
        peer.cumulative_dynamic_auc(y, y, risk, [1.5])[0][0],
        peer.brier_score(y, y, 1 - risk, [1.5])[1][0],
    ]
    assert ours == pytest.approx(theirs, abs=1e-9)
    assert list(found.metrics.columns[:7]) == [*KEY, "value", "low", "high"]
    assert found.metrics.eval("low <= value <= high").all()
    assert found.weights == "kaplan_meier"
    assert "only outcomes" in found.notes[-1]


def test_the_form_of_the_tables_changes_nothing(tmp_path):
    risks, outcomes = tables()
    clean = evaluate(risks, outcomes)
    still_at_risk = risks.merge(outcomes).eval("time > prediction_time")
    for changed in (
        risks.sample(frac=1, random_state=0),
        risks[still_at_risk],
        risks.assign(risk=risks.risk.where(still_at_risk)),
        risks.assign(landmark=risks.prediction_time),
        risks.rename(columns={"prediction_time": "landmark"}).drop(columns="cause"),
        risks.astype({"subject_id": str}),
        pd.concat([risks, risks.head()]),
    ):
        assert_same_scores(evaluate(changed, outcomes.sample(frac=1, random_state=1)), clean)
    risks.rename(columns=str.upper).to_csv(tmp_path / "risks.csv", sep=";", decimal=",", index=False)
    outcomes.to_parquet(tmp_path / "outcomes.parquet")
    assert_same_scores(evaluate(tmp_path / "risks.csv", tmp_path / "outcomes.parquet"), clean)


def test_dates_give_the_scores_of_numbers():
    risks, outcomes = tables()
    origin = pd.Timestamp("2020-01-01")
    own_origins = origin + pd.to_timedelta(outcomes.subject_id % 50, "D")
    for origins, landmark_column in ((pd.Series(origin, outcomes.index), False), (own_origins, True)):
        start = risks.subject_id.map(origins.set_axis(outcomes.subject_id))
        dated = risks.assign(prediction_time=start + pd.to_timedelta(risks.prediction_time, "D"))
        dated = dated.assign(landmark=risks.prediction_time) if landmark_column else dated
        ends = outcomes.assign(time=origins + pd.to_timedelta(outcomes.time, "D"))
        assert_same_scores(evaluate(dated, ends), evaluate(risks, outcomes))
    indexed = ends.assign(index_date=own_origins)
    for table, stated in ((dated, outcomes), (risks, indexed), (dated.drop(columns="landmark"), indexed)):
        assert_same_scores(evaluate(table, stated), evaluate(risks, outcomes))
    with pytest.raises(SurvflowError, match="not landmarks shared"):
        evaluate(dated.drop(columns="landmark"), ends)
    with pytest.raises(SurvflowError, match="from which date"):
        evaluate(risks, ends)
    with pytest.raises(SurvflowError, match="one kind"):
        evaluate(risks.query("prediction_time == 0").assign(prediction_time=origin), outcomes)


def test_a_cell_that_cannot_be_estimated_says_why_and_the_rest_go_on():
    risks, outcomes = tables(landmarks=(0, 500), horizons=(1e-9, 1, 400))
    found = evaluate(risks, outcomes).metrics.set_index(KEY).sort_index()
    assert found.reason[0, 400, 1].str.contains("end of follow-up").all()
    assert found.reason[500].str.contains("nobody is at risk").all()
    assert "no event" in found.reason[0, 1e-9, 1, "auc"]
    assert found.value[0, 1, 1].notna().all()
    assert (found.value.isna() == (found.reason != "")).all()


def test_competing_causes_are_controls():
    risks, outcomes = tables(20_000, competing=0.5, landmarks=[0])
    found = evaluate(risks, outcomes).metrics
    for cause in (1, 2):
        assert value(found, 0, 1.5, cause, "observed_expected") == pytest.approx(1, abs=0.04)
    assert value(found, 0, 1.5, 1, "calibration_slope") == pytest.approx(1, abs=0.06)
    assert "log_likelihood" in set(found.metric)
    assert not {"antolini_c", "d_calibration"} & set(found.metric)
    assert evaluate(risks, outcomes.assign(event=outcomes.event.clip(lower=1))).metrics.value.notna().all()
    one_cause = evaluate(risks[risks.cause == 1], outcomes).metrics
    assert value(one_cause, 0, 1.5, 1, "brier") == value(found, 0, 1.5, 1, "brier")
    with pytest.raises(SurvflowError, match="several causes"):
        evaluate(risks[risks.cause == 1].drop(columns="cause"), outcomes)


def at_last_visit(risks, outcomes, step):
    last = (outcomes.time * 0.9 // step * step).set_axis(outcomes.subject_id)
    risks = risks[risks.prediction_time == 0]
    return risks.assign(prediction_time=risks.subject_id.map(last))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda r, o: r.assign(landmark=np.nan), "last-visit"),
        (
            lambda r, o: r.assign(landmark=r.prediction_time.mask(r.index == 3)),
            "row 4: the landmark is empty",
        ),
        (lambda r, o: at_last_visit(r, o, 1e-6), "not landmarks shared"),
        (lambda r, o: at_last_visit(r, o, 1), "not landmarks shared"),  # on a grid that subjects do share
        (lambda r, o: r.assign(landmark=r.prediction_time + 1), "differs from the landmark"),
        (lambda r, o: r.assign(risk=r.risk * 100), "outside 0 to 1"),
        (
            lambda r, o: r.assign(risk=r.risk.mask(r.index == 5)),
            "1 subjects at risk at landmark 0 have no risk",
        ),
        (lambda r, o: pd.concat([r, r.head(2).assign(risk=0.5)]), "a duplicate"),
        (lambda r, o: r.iloc[1:], "1 subjects at risk at landmark 0 have no risk"),
        (
            lambda r, o: r.assign(subject_id=r.subject_id + 9000),
            "None of the 300 subjects with a risk has an outcome",
        ),
        (lambda r, o: r[(r.prediction_time > 0) | r.merge(o).eval("time < 3")], "would be biased"),
        (lambda r, o: r.assign(horizon=0), "not above 0"),
        (lambda r, o: r.assign(cause=0), "not a cause"),
        (lambda r, o: r.drop(columns="risk"), "no column `risk`"),
        (lambda r, o: r.head(0), "no rows"),
        (lambda r, o: r.risk.to_numpy(), "must be a model"),
    ],
)
def test_a_bad_table_is_refused_without_naming_a_patient(spoil, message):
    risks, outcomes = tables()
    with pytest.raises(SurvflowError, match=message) as refusal:
        evaluate(spoil(risks, outcomes), outcomes)
    assert "700" not in str(refusal.value)


def test_subjects_with_no_risk_are_counted():
    risks, outcomes = tables()
    found = evaluate(risks[risks.subject_id % 3 == 0], outcomes, landmarks=[1], horizons=[1.5])
    assert found.subjects == 100
    assert "200 subjects have an outcome but no risk" in found.notes[0]
    assert set(zip(found.metrics.landmark, found.metrics.horizon, strict=True)) == {(1, 1.5)}
    with pytest.raises(SurvflowError, match=r"They have 0\.5, 1\.5"):
        evaluate(risks, outcomes, horizons=[2])


def test_those_who_are_never_at_risk_are_not_missed(caplog):
    risks, outcomes = tables(landmarks=[1])
    evaluate(risks[risks.merge(outcomes).eval("time > 1")], outcomes)
    assert not caplog.text


def test_a_study_that_closes_for_everyone_at_once_is_scored_up_to_then():
    risks, outcomes = tables(landmarks=[0])
    ended = (outcomes.time < 1.5) & (outcomes.event > 0)
    closed = outcomes.assign(time=outcomes.time.where(ended, 1.5), event=ended, age=np.arange(300) % 50)
    found = evaluate(risks, data=closed)
    assert_same_scores(found, evaluate(risks, closed))
    assert found.metrics.query("horizon == 0.5").value.notna().all()


def test_subjects_with_no_outcome_are_counted(caplog):
    risks, outcomes = tables()
    found = evaluate(risks, outcomes.head(100))
    assert_same_scores(found, evaluate(risks[risks.subject_id < 700_100], outcomes))
    assert "200 subjects have a risk but no outcome" in found.notes[0]
    assert found.notes[0] in caplog.text


def test_a_landmark_may_lack_some_subjects_who_fared_as_the_others():
    risks, outcomes = tables()
    late = risks.prediction_time == 1
    kept = ~late | (risks.subject_id % 5 > 0)
    found = evaluate(risks[kept], outcomes)
    apart = pd.concat([evaluate(risks[part], outcomes).metrics for part in (~late, late & kept)])
    pd.testing.assert_frame_equal(found.metrics, apart.reset_index(drop=True))
    assert "is left out there" in found.notes[0]


def test_nobody_is_at_risk_before_the_origin():
    assert evaluate(*tables(landmarks=[-1])).metrics.reason.str.contains("nobody is at risk").all()


def test_a_rounding_error_past_one_is_no_fault():
    risks, outcomes = tables()
    over, exact = (risks.assign(risk=risks.risk.mask(risks.risk > 0.6, top)) for top in (1 + 1e-7, 1))
    assert_same_scores(evaluate(over, outcomes), evaluate(exact, outcomes))


def test_outcomes_may_be_start_stop_rows():
    risks, outcomes = tables()
    early = outcomes.assign(start=0, stop=outcomes.time / 2, event=0)
    rows = pd.concat([early, outcomes.assign(start=early.stop, stop=outcomes.time)]).drop(columns="time")
    assert_same_scores(evaluate(risks, rows), evaluate(risks, outcomes))


def test_durations_beside_dated_risks_keep_their_declared_unit():
    risks, outcomes = tables(landmarks=[0])
    dated = risks.assign(landmark=0, prediction_time=pd.Timestamp("2020-01-01"))
    weeks = outcomes.assign(time=outcomes.time / 7)
    found = evaluate(dated, weeks, data_settings=DataSettings(duration_unit="w"))
    assert_same_scores(found, evaluate(risks, outcomes))
    assert "read as days" in evaluate(dated, weeks).notes[0]
    horizon = float(dated.horizon.max())
    assert set(evaluate(dated, weeks, horizons=[f"{horizon}d"]).metrics.horizon) == {horizon}


def test_an_evaluation_survives_saving(tmp_path):
    found = evaluate(*tables())
    found.save(tmp_path)
    loaded = Evaluation.load(tmp_path)
    assert_same_scores(loaded, found)
    assert (loaded.notes, loaded.headline) == (found.notes, found.headline)


def test_a_paired_difference_sees_what_separate_intervals_cannot():
    risks, outcomes = tables(3000)
    worse = risks.assign(risk=risks.risk**0.8)
    first, second = (evaluate(table, outcomes).metrics.query("metric == 'brier'") for table in (risks, worse))
    found = paired_difference(risks, worse, outcomes)
    assert (first.high > second.low).all()
    assert found.overall.high["brier"] < 0
    assert found.overall.difference["brier"] == pytest.approx(first.value.mean() - second.value.mean())
    assert found.cells.query("metric == 'auc'")[["difference", "standard_error"]].abs().max().max() < 1e-12


def test_the_overall_standard_error_counts_a_subject_once():
    """Landmarks close together score the same events twice, which must not look like twice the evidence."""
    risks, outcomes = tables(1000, landmarks=(0, 1e-9), horizons=[1])
    found = paired_difference(risks, risks.assign(risk=0.3), outcomes)
    assert found.overall.standard_error["brier"] == pytest.approx(
        found.cells.query("metric == 'brier'").standard_error.iloc[0]
    )
