import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from survflow.cohort.cohort import Cohort
from survflow.cohort.limits import LIMITS
from survflow.cohort.read import read_cohort

OUTCOMES = pd.DataFrame({"subject_id": [1, 2], "time": [5.0, 6.0], "event": [1, 0]})


def test_long_records_are_ordered_with_static_facts_first(frame, rows):
    data = frame("""
        subject_id,time,code,numeric_value
        2,1,b,
        1,3,a,2.5
        1,-1,b,
        1,,sex=f,
        1,3,a,1.5
        1,3,a,1.5
    """)
    cohort = read_cohort(data, OUTCOMES)
    assert rows(cohort.records) == [
        (1, None, "sex=f", None),
        (1, -1, "b", None),
        (1, 3, "a", 1.5),
        (1, 3, "a", 2.5),
        (2, 1, "b", None),
    ]
    assert list(map(str, cohort.flow)) == ["repeated records: 1 record"]
    assert isinstance(cohort.records.code.dtype, pd.CategoricalDtype)


def test_order_matches_a_plain_sort_across_blocks():
    rng, count = np.random.default_rng(0), 100_000
    data = pd.DataFrame(
        {
            "subject_id": rng.integers(0, 300, count),
            "time": rng.choice([np.nan, -1, 0, 1, 2], count),
            "code": rng.choice(list("abcdefghijklmnop"), count),
            "numeric_value": rng.choice([np.nan, 0, 1, 2], count),
        }
    )
    records = read_cohort(data, pd.DataFrame({"subject_id": range(300), "time": 9, "event": 1})).records
    expected = data.drop_duplicates().fillna({"time": -9}).sort_values(list(data), ignore_index=True)
    pd.testing.assert_frame_equal(records.astype({"code": "str"}), expected.replace({"time": {-9: np.nan}}))


def test_wide_cells_become_records_and_constant_columns_keep_their_times(frame, rows):
    data = frame("""
        subject_id,time,dose,sex,smoker
        1,0,0,f,True
        1,2,,f,False
        2,0,3,,
    """)
    assert rows(read_cohort(data, OUTCOMES).records) == [
        (1, 0, "dose", 0),
        (1, 0, "sex=f", None),
        (1, 0, "smoker", 1),
        (1, 2, "sex=f", None),
        (1, 2, "smoker", 0),
        (2, 0, "dose", 3),
    ]


@pytest.mark.parametrize("name", ["duration", "time"])
@pytest.mark.parametrize("apart", [False, True])
def test_outcome_columns_never_become_features(frame, rows, name, apart):
    data = frame(f"subject_id,{name},event,entry,age\n1,5,1,1,60\n2,6,0,0,70")
    cohort = read_cohort(data, OUTCOMES.assign(entry=[1, 0]) if apart else None)
    assert rows(cohort.records) == [(1, None, "age", 60), (2, None, "age", 70)]
    assert rows(cohort.outcomes) == [(1, 5, 1, 1), (2, 6, 0, 0)]


def test_visits_may_repeat_their_outcome(frame, rows):
    cohort = read_cohort(frame("subject_id,time,duration,event,x\n1,0,5,2,1\n1,1,5,2,3\n2,0,6,0,1"))
    assert rows(cohort.outcomes) == [(1, 5, 2), (2, 6, 0)]
    assert set(cohort.records.code) == {"x"}


def test_columns_are_mapped_and_a_misspelt_one_is_refused(frame, rows, refusal):
    data, columns = (
        frame("mrn,futime,status,x\n1,5,1,3\n2,6,0,4"),
        {"subject_id": "mrn", "duration": "futime"},
    )
    assert rows(read_cohort(data, columns=columns | {"event": "status"}).outcomes) == rows(OUTCOMES)
    assert "cohort.columns.event" in refusal(read_cohort, data, columns=columns)
    assert "`begin`" in refusal(read_cohort, data, columns=columns | {"event": "status", "entry": "begin"})
    assert "colums" in refusal(read_cohort, data, colums=columns)


def test_start_stop_rows_end_at_the_first_event_or_gap(frame, rows):
    cohort = read_cohort(
        frame("""
            id,start,stop,event,dose
            1,2,5,1,20
            1,0,2,0,10
            1,5,9,1,30
            2,1,3,0,10
            2,4,8,1,20
        """)
    )
    assert rows(cohort.outcomes) == [(1, 5, 1, 0), (2, 3, 0, 1)]
    assert rows(cohort.records[["subject_id", "time", "numeric_value"]])[:2] == [(1, 0, 10), (1, 2, 20)]
    assert "1 subjects censored at a gap" in str(cohort.flow)


