"""What a run learns from its test subjects, and the same model on new data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from survflow.cohort.read import read_cohort
from survflow.errors import SurvflowError
from survflow.evaluation import baselines
from survflow.evaluation.assess import Assessment, assess
from survflow.evaluation.compare import paired_difference
from survflow.evaluation.crossvalidate import cross_validate
from survflow.evaluation.evaluate import evaluate
from survflow.evaluation.risk_sets import at_risk
from survflow.evaluation.scores import ESTIMATORS, MAIN_METRICS
from survflow.evaluation.settings import EvaluationSettings
from survflow.synthetic.simulate import simulate
from survflow.training.fit import fit
from survflow.training.settings import ModelSettings


def main(metrics):
    return metrics[metrics.metric.isin(MAIN_METRICS)].reset_index(drop=True)


def test_every_metric_has_an_interval_in_every_cell(run):
    metrics = run.assessment.metrics
    assert len(metrics) == 4 * len(ESTIMATORS)
    assert metrics.eval("low <= value <= high and low < high").all()


def test_the_truth_scores_best_and_a_constant_worst(run):
    brier = run.assessment.contrasts.query("metric == 'brier'").set_index("baseline")
    assert brier.second["truth"] < brier.second["cox"] < brier.second["kaplan_meier"]
    assert brier.difference["truth"] > 0 > brier.high["kaplan_meier"]
    assert "more accurate than giving everyone the same risk" in run.assessment.verdict[0]


def test_the_file_of_risks_gives_the_runs_scores(run):
    again = evaluate(run.assessment.risks, run.test)
    pd.testing.assert_frame_equal(main(again.metrics), main(run.assessment.metrics), rtol=1e-4)


def test_an_assessment_survives_saving(run, tmp_path):
    run.assessment.save(tmp_path)
    loaded = Assessment.load(tmp_path)
    assert (loaded.audits, loaded.verdict) == (run.assessment.audits, run.assessment.verdict)
    pd.testing.assert_frame_equal(loaded.evaluation.subgroups, run.assessment.evaluation.subgroups)


def test_a_subject_in_both_splits_is_refused(run):
    with pytest.raises(SurvflowError, match=f"{len(run.test.outcomes)} subjects are in both"):
        assess(run.model, run.cohort, run.test)


def test_on_its_own_data_only_the_test_subjects_count(run):
    found = evaluate(run.model, run.cohort)
    assert "model's own data" in found.notes[0]
    pd.testing.assert_frame_equal(found.metrics, run.assessment.metrics)
    with pytest.raises(SurvflowError, match="not external"):
        evaluate(run.model, run.cohort, external=True)
    with pytest.raises(SurvflowError, match="holds out none"):
        evaluate(run.model, run.train)


def test_data_that_has_changed_since_training_is_not_taken_for_new(run):
    corrected = run.cohort.records.iloc[1:]
    found = evaluate(run.model, run.cohort.outcomes, data=corrected)
    assert found.subjects == len(run.test.outcomes)
    assert "--external" in found.notes[0]
    whole = run.model.with_card(split=None)
    with pytest.raises(SurvflowError, match="trained on every one"):
        evaluate(whole, run.cohort, external=True)
    with pytest.raises(SurvflowError, match="cannot tell"):
        evaluate(whole, run.cohort.outcomes, data=corrected)


def test_external_validation_scores_everyone_and_sees_a_shift(run):
    elsewhere = simulate(subjects=1000, seed=5, irrelevant_codes=30, base_hazard=0.5, truth_subjects=0)
    found = evaluate(run.model, elsewhere.cohort, external=True, landmarks=[1], horizons=[2])
    assert found.subjects == 1000
    assert found.metrics.set_index("metric").low["observed_expected"] > 1.2
    with pytest.raises(SurvflowError, match="past what the training data supports"):
        evaluate(run.model, elsewhere.cohort, external=True, horizons=[1000])
    with pytest.raises(SurvflowError, match="nothing to score against"):
        evaluate(run.model, elsewhere.outcomes)


def test_a_model_is_paired_with_a_model_or_a_table(run, altered):
    timid = altered(lambda risks, *_: risks / 2)
    assert paired_difference(run.model, timid, run.test).overall.high["brier"] < 0
    against_truth = paired_difference(
        run.model, run.simulation.truth.merge(run.test.outcomes.subject_id), run.test
    )
    expected = run.assessment.contrasts.set_index(["baseline", "metric"]).loc["truth", "brier"]
    assert against_truth.overall.loc["brier"].to_dict() == pytest.approx(expected.to_dict())


def test_the_true_risk_scores_best_under_dependent_censoring_competing_causes_and_delayed_entry():
    simulation = simulate(
        subjects=6000, causes=2, delayed_entry=2, censoring_dependence=1.5, censoring_rate=0.5,
        irrelevant_codes=0, landmarks=[1], horizons=[3], truth_paths=16,
    )  # fmt: skip
    truth, cohort = simulation.truth, simulation.cohort
    found = evaluate(truth, cohort)
    assert found.weights == "history"
    assert found.metrics.query("metric == 'observed_expected'").eval("low < 1 < high").all()
    assert (evaluate(truth, cohort.outcomes).metrics.query("metric == 'observed_expected'").high < 1).all()
    age = truth.subject_id.map(cohort.records.query("code == 'age'").set_index("subject_id").numeric_value)
    for tilt in (-0.03, 0.03):
        odds = truth.risk / (1 - truth.risk) * np.exp(tilt * (age - age.mean()))
        wrong = truth.assign(risk=1 - 1 / (1 + odds))
        assert paired_difference(truth, wrong, cohort).overall.difference["brier"] < 0


def static_cohort(n, causes=1):
    """Constant hazards that are log-linear in `x`, with the first cause's true risk by time 1."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.5, 1.5, n)
    rates = np.array([np.full(n, 0.3), 0.4 * np.exp(x), 0.5 * np.exp(-x)][: causes + 1])
    exits, total = rng.exponential(1 / rates), rates[1:].sum(axis=0)
    table = pd.DataFrame(
        {"subject_id": range(n), "x": x, "duration": exits.min(axis=0), "event": exits.argmin(axis=0)}
    )
    return table, rates[1] / total * -np.expm1(-total)


