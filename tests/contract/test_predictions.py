"""What every model promises of its answers, whatever its encoder and head."""

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

import survflow

COLUMNS = ["time", "code", "numeric_value"]
HORIZONS = [0.01, 0.5, 1, 3]
ROUNDING = 2e-6  # single-precision sums depend a little on a batch's shape

codes = st.sampled_from(
    [
        "LAB//albumin",
        "LAB//creatinine",
        "DX//heart_failure",
        "VISIT//admission",
        "VISIT//clinic",
        "never seen",
    ]
)
values = st.sampled_from([np.nan, 0.0, -1.0, 999999.0]) | st.floats(25, 150, width=32)
moments = st.sampled_from([0.0, 0.5, 2.0, 2.25])
histories = st.lists(st.tuples(st.sampled_from([-3, -1, 0, 0.5, 1, 2, 2.25]), codes, values), max_size=12)
quick = settings(max_examples=5)

BUSY = [
    (time, code, 30.0 + time) for time in (-1, 0, 0.5, 2) for code in ("LAB//albumin", "DX//heart_failure")
]


def table(**subjects):
    """Long records, with an age for each subject."""
    rows = [(name, *record) for name, own in subjects.items() for record in [(np.nan, "age", 70.0), *own]]
    return pd.DataFrame(rows, columns=["subject_id", *COLUMNS])


def ask(model, records, *points):
    """The first point's risks."""
    at = pd.DataFrame(points, columns=["subject_id", "prediction_time"])
    risks = model.predict(records, at=at, horizons=HORIZONS)
    subject, moment = points[0]
    own = risks[(risks.subject_id == subject) & (risks.prediction_time == moment)]
    assert len(own) == 2 * len(HORIZONS)
    return own.risk.to_numpy()


def test_the_past_does_change_the_risk(model):
    """Without this, a constant would keep every other promise here."""
    well, ill = (table(a=[(-1, "VISIT//clinic", np.nan), (2, "LAB//albumin", level)]) for level in (48, 30))
    assert np.abs(ask(model, well, ("a", 2)) - ask(model, ill, ("a", 2))).max() > 100 * ROUNDING


@quick
@given(history=histories, moment=moments)
@example(history=[], moment=0.0)
@example(history=[(0, "LAB//albumin", 0.0), (0, "LAB//creatinine", 999999.0)], moment=2.0)
def test_curves_are_a_distribution(model, history, moment):
    curves = model.curves(table(a=history), at=moment)
    incidence, hazard, cumulative, survival = (
        curves.pivot(index="horizon", columns="cause", values=name)
        for name in ("incidence", "hazard", "cumulative_hazard", "survival")
    )
    assert np.isfinite([incidence, hazard, cumulative, survival]).all()
    assert (np.array([incidence, hazard, survival]) >= 0).all()
    assert (np.diff([incidence, cumulative, -survival], axis=1) >= -1e-12).all()
    np.testing.assert_allclose(incidence.sum(axis=1) + survival[1], 1, atol=1e-9)
    np.testing.assert_allclose(np.exp(-cumulative.sum(axis=1)), survival[1], atol=1e-9)
    risks = model.predict(table(a=history), at=moment, horizons=[3, 1])
    np.testing.assert_allclose(risks.risk, incidence.loc[[3, 1]].to_numpy().ravel(), atol=1e-9)


@quick
@given(history=histories, future=histories, moment=moments)
@example(history=BUSY, future=BUSY, moment=0.5)
def test_the_future_changes_nothing(model, history, future, moment):
    past = [record for record in history if record[0] <= moment]
    later = [(moment + 1e-9 + abs(time), code, value) for time, code, value in future]
    alone = ask(model, table(a=past), ("a", moment))
    np.testing.assert_allclose(ask(model, table(a=history + later), ("a", moment)), alone, atol=ROUNDING)
    # Asking about a later time too makes a sequence encoder read the future in the same pass.
    together = ask(model, table(a=history + later), ("a", moment), ("a", 6))
    np.testing.assert_allclose(together, alone, atol=ROUNDING)


@quick
@given(history=histories, companion=histories, moment=moments, seed=st.integers(0, 1000))
@example(history=[*BUSY, (0, "LAB//albumin", 55.0)], companion=[], moment=2.0, seed=0)
def test_row_order_companions_and_padding_change_nothing(model, history, companion, moment, seed):
    long = [(time, "LAB//creatinine", 80 + time) for time in np.linspace(-4, 2, 60)]
    crowd = table(z=long, b=companion, m=history).sample(frac=1, random_state=seed)
    among_others = ask(model, crowd, ("m", moment), ("z", 2), ("b", 0), ("no records", 1))
    np.testing.assert_allclose(among_others, ask(model, table(m=history), ("m", moment)), atol=ROUNDING)


def test_a_saved_model_reloads_to_the_same_risks(model, cohort, tmp_path):
    model.save(tmp_path)
    reloaded = survflow.load_model(tmp_path)
    pd.testing.assert_frame_equal(
        reloaded.predict(cohort.records, at=2), model.predict(cohort.records, at=2), check_exact=True
    )


def test_the_median_and_restricted_mean_are_those_of_the_curve(model, cohort):
    records = cohort.records[cohort.records.subject_id < 30]
    times = np.linspace(0, 6, 601)
    risks = model.predict(records, at=0, horizons=times[1:]).pivot_table(
        "risk", "subject_id", "horizon", "sum"
    )
    survival = np.column_stack([np.ones(len(risks)), 1 - risks])
    lifetimes = model.lifetimes(records, at=0, horizon=6)
    np.testing.assert_allclose(lifetimes.restricted_mean, np.trapezoid(survival, times), atol=0.01)
    median = np.where(survival[:, -1] <= 0.5, times[(survival <= 0.5).argmax(axis=1)], np.nan)
    np.testing.assert_allclose(lifetimes["median"], median, atol=0.02)


def test_a_member_keeps_exactly_the_copies_asked_for(model, cohort):
    ids = cohort.outcomes.subject_id[:20]
    inputs = model.blend.design.read(cohort.records, ids, np.full(len(ids), 2.0))
    for member in model.blend.members:
        hazard = member.hazard(inputs)
        copies = np.arange(len(hazard))[::-2][::-1]
        np.testing.assert_allclose(
            member.keeping(copies).hazard(inputs), hazard[copies], rtol=1e-4, atol=1e-7
        )