def test_dates_count_from_the_first_record_and_a_birth_gives_an_age(frame, rows):
    data = frame("subject_id,time,code\n1,1960-01-01,MEDS_BIRTH\n1,2020-01-01,a\n1,2020-01-11,b")
    cohort = read_cohort(data, frame("subject_id,time,event\n1,2020-02-01,1"))
    assert rows(cohort.records) == [(1, None, "age_at_origin", 60), (1, 0, "a", None), (1, 10, "b", None)]
    assert rows(cohort.outcomes) == [(1, 31, 1)]
    assert cohort.origins[1] == pd.Timestamp("2020-01-01")
    assert [cohort.reading.duration(span) for span in (3, "90d", "6mo", "2y")] == [3, 90, 182.625, 730.5]


@pytest.mark.parametrize("end", ["2020-01-21", "20"])
def test_index_and_birth_dates_in_one_row_per_subject(frame, rows, end):
    cohort = read_cohort(
        frame(f"subject_id,index_date,birth_date,duration,event\n1,2020-01-01,1960-01-01,{end},1")
    )
    assert rows(cohort.records) == [(1, None, "age_at_origin", 60)]
    assert rows(cohort.outcomes) == [(1, 20, 1)]


def test_numeric_outcomes_beside_dates_need_a_unit(frame, refusal):
    data = frame("subject_id,time,code\n1,2020-01-01,a\n2,2020-03-01,a")
    assert "cohort.duration_unit" in refusal(read_cohort, data, OUTCOMES)
    assert read_cohort(data, OUTCOMES, duration_unit="w").outcomes.time.tolist() == [35, 42]
    assert "unit" in refusal(read_cohort(data.assign(time=0), OUTCOMES).reading.duration, "90d")


def test_a_plain_date_among_timestamps_counts_from_the_end_of_its_day(frame):
    data = frame("subject_id,time,code\n1,2020-01-01T12:00:00Z,a\n1,2020-01-01,b\n1,2020-01-02T01:00+01:00,c")
    records = read_cohort(data, frame("subject_id,time,event\n1,2020-02-01,1")).records
    assert records.code.tolist() == ["a", "b", "c"]
    assert records.time.tolist() == pytest.approx([0, 0.5 - 1 / 86_400, 0.5])


def test_unmatched_subjects_and_late_records_are_counted(frame, rows, caplog):
    data = frame("subject_id,time,code\n1,0,a\n1,7,a\n3,0,a")
    cohort = read_cohort(data, pd.concat([OUTCOMES, OUTCOMES.head(1)]))
    assert list(map(str, cohort.flow)) == [
        "1 duplicate outcome rows counted once",
        "subjects with records but no outcome: 1 subject and 1 record",
        "records after the end of follow-up: 1 record",
        "1 subjects with no records kept",
    ]
    assert rows(cohort.outcomes) == rows(OUTCOMES)
    assert "no outcome" in caplog.text


def test_names_and_dates_are_left_out_and_no_level_is_stored():
    data = pd.DataFrame(
        {"subject_id": range(30), "duration": 1, "event": 1, "sex": "female", "id": range(30)}
    )
    cohort = read_cohort(
        data.assign(
            name=[f"Secret {i} A" for i in range(30)], seen="2020-01-05", none=np.nan, tags=[["a"]] * 30
        )
    )
    assert set(cohort.records.code) == {"sex=female"}
    assert len(cohort.flow) == 5
    stored = cohort.reading.model_dump_json() + str(cohort.flow)
    assert not any(value in stored for value in ("Secret", "female", "2020"))