def test_the_cox_baseline_is_a_fair_one():
    table, _ = static_cohort(2000)
    cohort = read_cohort(table)
    ours = baselines.cox(cohort, cohort, at_risk(cohort.outcomes, [0]), [1.0], [1])[0].risks[1, 1.0]
    outcome = Surv.from_arrays((table.event > 0) & (table.duration <= 1), table.duration)
    plain = CoxPHSurvivalAnalysis().fit(table[["x"]], outcome).predict_survival_function(table[["x"]][:50])
    assert ours[:50] == pytest.approx(
        [1 - curve(1.0) for curve in plain], abs=0.015
    )  # it is a little penalised


def test_the_baselines_let_causes_compete():
    table, truth = static_cohort(8000, causes=2)
    cohort = read_cohort(table)
    risk_sets = at_risk(cohort.outcomes, [0])
    assert baselines.cox(cohort, cohort, risk_sets, [1.0], [1, 2])[0].risks[1, 1.0] == pytest.approx(
        truth, abs=0.03
    )
    constant = baselines.kaplan_meier(cohort, risk_sets, [1.0], [1, 2])[0].risks[1, 1.0]
    assert constant == pytest.approx(truth.mean(), abs=0.015)


def test_test_subjects_who_reach_no_horizon_still_get_an_assessment(run):
    short = replace(run.test, outcomes=run.test.outcomes.assign(time=run.test.outcomes.time.clip(upper=0.5)))
    found = assess(run.model, run.train, short)
    assert "could not be scored" in found.verdict[0]
    assert (found.metrics.reason != "").all()


def test_cross_validation_scores_everyone_without_flattery():
    """Sixty columns of noise: a model that had seen a subject would rank them well."""
    table, _ = static_cohort(150)
    cohort = read_cohort(
        table.drop(columns="x").join(pd.DataFrame(np.random.default_rng(1).random((150, 60))).add_prefix("n"))
    )
    settings = ModelSettings(encoder="linear", head="cox", trials=1, hyperparameters={"penalty": 0.0})
    model = fit(cohort, landmarks=[0], horizons=[1], encoder="linear", head="cox", trials=1, penalty=0.0)
    seen = evaluate(model.predict(cohort, at=0), cohort.outcomes).metrics.set_index("metric").loc["c_index"]
    unseen = cross_validate(cohort, model, settings).set_index("metric").loc["c_index"]
    assert unseen.low < 0.5 < seen.low
    assert cross_validate(cohort, model, settings, EvaluationSettings(folds=0)) is None


def test_cross_validation_keeps_a_real_signal():
    table, truth = static_cohort(300, causes=2)
    cohort, asked = read_cohort(table), {"encoder": "linear", "head": "cox", "trials": 1}
    model = fit(cohort, landmarks=[0], horizons=[1], **asked)
    found = cross_validate(cohort, model, ModelSettings(**asked), EvaluationSettings(folds=3))
    best = evaluate(table[["subject_id"]].assign(landmark=0, horizon=1, cause=1, risk=truth), cohort).metrics
    assert found.value[0] == pytest.approx(best.value[0], abs=0.02)  # the first cause's C


def test_a_fold_too_small_to_train_on_does_not_stop_the_run(run):
    outcomes = run.cohort.outcomes
    few_events = run.cohort.subset(
        pd.concat([outcomes.query("event == 0")[:40], outcomes.query("event > 0")[:3]]).subject_id
    )
    found = cross_validate(few_events, run.model, ModelSettings(trials=1))
    assert found.value.isna().all()
    assert found.reason.str.contains("a fold could not be trained").all()


def test_large_cohorts_are_not_cross_validated_unasked(run):
    assert cross_validate(run.cohort, run.model, ModelSettings()) is None
