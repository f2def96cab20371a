import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from survflow.cohort.queries import read_queries
from survflow.cohort.read import read_cohort

WIDE = pd.DataFrame(
    {"subject_id": [1, 1, 2], "time": [0, 2, 0], "lab": [1.5, 2, np.nan], "grade": ["1", "2a", "2b"]}
)
OUTCOMES = pd.DataFrame({"subject_id": [1, 2], "time": [5, 6], "event": [1, 0]})
START = pd.Timestamp("2020-01-01")


@pytest.fixture(scope="module")
def wide():
    return read_cohort(WIDE, OUTCOMES)


def dated_reading(**options):
    data = pd.DataFrame(
        {"subject_id": [1, 1], "time": [START, START + pd.Timedelta(days=1)], "code": ["a", "out"]}
    )
    return read_cohort(data, outcome_codes="out", export_date="latest", **options).reading


def seen(queries):
    """For each point, all that a model may use: its time, and the records up to it."""
    records = queries.records.astype({"code": "str"}).fillna({"time": -np.inf, "numeric_value": -1})
    return [
        (time, records[(records.subject_id == key) & (records.time <= time)].iloc[:, 1:].to_numpy().tolist())
        for key, time in zip(queries.points.subject_id, queries.points.time, strict=True)
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(grade=1),
        lambda rows: rows.assign(grade=1.0),
        lambda rows: rows.assign(grade="1.0", lab="1.5"),
        lambda rows: rows.assign(grade=pd.Categorical([1], [3, 1])),
        lambda rows: rows.assign(event=1, duration=5, note="new"),
        lambda rows: rows.assign(subject_id="1"),
        lambda rows: rows.rename(columns=str.upper).iloc[:, ::-1],
        lambda rows: rows.convert_dtypes(),
        lambda rows: pd.concat([rows, rows]),
    ],
)
def test_one_row_alone_is_read_as_it_was_in_training(wide, change):
    assert (
        seen(read_queries(change(WIDE[:1]), 0, wide.reading)) == seen(read_queries(wide, 0, wide.reading))[:1]
    )


def test_an_empty_column_is_missing_and_an_absent_one_is_refused(wide, refusal):
    for empty in (np.nan, None, "NA"):
        assert seen(read_queries(WIDE[2:].assign(lab=empty), 0, wide.reading)) == [(0, [[0, "grade=2b", -1]])]
    assert "lab" in refusal(read_queries, WIDE.drop(columns="lab"), 0, wide.reading)
    for text in ("<5", "F"):
        assert "`lab`, row 1" in refusal(read_queries, WIDE[:1].assign(lab=text), 0, wide.reading)


def test_a_cohorts_own_records_serve_a_wide_model(wide):
    assert seen(read_queries(wide.records, None, wide.reading)) == seen(
        read_queries(WIDE, None, wide.reading)
    )


def test_long_data_must_keep_its_values(wide, refusal):
    reading = read_cohort(wide.records, OUTCOMES).reading
    for column in ("numeric_value", "code", "time"):
        assert f"`{column}`" in refusal(read_queries, wide.records.drop(columns=column), 0, reading)


@pytest.mark.parametrize("as_cohort", [False, True])
def test_the_default_is_the_last_visit_or_the_entry(wide, rows, as_cohort):
    points = read_queries(wide if as_cohort else WIDE, None, wide.reading).points
    assert rows(points[["given_id", "time", "prediction_time", "landmark"]]) == [
        (1, 2, 2, None),
        (2, 0, 0, None),
    ]
    static = OUTCOMES.assign(entry=[3, 0], x=1)
    cohort = read_cohort(static)
    assert read_queries(cohort if as_cohort else static, None, cohort.reading).points.time.tolist() == [3, 0]


def test_a_table_keeps_its_ids_and_order_and_may_name_a_subject_with_no_records(wide, write):
    text = "subject_id,prediction_time\n09,1\n01,2\n01,0"
    queries = read_queries(WIDE, str(write(text)), wide.reading)
    assert queries.points.given_id.tolist() == ["09", "01", "01"]
    assert [len(records) for _, records in seen(queries)] == [0, 4, 2]
    assert seen(read_queries(WIDE[:0], write(text), wide.reading)) == [(1, []), (2, []), (0, [])]


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("2020-01-01", "gives a date"),
        (START, "gives a date"),
        (pd.DataFrame({"subject_id": [1], "prediction_time": [START]}), "gives a date"),
        ("90d", "unit"),
        (float("nan"), "number"),
        ("absent.csv", "existing file"),
        ([1, 2], "must be a landmark"),
        (pd.DataFrame({"subject_id": [8], "prediction_time": [1]}), "None of"),
        (pd.DataFrame({"subject_id": [1], "prediction_time": [None]}), "row 1"),
    ],
)
def test_a_wrong_at_is_refused(wide, refusal, at, expected):
    assert expected in refusal(read_queries, WIDE, at, wide.reading)


def test_the_other_kind_of_time_is_refused(wide, refusal):
    assert "trained on numbers" in refusal(read_queries, WIDE.assign(time=START), 0, wide.reading)
    assert "trained on dates" in refusal(read_queries, wide.records, 0, dated_reading())


def test_a_cohort_with_another_origin_is_refused(frame, refusal):
    cohort = read_cohort(frame("subject_id,time,duration,event,x\n1,2020-01-01,2021-01-01,1,1"))
    assert "another origin" in refusal(read_queries, cohort, 0, dated_reading(origin_codes="a"))


