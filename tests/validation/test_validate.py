import logging

import numpy as np
import pandas as pd
import pytest

from survflow.cohort.cohort import Cohort
from survflow.errors import SurvflowError
from survflow.synthetic.simulate import simulate
from survflow.validation.validate import check_table, load_suite, validate_cohort

# (table, column, value put in rows 3 and 6) -> the check that must count them
ROW_FAULTS = [
    ("outcomes", "subject_id", None, "ids are given"),
    ("outcomes", "subject_id", "MARKER-twice", "one row a subject"),
    ("outcomes", "time", np.nan, "times are given"),
    ("outcomes", "time", -31337.0, "times are possible"),
    ("outcomes", "time", np.inf, "times are possible"),
    ("outcomes", "event", np.nan, "events are given"),
    ("outcomes", "event", -31337, "events are causes"),
    ("outcomes", "entry", np.nan, "entries are given"),
    ("outcomes", "entry", 31337.0, "entry precedes exit"),
    ("records", "subject_id", None, "ids are given"),
    ("records", "subject_id", "MARKER-stranger", "subjects have outcomes"),
    ("records", "code", None, "codes are given"),
    ("records", "time", -np.inf, "times are finite"),
    ("records", "numeric_value", np.inf, "values are finite"),
]
TABLE_FAULTS = [
    ("outcomes", lambda table: table.drop(columns="event"), "columns"),
    ("outcomes", lambda table: table.assign(time=0.0), "someone is followed"),
    ("outcomes", lambda table: table.assign(event=table.event / 2), "events are whole numbers"),
    ("outcomes", lambda table: table.assign(event=0), "someone has an event"),
    ("outcomes", lambda table: table.head(0), "someone has an event"),
    ("outcomes", lambda table: table.assign(time="MARKER"), "times are possible"),
    ("records", lambda table: table.drop(columns="subject_id"), "columns"),
    ("records", lambda table: table.head(0), "there are records"),
    (
        "records",
        lambda table: table.assign(numeric_value=[1.0] * (len(table) - 1) + ["MARKER"]),
        "values are finite",
    ),
]


@pytest.fixture
def tables():
    simulation = simulate(subjects=40, causes=2, delayed_entry=1, truth_subjects=0)
    return {
        name: table.assign(subject_id="MARKER-" + table.subject_id.astype(str)).set_axis(table.index + 100)
        for name, table in [("records", simulation.records), ("outcomes", simulation.outcomes)]
    }


@pytest.fixture
def failing_check(caplog, capfd):
    """Finds a failed check, and makes sure that no id or value got out on the way."""

    def find(tables, name):
        with caplog.at_level(logging.INFO):
            validation = validate_cohort(Cohort(**tables))
        (check,) = [check for check in validation.checks if check.name == name]
        assert not check.passed and not validation.passed
        with pytest.raises(SurvflowError) as refusal:
            validation.require()
        assert check.message in str(refusal.value)
        said = validation.model_dump_json() + caplog.text + "".join(capfd.readouterr())
        assert "MARKER" not in said and "31337" not in said
        return check

    return find


def test_a_sound_cohort_passes_quietly(tables, capfd):
    validation = validate_cohort(Cohort(**tables))
    validation.require()
    assert validation.passed and capfd.readouterr() == ("", "")


def test_static_facts_wild_values_and_no_entry_pass():
    records = pd.DataFrame(
        {"subject_id": [1, 2], "time": np.nan, "code": "a", "numeric_value": [999999, np.nan]}
    )
    outcomes = pd.DataFrame({"subject_id": [1, 2, 3], "time": [0.0, 1e6, 1e-6], "event": [1, 0, 2]})
    assert validate_cohort(Cohort(records.astype({"code": "category"}), outcomes)).passed


@pytest.mark.parametrize(("table", "column", "value", "name"), ROW_FAULTS)
def test_bad_rows_are_counted_and_located(tables, failing_check, table, column, value, name):
    tables[table].loc[[102, 105], column] = value
    check = failing_check(tables, f"{table}: {name}")
    assert check.count == 2
    assert (
        f"In {table}, column `{column}`: 2 rows" in check.message and "the first at row 3." in check.message
    )


@pytest.mark.parametrize(("table", "spoil", "name"), TABLE_FAULTS)
def test_faults_of_a_whole_table_are_named(tables, failing_check, table, spoil, name):
    check = failing_check(tables | {table: spoil(tables[table])}, f"{table}: {name}")
    assert check.message.startswith(f"In {table}")


def test_every_expectation_is_seen_to_fail():
    shipped = {
        (table, item["meta"]["name"]) for table in ("records", "outcomes") for item in load_suite(table)
    }
    assert shipped == {(case[0], case[-1]) for case in ROW_FAULTS + TABLE_FAULTS}


def test_an_expectation_that_extremes_cannot_settle_sees_every_row():
    mostly_small = {
        "type": "expect_column_values_to_be_between",
        "kwargs": {"column": "x", "max_value": 5, "mostly": 0.5},
        "meta": {"name": "small", "fault": "above 5", "remedy": ""},
    }
    (check,) = check_table("table", pd.DataFrame({"x": [0, 9, 9, 9, 9]}), [mostly_small])
    assert not check.passed and check.count == 4