BAD = {
    "negative time": ("subject_id,duration,event\n9001,5,1\n9002,-7.25,0", "`duration`, row 3: a negative"),
    "missing time": ("subject_id,duration,event\n9001,,1\n9002,5,0", "`duration`, row 2"),
    "missing event": ("subject_id,duration,event\n9001,5,1\n9002,5,NA", "`event`, row 3"),
    "missing id": ("subject_id,duration,event\n9001,5,1\n,5,0", "`subject_id`, row 3"),
    "two outcomes": ("subject_id,duration,event\n9001,5,1\n9001,7.25,0", "row 3: a duplicate subject"),
    "late entry": ("subject_id,duration,event,entry\n9001,5,1,7.25", "`entry`, row 2"),
    "no zero": ("subject_id,duration,event\n9001,5,1\n9002,5,2", "cohort.event_labels"),
    "half an event": ("subject_id,duration,event\n9001,5,0\n9002,5,7.25", "`event`, row 3"),
    "stray text": ("subject_id,duration,event,x\n9001,5,1,3\n9002,5,0,<7.25", "`x`, row 3: text in"),
    "infinity": ("subject_id,duration,event,x\n9001,5,1,inf\n9002,5,0,1", "`x`, row 2"),
    "untimed visits": ("subject_id,duration,event,x\n9001,5,1,3\n9001,5,1,7.25", "cohort.columns.time"),
    "overlap": ("id,start,stop,event\n9001,0,7.25,0\n9001,5,9,1", "`stop`, row 2: intervals overlap"),
    "totals": ("subject_id,duration,event\n9001,5,1\nTotal,5,1", "row 3: a row of totals"),
    "rounded id": ("subject_id,duration,event\n9.001E+15,5,1", "scientific notation"),
    "same name": ("subject_id,duration,event,x,x\n9001,5,1,1,1", "columns 4 and 5"),
    "serial dates": ("subject_id,time,duration,event,x\n9001,43831,44000,1,1", "serial numbers"),
    "lost time": (
        "id,time,duration,event,x\n9001,0,5,1,1\n9001,,5,1,7.25\n9002,0,5,0,1\n9003,0,5,0,1",
        "`time`, row 3: a visit with no time",
    ),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input_is_refused_by_place_and_never_by_value(write, refusal, fault):
    text, expected = BAD[fault]
    path = write(text)
    message = refusal(read_cohort, path)
    assert message.startswith(str(path))
    assert expected in message
    assert not any(value in message.removeprefix(str(path)) for value in ("900", "7.25"))


def test_each_remedy_for_ambiguous_cells_works(frame, rows, refusal):
    data = frame("subject_id,duration,event,x\n1,5,2,3\n2,6,1,<5\n3,6,1,-99")
    labels = {"event_labels": {1: 0, 2: 1}}
    cohort = read_cohort(data, missing=["<5", -99, 6], **labels)
    assert rows(cohort.outcomes) == [(1, 5, 1), (2, 6, 0), (3, 6, 0)]
    assert rows(cohort.records) == [(1, None, "x", 3)]
    assert set(read_cohort(data, categorical="x", **labels).records.code) == {"x=3", "x=<5", "x=-99"}
    assert read_cohort(data, leave_out="X", **labels).records.empty
    assert "`y`" in refusal(read_cohort, data, leave_out=["x", "y"], **labels)


def test_typed_dates_in_any_zone_are_the_same_moments():
    times = pd.to_datetime(["2020-01-01 23:00", "2020-03-01 00:00"], utc=True)
    data = pd.DataFrame({"subject_id": 1, "time": times.tz_convert("Asia/Tokyo"), "code": "a"})
    cohort = read_cohort(data, OUTCOMES[:1].assign(time="2020-03-01T23:00:00"))
    assert (cohort.origins[1], cohort.outcomes.time[0]) == (pd.Timestamp("2020-01-01 23:00"), 60)


def test_numbers_with_units_do_not_pass_for_levels(refusal):
    data = pd.DataFrame({"subject_id": range(60), "duration": 1, "event": 1})
    assert "text in a column" in refusal(read_cohort, data.assign(ef=[f"{i % 20}%" for i in range(60)]))


def test_the_outcome_time_cannot_pass_for_a_visit_time(refusal):
    assert "outcome's time" in refusal(read_cohort, OUTCOMES.drop(columns="event").assign(x=1), OUTCOMES)


def test_ids_match_across_types_and_keep_their_own(write, refusal):
    data = write("subject_id,x\n001,5\n002,6")
    assert read_cohort(data, OUTCOMES).outcomes.subject_id.tolist() == ["001", "002"]
    assert "None of" in refusal(read_cohort, data, OUTCOMES.assign(subject_id=[8, 9]))
    assert "leading zeros" in refusal(read_cohort, write("subject_id,x\n01,5\n1,6"), OUTCOMES)
    long_ids = [-(2**63) + 1, 2**63 - 1]
    text = "subject_id,duration,event\n" + "\n".join(f"{number},1,1" for number in long_ids)
    assert read_cohort(write(text)).outcomes.subject_id.tolist() == long_ids
    assert "float" in refusal(read_cohort, OUTCOMES.assign(subject_id=np.array(long_ids, float)))


@pytest.mark.parametrize(
    ("what", "limit"), [("records", 3), ("codes", 1), ("columns", 2), ("visits for one subject", 2)]
)
def test_input_past_a_limit_is_refused(write, refusal, monkeypatch, what, limit):
    monkeypatch.setitem(LIMITS, what, limit)
    data = write("subject_id,time,code\n1,0,a\n1,1,b\n1,2,a\n2,0,a")
    assert f"more {what} than the limit" in refusal(read_cohort, data, OUTCOMES)


def test_a_saved_cohort_is_the_same_and_its_fingerprint_follows_its_contents(frame, tmp_path):
    data = frame("subject_id,time,code\nb,2020-01-01,x\na,2020-01-05,y\na,2020-01-09,x")
    outcomes = frame("subject_id,time,event\na,2020-02-01,1\nb,2020-02-01,0")
    before = data.copy()
    cohort = read_cohort(data, outcomes, resolution="2d")
    pd.testing.assert_frame_equal(data, before)
    cohort.save(tmp_path)
    loaded = Cohort.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.records, cohort.records)
    pd.testing.assert_series_equal(loaded.origins, cohort.origins)
    assert (loaded.reading, loaded.flow) == (cohort.reading, cohort.flow)
    assert loaded.fingerprint() == read_cohort(data[::-1], outcomes[::-1], resolution="2d").fingerprint()
    assert loaded.fingerprint() != read_cohort(data, outcomes.assign(event=1), resolution="2d").fingerprint()
    assert cohort.subset(["b"]).origins.index.tolist() == ["b"]


