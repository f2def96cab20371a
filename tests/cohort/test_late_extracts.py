import numpy as np
import pandas as pd
import pytest

from survflow.cohort.queries import read_queries
from survflow.cohort.read import read_cohort

CUT = "middle of its subjects' histories"


def clinic(subjects=600, start="2015-01-01", enrolment=1500, regular=False, seed=0):
    """Subjects enrol steadily over so many days, and come about every 90 days for some years."""
    rng = np.random.default_rng(seed)
    gaps = np.full((subjects, 60), 90.0) if regular else rng.exponential(90, (subjects, 60))
    days = np.pad(gaps.cumsum(axis=1), ((0, 0), (1, 0)))
    subject, visit = np.nonzero(days < rng.exponential(1800, (subjects, 1)))
    days = np.floor(days[subject, visit] + rng.uniform(0, enrolment, subjects)[subject])
    visits = {
        "subject_id": subject,
        "time": pd.Timestamp(start) + pd.to_timedelta(days, "D"),
        "code": "visit",
    }
    births = {"subject_id": range(subjects), "time": pd.Timestamp("1950-01-01"), "code": "MEDS_BIRTH"}
    return pd.concat([pd.DataFrame(visits), pd.DataFrame(births)], ignore_index=True)


def year_of(records, year=2018):
    return records[(records.time.dt.year == year) | (records.code == "MEDS_BIRTH")]


def cohort_of(records):
    ids = records.subject_id.unique()
    return read_cohort(records, pd.DataFrame({"subject_id": ids, "time": "2060-01-01", "event": 0}))


@pytest.fixture(scope="module")
def reading():
    return cohort_of(clinic()).reading


@pytest.mark.parametrize("regular", [False, True])
def test_one_year_of_longer_histories_is_refused(reading, refusal, regular):
    late = year_of(clinic(regular=regular))
    one = pd.DataFrame({"subject_id": late.subject_id[:1], "prediction_time": "2018-12-31"})
    for at in (None, 0, "2018-12-31", one):
        assert CUT in refusal(read_queries, late, at, reading)
    assert CUT in refusal(read_queries, cohort_of(late), 0, reading)


def test_a_few_old_records_do_not_hide_the_cut(reading, refusal):
    records = clinic()
    assert CUT in refusal(read_queries, pd.concat([year_of(records), records[:40]]), None, reading)


def test_index_dates_restore_the_origins(reading):
    records = clinic()
    origins = records[records.code == "visit"].groupby("subject_id").time.min()
    at = pd.DataFrame(
        {"index_date": origins[origins < "2018"], "prediction_time": "2018-12-31"}
    ).reset_index()
    late, whole = year_of(records), read_queries(records, at.drop(columns="index_date"), reading)
    pd.testing.assert_frame_equal(read_queries(late, at, reading).points, whole.points)


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize("enrolment", [0, 14, 365, 1500])
@pytest.mark.parametrize("subjects", [1, 50, 2000])
def test_a_new_cohort_is_scored(reading, subjects, enrolment, regular):
    records = clinic(subjects, "2024-01-01", enrolment, regular, seed=1)
    for data in (records, year_of(records, 2024), cohort_of(records)):
        assert len(read_queries(data, 0, reading).points) == subjects


def test_a_model_that_learnt_from_a_cut_extract_takes_another():
    records = clinic()
    reading = cohort_of(records[records.time >= "2017"]).reading
    assert len(read_queries(year_of(records), 0, reading).points) == 600


def test_a_cohort_without_index_dates_does_not_serve_a_model_that_counts_from_them(refusal):
    records = clinic(5)
    reading = cohort_of(records.assign(index_date="2016-01-01")).reading
    assert "index_date" in refusal(read_queries, cohort_of(records), 0, reading)
