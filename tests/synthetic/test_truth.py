"""The true risk against the outcomes that the simulator went on to draw, and against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from survflow.synthetic.simulate import simulate


def calibration_errors(truth, outcomes):
    """Observed minus expected cases, in standard errors, in each fifth of risk in each cell."""
    cells = ["landmark", "horizon", "cause"]
    rows = truth.merge(outcomes)
    case = (rows.time <= rows.landmark + rows.horizon) & (rows.event == rows.cause)
    rows = rows.assign(
        excess=case - rows.risk,
        variance=rows.risk * (1 - rows.risk),
        fifth=np.ceil(5 * rows.groupby(cells).risk.rank(pct=True)),
    )
    sums = rows.groupby([*cells, "fifth"])[["excess", "variance"]].sum()
    return sums.excess / np.sqrt(sums.variance)


@pytest.mark.parametrize(
    "knobs",
    [
        {"causes": 3},
        {"scenario": "acute", "hazard_trend": -0.3, "delayed_entry": 3},
        {"scenario": "order", "causes": 2, "noise_std": 1.5},
        {"scenario": "diffuse", "hazard_trend": 0.2},
    ],
    ids=str,
)
def test_true_risks_are_calibrated(knobs):
    simulation = simulate(subjects=10_000, censoring_rate=0, follow_up=6, truth_paths=48, **knobs)
    errors = calibration_errors(simulation.truth, simulation.outcomes)
    assert errors.abs().max() < 3.7
    overstated = simulation.truth.assign(risk=1 - (1 - simulation.truth.risk) ** 1.25)
    assert calibration_errors(overstated, simulation.outcomes).abs().max() > 3.7


def test_with_no_signal_risks_have_a_closed_form():
    truth = simulate(subjects=50, signal=0, causes=2, base_hazard=0.2, hazard_trend=-0.3).truth
    start, stop = truth.landmark, truth.landmark + truth.horizon
    cumulative_hazard = 0.3 * (np.exp(-0.3 * start) - np.exp(-0.3 * stop)) / 0.3
    share = truth.cause.map({1: 2 / 3, 2: 1 / 3})
    np.testing.assert_allclose(truth.risk, share * -np.expm1(-cumulative_hazard))


def test_unseen_noise_is_averaged_among_survivors():
    def survival(time):
        return quad(lambda noise: np.exp(-0.2 * time * np.exp(noise)) * norm.pdf(noise, scale=1.5), -15, 15)[
            0
        ]

    truth = simulate(subjects=50, signal=0, noise_std=1.5).truth
    for (landmark, horizon), cell in truth.groupby(["landmark", "horizon"]):
        np.testing.assert_allclose(
            cell.risk, 1 - survival(landmark + horizon) / survival(landmark), atol=1e-5
        )


def test_the_true_risk_knows_nothing_of_what_followed():
    simulation = simulate(subjects=4000, landmarks=[0], horizons=[1], truth_paths=8)
    cut_short = simulate(subjects=4000, landmarks=[0], horizons=[1], truth_paths=8, follow_up=0.01)
    pd.testing.assert_frame_equal(simulation.truth, cut_short.truth)


def test_order_matters_and_can_be_read_from_the_record():
    simulation = simulate(scenario="order", truth_subjects=0)
    history = simulation.records.query("time <= 0").pivot_table("time", "subject_id", "code", ["min", "max"])
    first, last = history["min"], history["max"]

    def before(times, earlier, later):
        return times[earlier] < times[later]

    values = (
        simulation.records[~(simulation.records.time > 0)]
        .groupby(["code", "subject_id"])
        .numeric_value.last()
    )
    expected = (
        -1.0
        + 0.9 * (values["age"] - 66) / 12
        - 0.5 * np.log(values["LAB//albumin"] / 41) / 0.09
        + 1.3 * before(last, "PROC//surgery", "DX//infection")
        - 0.5 * before(last, "DX//infection", "PROC//surgery")
        + 1.1 * before(last.fillna(-np.inf), "PROC//medication_review", "VISIT//admission")
        + 1.2 * before(first, "DX//heart_failure", "DX//fibrillation")
        + 0.3 * before(first, "DX//fibrillation", "DX//heart_failure")
        + 1.0 * before(first, "DX//diabetes", "DX//kidney_disease")
        + 0.9 * before(first, "DX//kidney_disease", "RX//nsaid")
    )
    pd.testing.assert_series_equal(simulation.severity, expected, check_names=False, atol=0.02)  # rounding