def test_a_long_table_with_its_own_names_is_not_pooled_as_wide(refusal):
    data = pd.DataFrame(
        {"id": [1, 1, 2], "time": 0, "test": ["sodium", "urea", "urea"], "result": [140, 4, 5]}
    )
    assert "cohort.columns.code" in refusal(read_cohort, data, OUTCOMES)
    apart = data.assign(time=[0, 1, 0])
    assert "cohort.columns.code" in refusal(
        read_cohort, apart.rename(columns={"result": "numeric_value"}), OUTCOMES
    )
    assert read_cohort(pd.concat([apart, apart]), OUTCOMES).reading.format == "wide"
    assert read_cohort(data, OUTCOMES, format="wide").reading.format == "wide"
    named = read_cohort(data, OUTCOMES, columns={"code": "test", "numeric_value": "result"})
    assert named.records.code.tolist() == ["sodium", "urea", "urea"]


def test_outcome_dates_saved_as_serial_numbers_are_not_durations(refusal):
    assert "serial numbers" in refusal(read_cohort, OUTCOMES.assign(time=[43100, 43900], age=70))


@pytest.mark.parametrize(
    "cells", [["<5", ">9", "7"], ["45%", "50%", "5%"], pd.Categorical(["1.5", "2.5", "<5"])]
)
def test_numbers_never_become_categories_unannounced(cells, caplog):
    data = pd.DataFrame({"id": [1, 2, 3], "duration": 1, "event": 1, "crp": cells, "sex": ["f", "m", "f"]})
    (step,) = read_cohort(
        data.assign(grade=pd.Categorical(["1", "2", "3"]), size=["<=20", "20-50", ">50"])
    ).flow
    assert "`crp` mixes numbers with text" in step.rule
    assert step.rule in caplog.text
    assert not read_cohort(data, categorical="crp").flow


def test_a_cohort_left_with_no_records_says_so(caplog):
    read_cohort(pd.DataFrame({"id": [1, 2], "time": 0, "event": ["I10", "E11"]}), OUTCOMES)
    assert "no records" in caplog.text


@pytest.mark.parametrize("column", ["subject_id", "time", "code", "numeric_value"])
def test_a_list_in_a_cell_is_refused(refusal, column, tmp_path):
    data = pd.DataFrame({"subject_id": [1, 2], "time": 0, "code": "a", "numeric_value": 1})
    data[column] = [[1, 2], [3]]
    data.to_parquet(tmp_path / "data.parquet")
    for source in (
        data,
        tmp_path / "data.parquet",
        data.astype({column: pd.ArrowDtype(pa.list_(pa.int64()))}),
    ):
        assert f"`{column}`, row 1: the cell holds a list" in refusal(read_cohort, source, OUTCOMES)


def test_a_stand_in_for_an_unknown_date_is_no_origin_and_no_end(refusal):
    data = pd.DataFrame({"id": [1, 1, 2], "time": ["1900-01-01", "2020-01-01", "2020-01-01"], "code": "a"})
    outcomes = OUTCOMES.assign(time="2021-01-01")
    assert "`time`, row 1: a date that databases" in refusal(read_cohort, data, outcomes)
    born = data.assign(code=["MEDS_BIRTH", "a", "a"])
    assert read_cohort(born, outcomes).outcomes.time.tolist() == [366, 366]
    alive = outcomes.assign(time=["2021-01-01", "9999-12-31"])
    assert "outcomes table, column `time`, row 2" in refusal(read_cohort, born, alive)


def test_subcodes_that_a_declared_code_misses_are_warned_of(caplog):
    data = pd.DataFrame({"id": [1, 1, 2, 2], "time": [0, 1, 0, 1], "code": ["a", "I21", "a", "I21.0"]})
    assert read_cohort(data, outcome_codes="I21*", export_date=2).outcomes.event.all()
    assert not caplog.text
    read_cohort(data, outcome_codes="I21", export_date=2)
    assert "subcodes" in caplog.text
