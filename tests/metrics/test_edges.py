"""Inputs that trip survival metrics."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from survflow import metrics
from survflow.errors import SurvflowError
from survflow.metrics import Cell, FollowUp, NotEstimableError

TIME, EVENT = np.arange(1.0, 9.0), np.array([1, 0, 1, 1, 0, 1, 0, 0])


def test_higher_means_riskier_and_a_constant_is_a_coin():
    assert metrics.concordance(TIME, EVENT, -TIME) == 1
    assert metrics.concordance(list(TIME), EVENT > 0, pd.Series(TIME, index=TIME[::-1])) == 0
    assert metrics.concordance(TIME, EVENT, np.zeros(8)) == 0.5
    cell = Cell(FollowUp(TIME, EVENT), 5)
    assert metrics.uno_c(cell, np.full(8, 0.2)).value == pytest.approx(0.5)
    assert metrics.skill(cell, np.full(8, metrics.observed_risk(cell).value)).value == pytest.approx(0)
    assert metrics.skill(cell, np.full(8, 0.2)).value < 0


def test_a_perfect_ranking_of_few_subjects_is_not_certain():
    found = metrics.auc(Cell(FollowUp(TIME, EVENT), 5), -TIME)
    assert (found.value, found.high) == (1, 1)
    assert found.low < 0.5


def test_incidence_does_not_depend_on_the_grid():
    time, event = range(1, 7), [0, 1, 1, 2, 2, 0]
    for grid in ([6], [3, 6], np.linspace(0, 6, 50)):
        assert metrics.aalen_johansen(time, event, grid, cause=2)[-1] == pytest.approx(0.4)


def test_two_causes_on_one_day_share_what_survival_loses():
    time, event = [1, 1, 1, 2, 2, 3], np.array([1, 2, 0, 2, 1, 0])
    first, second = (metrics.aalen_johansen(time, event, [1, 2], cause=cause) for cause in (1, 2))
    assert first == pytest.approx([1 / 6, 1 / 6 + 2 / 9])
    assert first + second == pytest.approx(metrics.aalen_johansen(time, event > 0, [1, 2]))


@pytest.mark.parametrize("horizon", [8, 100])
def test_a_horizon_at_or_past_the_end_of_follow_up_is_not_estimable(horizon):
    with pytest.raises(NotEstimableError, match="end of follow-up"):
        Cell(FollowUp(TIME, EVENT), horizon)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_time_changes_nothing(unit):
    risk = np.array([5, 2, 7, 1, 3, 6, 4, 2]) / 10
    for metric in (metrics.uno_c, metrics.auc, metrics.brier):
        plain, scaled = (metric(Cell(FollowUp(TIME * k, EVENT), 5.5 * k), risk) for k in (1, unit))
        assert (scaled.value, scaled.low) == pytest.approx((plain.value, plain.low))


@pytest.mark.parametrize(
    ("risk", "reason"),
    [(np.full(8, 0.3), "equal"), ((TIME - 1) / 8, "exactly 0 or 1"), (1 - TIME / 9, "separate")],
)
def test_a_slope_that_does_not_exist_says_why(risk, reason):
    with pytest.raises(NotEstimableError, match=reason):
        metrics.calibration_slope(Cell(FollowUp(TIME, EVENT), 5), risk)


def test_a_certainty_that_came_true_is_the_limit_of_near_ones():
    cell, risk = Cell(FollowUp(TIME, EVENT), 5), np.array([10, 2, 7, 5, 3, 6, 4, 0]) / 10
    near = metrics.calibration_slope(cell, risk.clip(1e-15, 1 - 1e-15)).value
    assert metrics.calibration_slope(cell, risk).value == pytest.approx(near)


def test_an_impossible_event_is_not_hidden_by_an_epsilon():
    with pytest.raises(NotEstimableError, match="no probability"):
        metrics.log_likelihood(Cell(FollowUp(TIME, EVENT), 5), np.array([2.0, 5.0]), np.full((8, 2), 0.3))


@pytest.mark.parametrize(
    ("time", "event", "risk", "message"),
    [
        ([1, 2], [1, 0], [1], "`time` has 2 values and `risk` 1"),
        ([1, 2], [1], [1, 2], "`time` has 2 values and `event` 1"),
        ([1, 2], [1, 0], [np.nan, 1], "`risk` has 1 missing"),
        ([-1, 2], [1, 0], [1, 2], "1 negative"),
        ([1, 2], [0.5, -1], [1, 2], "`event` has 2 values that are neither"),
        ([1, 2], ["dead", "alive"], [1, 2], "numbers only"),
        ([1, 2], [1, 0], [[1, 2], [3, 4]], "shape"),
        ([1, 2], [0, 0], [1, 2], "no pair"),
        ([1, 1], [1, 1], [1, 2], "no pair"),
        ([], [], [], "no pair"),
    ],
)
def test_bad_input_is_refused(time, event, risk, message):
    with pytest.raises(SurvflowError, match=message):
        metrics.concordance(time, event, risk)


def test_memory_is_linear():
    def peak(n):
        rng = np.random.default_rng(0)
        time, event, risk = rng.exponential(size=n), rng.integers(0, 3, n), rng.uniform(0.1, 0.9, n)
        tracemalloc.start()
        cell = Cell(FollowUp(time, event), 1.0)
        for metric in (
            metrics.uno_c,
            metrics.harrell_c,
            metrics.auc,
            metrics.skill,
            metrics.calibration_slope,
        ):
            metric(cell, risk)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(100)  # loads the compiled kernels
    assert peak(100_000) < 11 * peak(10_000)


def test_concordance_takes_a_column_of_risks_but_no_dates_or_unclear_events():
    assert metrics.concordance(TIME, EVENT, -TIME[:, None]) == 1
    with pytest.raises(SurvflowError, match="numbers only"):
        metrics.concordance(pd.date_range("2020", periods=8), EVENT, -TIME)
    with pytest.raises(SurvflowError, match="ambiguous"):
        metrics.concordance(TIME, EVENT + 1, -TIME)
    assert metrics.concordance([1, 2], [1, 2], [2, 1], cause=1) == 1


def test_a_brier_interval_on_one_event_stays_below_one():
    cell, risk = Cell(FollowUp(TIME, EVENT), 2), np.full(8, 0.01)
    assert metrics.brier(cell, risk).high == 1
    assert metrics.integrated_brier(cell, np.array([1.0, 2.0]), np.column_stack([risk, risk])).high == 1
