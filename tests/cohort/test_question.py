import numpy as np
import pandas as pd
import pytest

from survflow.cohort.read import read_cohort
from survflow.cohort.settings import DataSettings

RECORDS = """
    subject_id,time,code
    1,0,visit
    1,10,DRUG//a
    1,12,cost
    1,15,BLEED//upper
    1,20,visit
    2,0,BLEED
    2,10,DRUG//b
    2,18,BLEED
    3,9,DRUG//a
    3,12,stroke
    3,12,BLEED
    4,0,visit
    5,0,visit
    5,5,DRUG//a
    5,9,MEDS_DEATH
    6,0,visit
    6,5,DRUG//a
    6,40,BLEED
"""
QUESTION = {"origin_codes": "DRUG", "outcome_codes": "BLEED", "export_date": 30}


def test_a_declared_question_and_its_flow(frame, rows):
    cohort = read_cohort(
        frame(RECORDS), **QUESTION, competing_codes=["stroke"], leave_out="cost", min_history=5
    )
    assert rows(cohort.outcomes) == [(1, 5, 1), (5, 4, 3), (6, 25, 0)]
    assert rows(cohort.records[cohort.records.subject_id == 1]) == [
        (1, -10, "visit", None),
        (1, 0, "DRUG//a", None),
    ]
    assert [(step.subjects, step.records) for step in cohort.flow] == [
        (0, 7),  # outcomes
        (0, 1),  # left out
        (1, 1),  # no origin
        (1, 1),  # a prior bleed
        (1, 1),  # too little history
        (0, 0),  # an event after the export
        (0, 1),  # after the outcome
    ]
    assert len(cohort.records) + sum(step.records for step in cohort.flow) == len(frame(RECORDS))


def test_a_prior_outcome_can_be_allowed_and_the_lower_cause_wins_a_tie(frame, rows):
    cohort = read_cohort(frame(RECORDS), **QUESTION, competing_codes=["stroke"], exclude_prior_outcome=False)
    assert rows(cohort.outcomes)[1:3] == [(2, 8, 1), (3, 3, 1)]
    assert not cohort.records.code.str.contains("BLEED|stroke|DEATH").any()


def test_no_known_end_or_unknown_code_is_refused(frame, refusal):
    assert "cohort.export_date" in refusal(read_cohort, frame(RECORDS), outcome_codes="BLEED")
    assert "cohort.outcome_codes" in refusal(read_cohort, frame(RECORDS), outcome_codes="BLEE", window=1)
    assert "too little history" in refusal(read_cohort, frame(RECORDS), **QUESTION, min_history=99)


@pytest.mark.parametrize("answers", [(0, 0, 1, 0), ("no", "no", "yes", "no")])
def test_a_wide_table_saying_no_is_not_an_event(rows, answers):
    data = pd.DataFrame({"subject_id": [1, 1, 1, 2], "time": [0, 1, 2, 0], "x": 1.0, "mi": answers})
    cohort = read_cohort(data, outcome_codes="mi", export_date=5)
    assert rows(cohort.outcomes) == [(1, 2, 1), (2, 5, 0)]
    assert set(cohort.records.code) == {"x"}


def test_an_origin_at_an_age_delays_entry_until_the_first_record(frame, rows):
    data = frame("""
        subject_id,time,code
        1,1950-01-01,MEDS_BIRTH
        1,2000-01-11,a
        1,2000-01-31,MEDS_DEATH
        2,1950-01-01,MEDS_BIRTH
        2,1990-01-01,a
        2,1995-01-01,MEDS_DEATH
        3,1950-01-01,MEDS_BIRTH
        3,1990-01-01,a
    """)
    for origin in ({"origin_age": 50}, {"origin_date": "2000-01-01"}):
        cohort = read_cohort(data, export_date="2000-03-01", **origin)
        assert rows(cohort.outcomes) == [(1, 30, 1, 10), (3, 60, 0, 0)]


def test_the_window_ends_follow_up_at_the_first_lapse(frame, rows):
    data = frame("subject_id,time,code\n1,0,a\n1,2,a\n1,9,a\n1,10,out\n2,0,a\n2,3,out\n3,8,a\n4,-9,a\n4,1,a")
    assert rows(read_cohort(data, outcome_codes="out", window=3).outcomes) == [
        (1, 5, 0),
        (2, 3, 1),
        (3, 3, 0),
        (4, 4, 0),
    ]


def test_resolution_moves_records_later_never_earlier(frame, rows, refusal):
    data = frame("subject_id,time,code\n1,-0.05,a\n1,0,a\n1,0.21,b\n1,0.3,b\n1,0.31,c")
    cohort = read_cohort(data, frame("subject_id,time,event\n1,9,1"), resolution=0.1)
    assert rows(cohort.records[["time", "code"]]) == [(0, "a"), (0.3, "b"), (0.4, "c")]
    assert "resolution" in refusal(read_cohort, data, resolution="-1d")


