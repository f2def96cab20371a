"""Each audit passes a sound run, and catches a fault planted for it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from survflow.cohort.splits import SplitRule, split_cohort
from survflow.errors import SurvflowError
from survflow.evaluation import length_bias
from survflow.evaluation.assess import assess
from survflow.evaluation.evaluate import evaluate
from survflow.evaluation.label_leakage import audit_label_leakage
from survflow.evaluation.settings import EvaluationSettings
from survflow.evaluation.subgroup_audit import audit_subgroups
from survflow.metrics import concordance
from survflow.synthetic.simulate import simulate
from survflow.training.fit import fit

QUICK = EvaluationSettings(importance=False, censoring="kaplan_meier")


def failed(assessment):
    return [audit for audit in assessment.audits if not audit.passed]


def with_records(cohort, **columns):
    records = pd.concat([cohort.records, pd.DataFrame(columns)], ignore_index=True)
    return replace(cohort, records=records.astype({"code": "category"}))


def test_a_sound_run_passes_all_four(run):
    assert len(run.assessment.audits) == 4
    assert not failed(run.assessment)


def test_a_model_that_peeks_at_later_records_is_caught(run, altered):
    def peek(risks, records, points):
        whole_length = points.subject_id.map(records.subject_id.value_counts()).fillna(0).to_numpy()
        return risks / (1 + 1e-4 * whole_length[:, None, None])

    found = assess(altered(peek), run.train, run.test, QUICK)
    assert [(audit.name, audit.blocking) for audit in failed(found)] == [("future_leakage", True)]
    assert found.verdict[0].startswith("Do not use")


def test_a_model_that_only_counts_visits_is_caught(run, altered):
    def count(risks, records, points):
        past = (
            points.reset_index(drop=True)
            .reset_index()
            .merge(records, on="subject_id")
            .query("time_y <= time_x")
        )
        visits = past.groupby("index").time_y.nunique().reindex(range(len(points)), fill_value=0).to_numpy()
        return np.broadcast_to((visits / (visits + 10))[:, None, None], risks.shape)

    assert [audit.name for audit in failed(assess(altered(count), run.train, run.test, QUICK))] == [
        "length_bias"
    ]


def test_with_no_signal_the_reported_c_is_a_coin_and_the_tutorials_scores_are_not():
    """Nobody differs from anybody else, and the hazard falls over time."""
    cohort = simulate(
        subjects=2000, signal=0, hazard_trend=-0.3, base_hazard=0.4, irrelevant_codes=10, truth_subjects=0
    ).cohort
    train, test = split_cohort(cohort, SplitRule(test_share=0.5))
    model = fit(
        train, landmarks=[0, 2], horizons=[3], encoder="lstm", head="logistic_hazard", trials=1, width=16
    )
    found = assess(model, train, test, QUICK)
    assert found.metrics.query("metric == 'c_index'").eval("low <= 0.5 <= high").tolist() == [True, True]

    c = found.length_bias.set_index("score").value
    assert c[length_bias.HONEST] == pytest.approx(0.5, abs=0.04)
    assert c[length_bias.SUMMED] < 0.3
    assert c[length_bias.PADDED] < 0.3
    assert c[length_bias.FIRST] > 0.6

    # The fault is in the scores, not in that model: they fail on the true hazard too.
    visits = test.records.query("time >= 0")[["subject_id", "time"]].drop_duplicates().sort_values("time")
    scores = length_bias.naive_scores(visits.assign(hazard=0.4 * np.exp(-0.3 * visits.time)))
    outcomes = test.outcomes.set_index("subject_id").loc[scores.index]
    assert concordance(outcomes.time, outcomes.event, scores[length_bias.SUMMED]) < 0.3
    assert concordance(outcomes.time, outcomes.event, scores[length_bias.FIRST]) > 0.7


LEAKS = {
    "a code at the event": lambda o, died: {
        "subject_id": died.subject_id[::9],
        "time": died.time[::9] - 1e-3,
    },
    "a static level": lambda o, died: {"subject_id": died.subject_id[::9], "time": np.nan},
    "a level at the first visit": lambda o, died: {"subject_id": died.subject_id[::9], "time": 0.0},
    "a code long before": lambda o, died: {"subject_id": died.subject_id, "time": died.time / 2},
    "the event as a column": lambda o, died: {
        "subject_id": o.subject_id,
        "time": 0.0,
        "numeric_value": 2.0 - o.event,
    },
    "the time as a column": lambda o, died: {
        "subject_id": o.subject_id,
        "time": np.nan,
        "numeric_value": o.time.round(1),
    },
    "a flag that turns on": lambda o, died: {
        "subject_id": np.r_[o.subject_id, died.subject_id[::9]],
        "time": np.r_[o.time * 0, died.time[::9]],
        "numeric_value": np.r_[o.time * 0, died.time[::9] * 0 + 1],
    },
}


@pytest.mark.parametrize("leak", LEAKS)
def test_whatever_announces_the_outcome_is_named(run, leak):
    outcomes = run.train.outcomes
    audit = audit_label_leakage(
        with_records(run.train, code="planted", **LEAKS[leak](outcomes, outcomes.query("event > 0")))
    )
    assert not audit.passed
    assert audit.message.startswith("'planted' ")
    assert ";" not in audit.message  # and nothing else is


def test_a_code_that_few_hold_is_never_named(run):
    died = run.train.outcomes.query("event > 0").head(10)
    assert audit_label_leakage(
        with_records(run.train, subject_id=died.subject_id, time=died.time, code="rare")
    ).passed


@pytest.mark.parametrize("fault", ["Observed / expected", "Uno's C"])
def test_a_subgroup_that_is_served_worse_is_named(run, fault):
    risks = run.assessment.risks
    women = risks.subject_id.isin(run.test.records.query("code == 'sex=female'").subject_id)
    shuffled = (
        risks[women].groupby(["landmark", "horizon"]).risk.transform(lambda risk: risk.to_numpy()[::-1])
    )
    spoilt = risks.assign(risk=risks.risk.mask(women, shuffled if fault == "Uno's C" else risks.risk / 2))
    audit = audit_subgroups(
        evaluate(spoilt, run.test, settings=EvaluationSettings(subgroups=["sex"])).subgroups
    )
    assert not audit.passed
    assert f"sex female ({fault}" in audit.message
    assert "sex male" not in audit.message


def test_a_subgroups_scores_are_those_of_its_subjects_alone(run):
    women = run.test.records.query("code == 'sex=female'").subject_id
    risks = run.assessment.risks
    alone = evaluate(risks[risks.subject_id.isin(women)], run.test.outcomes).metrics
    both = run.assessment.evaluation.subgroups.query("level == 'female'").merge(
        alone, on=list(alone.columns[:4])
    )
    assert len(both) == 24
    assert both.value_x.to_numpy() == pytest.approx(both.value_y.to_numpy(), rel=1e-4)
    bands = run.assessment.evaluation.subgroups.query("column == 'age'").level.unique()
    assert [band.split()[0] for band in bands[[0, -1]]] == ["up", "over"]


def test_a_subgroup_is_never_decided_by_later_records(run):
    outcomes = run.test.outcomes
    cohort = with_records(run.test, subject_id=outcomes.subject_id, time=outcomes.time, code="ward=last")
    found = evaluate(run.assessment.risks, cohort, settings=EvaluationSettings(subgroups=["ward"]))
    assert set(found.subgroups.level) == {"(not recorded)"}
    with pytest.raises(SurvflowError, match="did you mean 'smoker'"):
        evaluate(run.assessment.risks, cohort, settings=EvaluationSettings(subgroups=["smoking"]))
