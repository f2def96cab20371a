import pandas as pd
import pytest

import survflow
from survflow.cohort.read import read_cohort
from survflow.cohort.splits import SplitRule, split_cohort


def wide(levels):
    return pd.DataFrame({"subject_id": range(len(levels)), "x": levels, "duration": 5, "event": 1})


def long(levels):
    return wide(levels).assign(time=None, numeric_value=None, code=lambda rows: "x=" + rows.pop("x"))


@pytest.mark.parametrize("layout", [wide, long])
@pytest.mark.parametrize(
    ("clean", "others"),
    [
        ("Male", ["male", "MALE", " male ", "Male\u00a0"]),
        ("F", ["f"]),
        ("No", ["NO", "no"]),
        ("Lives in care", ["LIVES IN  CARE", "Lives In Care"]),
        ("Stage II", ["stage ii"]),
    ],
)
def test_other_spellings_of_a_level_give_the_clean_tables_cohort(layout, clean, others):
    messy, tidy = (read_cohort(layout([*first, *[clean] * 3])) for first in (others, [clean] * len(others)))
    pd.testing.assert_frame_equal(messy.records, tidy.records)


@pytest.mark.parametrize("layout", [wide, long])
@pytest.mark.parametrize("levels", [["AA", "AA", "Aa"], ["H33z.", "H33z.", "H33Z."]])
def test_case_that_may_carry_meaning_is_refused_until_declared(refusal, layout, levels):
    message = refusal(read_cohort, layout(levels))
    assert "row 3" in message and "cohort.match_case" in message and levels[2] not in message
    assert read_cohort(layout(levels), match_case=True).records.code.nunique() == 2


def test_a_declared_outcome_matches_every_spelling(frame):
    data = frame("subject_id,time,code\n1,0,lab\n2,0,Lab\n3,0,lab\n1,2,Stroke\n2,3,STROKE\n3,4,stroke")
    cohort = read_cohort(data, outcome_codes="stroke", export_date=9)
    assert cohort.outcomes.time.tolist() == [2, 3, 4]
    assert cohort.records.code.tolist() == ["lab"] * 3


def test_a_test_site_matches_every_spelling():
    cohort = read_cohort(wide(["North", "North", "north", "East", "South"]))
    rule = SplitRule(by="site", site_column="x", test_sites=["north", "East"])
    assert split_cohort(cohort, rule)[1].outcomes.subject_id.tolist() == [0, 1, 2, 3]


def test_columns_that_differ_in_case_stay_apart():
    assert read_cohort(wide([1.0]).assign(X=2.0)).records.code.tolist() == ["X", "x"]


def test_an_exports_text_items_may_have_new_levels_but_not_lose_them_all():
    ids = pd.Series(range(60))
    item = pd.DataFrame({"subject_id": ids, "time": 0, "text_value": "normal"})
    records = pd.concat([item.assign(code=f"LAB//{number}") for number in range(5)])
    records = pd.concat([records, item.assign(code="visit", text_value=None)])
    cohort = read_cohort(records, pd.DataFrame({"subject_id": ids, "time": ids + 1, "event": 1}))
    model = survflow.fit(cohort, encoder="linear", trials=1, epochs=1)
    changed = records.assign(text_value=records.text_value.mask(records.code == "LAB//0", "faint"))
    assert model.predict(changed).subject_id.nunique() == 60
    with pytest.raises(survflow.SurvflowError, match="text items have 300 values"):
        model.predict(records.drop(columns="text_value"))