def test_the_same_question_is_known_as_the_data_grows(frame):
    first = read_cohort(frame(RECORDS), **QUESTION).reading
    assert first.same_question(read_cohort(frame(RECORDS), **QUESTION | {"export_date": 50}).reading)
    assert not first.same_question(
        read_cohort(frame(RECORDS), **QUESTION | {"outcome_codes": "stroke"}).reading
    )


HAZARD, END = 0.1, 8.0


@pytest.fixture(scope="module")
def export():
    """The ill visit five times as often, and have five times the hazard; everyone's records stop at END."""
    rng, count = np.random.default_rng(0), 40_000
    is_ill = np.arange(count) % 2 == 1
    pace = np.where(is_ill, 1, 0.2)
    death = rng.exponential(1 / (HAZARD * pace))
    leaves = np.minimum(rng.uniform(0, 2 * END, count), END)
    visits = np.c_[np.zeros(count), rng.exponential(1 / (3 * pace[:, None]), (count, 50)).cumsum(axis=1)]

    def records(until):
        subject, visit = np.nonzero(visits < np.minimum(death, until)[:, None])
        dead = np.flatnonzero(death < until)
        return pd.concat(
            [
                pd.DataFrame({"subject_id": subject, "time": visits[subject, visit], "code": "VISIT"}),
                pd.DataFrame({"subject_id": dead, "time": death[dead], "code": "MEDS_DEATH"}),
            ]
        )

    return records, leaves


def as_omop(records, leaves, folder):
    def stamps(years):
        return pd.Timestamp("2000-01-01") + pd.to_timedelta(np.asarray(years) * 365.25, "D").round("s")

    people, visits, deaths = (
        np.arange(len(leaves)),
        *(records[records.code == code] for code in ("VISIT", "MEDS_DEATH")),
    )
    tables = {
        "person": {"person_id": people, "year_of_birth": 1950},
        "visit_occurrence": {
            "person_id": visits.subject_id,
            "visit_concept_id": 9202,
            "visit_start_datetime": stamps(visits.time + 1e-6),
        },
        "death": {"person_id": deaths.subject_id, "death_datetime": stamps(deaths.time + 1e-6)},
        "observation_period": {
            "person_id": people,
            "observation_period_start_date": stamps(0 * leaves),
            "observation_period_end_date": stamps(leaves).floor("D"),
        },
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet", index=False)
    return folder


def errors_in_risk(outcomes, landmark=2.0, horizon=3.0):
    """For the well and the ill: the Kaplan-Meier risk less the true one, in Greenwood standard errors."""
    errors = []
    for ill, group in outcomes[outcomes.time > landmark].groupby(outcomes.subject_id % 2):
        group = group.sort_values("time")
        at_risk = np.arange(len(group), 0, -1)[(group.event == 1) & (group.time <= landmark + horizon)]
        survival = np.prod(1 - 1 / at_risk)
        truth = np.exp(-HAZARD * (1 if ill else 0.2) * horizon)
        errors.append((truth - survival) / (survival * np.sqrt(np.sum(1 / (at_risk * (at_risk - 1))))))
    return np.array(errors)


@pytest.mark.parametrize("rule", ["export date", "window", "censoring codes", "observation period"])
def test_each_censoring_rule_recovers_the_true_risk_under_informative_visits(export, tmp_path, rule):
    records, leaves = export
    if rule == "export date":
        outcomes = read_cohort(records(END), export_date=END).outcomes
    elif rule == "window":
        outcomes = read_cohort(records(END), window=1.5).outcomes
    elif rule == "censoring codes":
        marks = pd.DataFrame({"subject_id": range(len(leaves)), "time": leaves, "code": "LEFT"})
        outcomes = read_cohort(pd.concat([records(leaves), marks]), censoring_codes="LEFT").outcomes
    else:
        outcomes = read_cohort(as_omop(records(leaves), leaves, tmp_path)).outcomes
        outcomes = outcomes.assign(time=outcomes.time / 365.25)
    assert np.abs(errors_in_risk(outcomes)).max() < 3


def test_censoring_at_the_last_record_would_fail_that_check(export):
    last = export[0](END).sort_values("time").groupby("subject_id", as_index=False).last()
    assert errors_in_risk(last.assign(event=(last.code == "MEDS_DEATH").astype(int)), 4.5).max() > 4


def test_a_setting_for_new_data_leaves_the_rest_of_the_models_question(frame):
    data = frame(RECORDS).rename(columns={"code": "what"})
    own = read_cohort(data, **QUESTION, columns={"code": "what"})
    changes = DataSettings(columns={"subject_id": "mrn"}, encoding="cp1252")
    new = read_cohort(data.rename(columns={"subject_id": "mrn"}), settings=changes, reading=own.reading)
    pd.testing.assert_frame_equal(new.outcomes, own.outcomes)
