import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survflow.features.design import Design
from survflow.features.histories import pack, records_so_far
from survflow.features.summaries import HALF_LIVES, STATISTICS
from survflow.features.vocabulary import Code, Scaling, Vocabulary

SPAN = 4.0
AS_IS = Scaling(shift=None, centre=0, scale=1, low=-9, high=9)
NAMES = ["lab", "stage=early", "stage=late"]
VOCABULARY = Vocabulary(codes=tuple(Code(name=name, timed=True, scaling=AS_IS) for name in NAMES))
DESIGN = Design(
    vocabulary=VOCABULARY,
    columns=tuple((code, statistic) for code in range(3) for statistic in STATISTICS),
    span=SPAN,
    times=(0, 6),
)
rows = st.tuples(
    st.integers(0, 2),
    st.integers(-2, 6).map(float),
    st.sampled_from([*NAMES, "unknown"]),
    st.sampled_from([np.nan, -2.0, 0.0, 0.5, 3.0]),
)


def table(records):
    return pd.DataFrame(records, columns=["subject_id", "time", "code", "numeric_value"])


def by_definition(records, subject, now, code):
    past = records[(records.subject_id == subject) & (records.time <= now)]
    own = past[past.code == code].groupby("time").numeric_value.mean()
    if own.empty:
        return {}
    ago = (now - own.index.to_numpy()) / SPAN
    family = past[past.code.str.startswith(code.split("=")[0])]
    found = {
        "seen": 1,
        "current": own.index[-1] == family.time.max(),
        "count": np.log1p(len(own)),
        "recency": 1 / (1 + ago[-1] / HALF_LIVES[1]),
        "duration": 1 - 0.9 / (1 + ago[0] / HALF_LIVES[2]),
    }
    for name, half_life in zip(("short", "medium", "long"), HALF_LIVES, strict=True):
        found[f"count_{name}"] = np.log1p(np.sum(0.5 ** (ago / half_life)))
    value, ago = own.dropna().to_numpy(), ago[own.notna()]
    if len(value):
        recent, time = np.average(value, weights=0.5 ** (ago / HALF_LIVES[1])), ago.mean() - ago
        found |= {"last": value[-1], "mean": value.mean(), "lowest": value.min(), "highest": value.max()}
        found |= {"change": value[-1] - value[0], "step": value[-1] - value[-2:][0], "spread": value.std()}
        found |= {"recent": recent, "shift": recent - value.mean()}
        found["slope"] = 0.5 * (time @ value) / (time @ time + 0.05)
    return found


@given(
    st.lists(rows, min_size=1, max_size=30),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=4),
)
def test_one_pass_gives_what_the_definitions_give(records, points):
    records, (subjects, halves) = table(records), np.array(points).T
    found = DESIGN.read(records, pd.Series(subjects), halves / 2).summaries
    for row, subject, now in zip(found, subjects, halves / 2, strict=True):
        described = [by_definition(records, subject, now, name) for name in NAMES]
        expected = [described[code].get(statistic, 0) for code, statistic in DESIGN.columns]
        np.testing.assert_allclose(row[:-1], expected, atol=1e-5)


def test_packing_gives_everyone_a_static_visit_and_merges_repeats():
    records = table([("b", 2.0, "lab", 3.0), ("b", np.nan, "stage=late", np.nan), ("b", 2.0, "lab", 1.0)])
    packed = pack(records, pd.Index(["a", "b"]), VOCABULARY)
    assert packed.first_visit.tolist() == [0, 1, 3]
    assert packed.time.tolist() == [-np.inf, -np.inf, 2.0]
    assert packed.first_record.tolist() == [0, 0, 1, 2]
    np.testing.assert_array_equal(packed.value, [np.nan, 2.0])


def test_records_so_far_count_static_facts_and_the_prediction_time_itself():
    records = table(
        [(1, 3.0, "lab", 1.0), (1, np.nan, "lab", 1.0), (1, 1.0, "lab", 1.0), (2, 5.0, "lab", 1.0)]
    )
    points = pd.DataFrame({"subject_id": [1, 1, 1, 2, 9], "time": [0.0, 1.0, 4.5, 4.0, 1.0]})
    count, quiet = records_so_far(records, points)
    assert count.tolist() == [1, 2, 3, 0, 0]
    np.testing.assert_array_equal(quiet, [np.nan, 0, 1.5, np.nan, np.nan])


@pytest.mark.parametrize("plain", [False, True])
def test_wild_values_leave_the_scale_alone(plain):
    values = np.random.default_rng(0).normal(120, 15, 500)
    values[:5] = 999_999
    scaling = Scaling.fit(values, plain=plain)
    assert (scaling.centre, scaling.scale) == pytest.approx((120, 15), abs=1.5)
    assert scaling.high < 6


def test_a_code_that_few_subjects_have_is_not_stored():
    common = [(subject, 0.0, "common", np.nan) for subject in range(5)]
    rare = [(0, float(time), "rare", np.nan) for time in range(20)]
    assert [code.name for code in Vocabulary.fit(table(common + rare)).codes] == ["common"]