def test_landmarks_and_dates_name_the_same_moments(frame, rows):
    data = frame("subject_id,time,code\n1,2020-01-01,a\n1,2020-01-20,b")
    for at in (
        14,
        "2w",
        pd.Timedelta(days=14),
        "2020-01-15",
        pd.Timestamp("2020-01-15 01:00+01:00"),
        np.datetime64("2020-01-15"),
    ):
        points = read_queries(data, at, dated_reading()).points
        assert rows(points[["time", "prediction_time"]]) == [(14, pd.Timestamp("2020-01-15"))]


def test_an_extract_that_lacks_the_origin_needs_index_dates(frame, refusal):
    data, reading = frame("subject_id,time,code\n1,2020-03-01,b"), dated_reading(origin_codes="a")
    at = pd.DataFrame({"subject_id": [1], "prediction_time": ["2020-03-01"]})
    assert "index_date" in refusal(read_queries, data, at, reading)
    assert seen(read_queries(data, at.assign(index_date=START), reading)) == [(60, [[60, "b", -1]])]
    outcomes = frame("subject_id,time,event,index_date\n1,2021-01-01,1,2020-01-01")
    indexed = read_cohort(data, outcomes).reading
    assert "index_date" in refusal(read_queries, data, at, indexed)
    assert read_queries(data.assign(index_date=START), at, indexed).points.time.tolist() == [60]


def test_a_small_extract_borrows_the_order_of_day_and_month(frame):
    data = frame("subject_id,time,code\n1,03/04/2021,a\n1,13/04/2021,a")
    reading = read_cohort(data, frame("subject_id,time,event\n1,01/05/2021,1")).reading
    assert read_queries(data[:1], None, reading).points.prediction_time[0] == pd.Timestamp("2021-04-03")


RECORD = st.tuples(
    st.integers(1, 3), st.integers(0, 200), st.sampled_from(["a", "b", "out"]), st.integers(1, 2)
)


@pytest.mark.parametrize("options", [{}, {"resolution": "1d"}, {"origin_age": 59}])
@settings(max_examples=40)
@given(records=st.lists(RECORD, max_size=15), hours=st.lists(st.integers(0, 200), min_size=1, max_size=3))
def test_neither_the_future_nor_other_subjects_nor_order_changes_what_is_seen(options, records, hours):
    reading = dated_reading().model_copy(
        update={"settings": dated_reading().settings.model_copy(update=options)}
    )
    births = [(subject, -60 * 8766, "MEDS_BIRTH", np.nan) for subject in (1, 2, 3)]
    data = pd.DataFrame(births + records, columns=["subject_id", "time", "code", "numeric_value"])
    data = data.assign(time=START + pd.to_timedelta(data.time, "h"))
    at = pd.DataFrame({"subject_id": 1, "prediction_time": START + pd.to_timedelta(hours, "h")})
    for i, together in enumerate(seen(read_queries(data, at, reading))):
        past = data[(data.subject_id == 1) & (data.time <= at.prediction_time[i])][::-1]
        assert seen(read_queries(past, at[i : i + 1], reading)) == [together]


def test_a_date_long_before_every_record_is_refused(refusal):
    data = pd.DataFrame({"subject_id": [1], "time": [START], "code": "a"})
    assert "Check the date" in refusal(read_queries, data, "1920-01-01", dated_reading())
    assert read_queries(data, "2019-06-01", dated_reading()).points.time.tolist() == [0]


def test_a_table_of_landmarks_may_carry_units():
    data = pd.DataFrame({"subject_id": [1], "time": [START], "code": "a"})
    at = pd.DataFrame({"subject_id": 1, "prediction_time": ["2w", "1y", "2w"]})
    assert read_queries(data, at, dated_reading()).points.landmark.tolist() == [14, 365.25, 14]


def test_asked_subjects_who_are_not_in_the_data_are_counted(wide, caplog):
    at = pd.DataFrame({"subject_id": [1, 77, 78], "prediction_time": 0})
    for data in (WIDE, wide):
        caplog.clear()
        read_queries(data, at, wide.reading)
        assert "scored with no records: 2." in caplog.text


def test_the_outcomes_given_as_data_are_refused(wide, refusal):
    reading = read_cohort(wide.records, OUTCOMES).reading
    assert "holds outcomes and no records" in refusal(read_queries, OUTCOMES, None, reading)


def test_records_that_have_lost_a_fact_which_everyone_had_are_refused(refusal):
    ids = pd.DataFrame({"subject_id": range(40)})
    born, seen = (
        ids.assign(time=START - pd.Timedelta(days=9000), code="birth"),
        ids.assign(time=START, code="a"),
    )
    static = [ids.assign(code=["sex=female", "sex=male"] * 20), ids[:20].assign(code="smoker")]
    data = pd.concat([born, seen, *static])
    reading = read_cohort(data, ids.assign(time="2021-01-01", event=1)).reading
    assert "has a birth, `sex`, which" in refusal(read_queries, data[data.time >= START], 0, reading)
    assert len(read_queries(data[data.code != "smoker"], 0, reading).points) == 40
    assert len(read_queries(seen[:3], 0, reading).points) == 3


def test_a_wide_table_that_has_lost_its_birth_dates_is_refused(refusal):
    columns = {"subject_id": range(40), "time": START, "x": 1.0, "birth_date": "1950-01-01"}
    data = pd.DataFrame(columns).assign(duration="2021-01-01", event=1)
    reading = read_cohort(data).reading
    assert "has a birth" in refusal(read_queries, data.drop(columns="birth_date"), 0, reading)
