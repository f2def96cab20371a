"""Each metric against its definition, written as slow loops, on generated inputs full of ties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survflow import metrics
from survflow.metrics import Cell, FollowUp

HORIZON = 5.0
TIMES = np.array([2.0, 3.5, HORIZON])
seeds = st.integers(0, 10_000)


def draw(seed, causes=2, n=30):
    rng = np.random.default_rng(seed)
    time, event = rng.integers(1, 9, n).astype(float), rng.integers(0, causes + 1, n)
    time[:2], event[0] = (3, 9), 1
    return time, event, np.cumsum(rng.integers(1, 4, (n, len(TIMES))), axis=1) / 20


def uncensored(time, event, until, *, inclusive):
    """Kaplan-Meier's G; events at a time leave before its censorings."""
    chance = 1.0
    for t in np.unique(time[(time <= until) if inclusive else (time < until)]):
        censored = np.sum((time == t) & (event == 0))
        chance *= 1 - censored / (np.sum(time > t) + censored)
    return chance


def weights(time, event):
    return np.array([
        1 / uncensored(time, event, HORIZON, inclusive=True) if t > HORIZON
        else (e > 0) / uncensored(time, event, t, inclusive=False)
        for t, e in zip(time, event, strict=True)
    ])  # fmt: skip


def ranked(time, event, risk_at, pair_weight, horizon=HORIZON):
    right = total = 0.0
    for i in np.flatnonzero((event == 1) & (time <= horizon)):
        for j in range(len(time)):
            outlasted = time[j] > time[i] or (time[j] == time[i] and event[j] == 0)
            if outlasted or event[j] > 1:
                weight, risk = pair_weight(i, j, outlasted), risk_at(time[i])
                right += weight * ((risk[i] > risk[j]) + (risk[i] == risk[j]) / 2)
                total += weight
    return right / total


@given(seeds)
def test_concordances(seed):
    time, event, curves = draw(seed)
    risk, w, cell = curves[:, -1], weights(time, event), Cell(FollowUp(time, event), HORIZON)

    def expected(pair_weight, horizon=HORIZON):
        return pytest.approx(ranked(time, event, lambda _: risk, pair_weight, horizon))

    assert metrics.concordance(time, event, risk) == expected(lambda *_: 1, np.inf)
    assert metrics.harrell_c(cell, risk).value == expected(lambda *_: 1)
    assert metrics.uno_c(cell, risk).value == expected(lambda i, j, later: w[i] * (w[i] if later else w[j]))
    by_history = Cell(FollowUp(time, event, ratios=np.ones((len(time), 1))), HORIZON)
    assert metrics.uno_c(by_history, risk).value == expected(lambda i, j, _: w[i] * w[j])


@given(seeds)
def test_antolini(seed):
    time, event, curves = draw(seed, causes=1)
    expected = ranked(time, event, lambda t: curves[:, np.argmax(t <= TIMES)], lambda *_: 1)
    assert metrics.antolini_c(Cell(FollowUp(time, event), HORIZON), TIMES, curves).value == pytest.approx(
        expected
    )


@given(seeds)
def test_weighted_scores(seed):
    time, event, curves = draw(seed)
    risk, w, cell = curves[:, -1], weights(time, event), Cell(FollowUp(time, event), HORIZON)
    case = (time <= HORIZON) & (event == 1)
    brier, rate, treated = np.mean(w * (case - risk) ** 2), np.mean(w * case), risk >= 0.3
    wins = (risk[case, None] > risk[~case]) + (risk[case, None] == risk[~case]) / 2
    assert metrics.auc(cell, risk).value == pytest.approx(
        np.average(wins, weights=np.outer(w[case], w[~case]))
    )
    assert metrics.brier(cell, risk).value == pytest.approx(brier)
    assert metrics.skill(cell, risk).value == pytest.approx(1 - brier / np.mean(w * (case - rate) ** 2))
    assert metrics.observed_expected(cell, risk).value == pytest.approx(rate / risk.mean())
    assert metrics.net_benefit(cell, risk, 0.3).value == pytest.approx(
        np.mean(w * treated * case) - np.mean(w * treated * ~case) * 0.3 / 0.7
    )


@given(seeds)
def test_log_likelihood(seed):
    time, event, curves = draw(seed)
    others, grid, chances = curves[::-1], np.r_[0, TIMES], []
    for t, e, *both in zip(time, event, curves, others, strict=True):
        if e and t <= HORIZON:
            chances.append(np.diff(both[e - 1], prepend=0)[np.argmax(t <= TIMES)])
        else:
            chances.append(1 - np.interp(t, grid, np.r_[0, sum(both)]))
    found = metrics.log_likelihood(Cell(FollowUp(time, event), HORIZON), TIMES, curves, others)
    assert found.value == pytest.approx(np.log(chances).mean())


@given(seeds)
def test_d_calibration(seed):
    time, event, curves = draw(seed, causes=1)
    heights = []
    for t, e, curve in zip(time, event, np.pad(curves, ((0, 0), (1, 0))), strict=True):
        step = np.argmax(t <= TIMES)
        low, high = (
            curve[step : step + 2] if e and t <= HORIZON else (np.interp(t, np.r_[0, TIMES], curve), 1)
        )
        heights.append(low + (high - low) * (np.arange(5000) + 0.5) / 5000)
    shares = np.histogram(heights, bins=10, range=(0, 1))[0] / np.size(heights)
    found = metrics.d_calibration(Cell(FollowUp(time, event), HORIZON), TIMES, curves)
    assert found.value == pytest.approx(np.linalg.norm(shares - 0.1), abs=1e-3)


@given(seeds)
def test_censoring_hazard_follows_each_subjects_ratios(seed):
    time, event, _ = draw(seed)
    ratios, edges = np.random.default_rng(seed).uniform(0.5, 2, (len(time), 3)), [2.0, 3.5]
    met = np.zeros(len(time))
    for t in np.unique(time[time <= HORIZON]):
        censored = (time == t) & (event == 0)
        exposed, ratio = (time > t) | censored, ratios[:, np.sum(t > np.array(edges))]
        met -= exposed * ratio / ratio[exposed].mean() * np.log(1 - censored.sum() / exposed.sum())
    assert FollowUp(time, event, ratios=ratios, edges=edges).hazard_met(HORIZON) == pytest.approx(met)


ESTIMATORS = {
    "harrell_c": lambda cell, curves: metrics.harrell_c(cell, curves[:, -1]),
    "uno_c": lambda cell, curves: metrics.uno_c(cell, curves[:, -1]),
    "auc": lambda cell, curves: metrics.auc(cell, curves[:, -1]),
    "skill": lambda cell, curves: metrics.skill(cell, curves[:, -1]),
    "observed_expected": lambda cell, curves: metrics.observed_expected(cell, curves[:, -1]),
    "calibration_slope": lambda cell, curves: metrics.calibration_slope(cell, curves[:, -1]),
    "net_benefit": lambda cell, curves: metrics.net_benefit(cell, curves[:, -1], 0.3),
    "antolini_c": lambda cell, curves: metrics.antolini_c(cell, TIMES, curves),
    "integrated_brier": lambda cell, curves: metrics.integrated_brier(cell, TIMES, curves),
    "log_likelihood": lambda cell, curves: metrics.log_likelihood(
        cell, TIMES, curves, curves[:, :1] * TIMES / 5
    ),
    "d_calibration": lambda cell, curves: metrics.d_calibration(cell, TIMES, curves),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_influence_is_the_derivative_in_a_subjects_weight(name):
    """Among 100 copies of everyone, one copy more or fewer changes a subject's weight by 1 %."""
    time, event, curves = draw(1)

    def estimate(copies):
        rows = np.repeat(np.arange(len(time)), copies)
        return ESTIMATORS[name](Cell(FollowUp(time[rows], event[rows]), HORIZON), curves[rows])

    slopes = [
        (estimate(100 + one).value - estimate(100 - one).value) / 0.02 for one in np.eye(len(time), dtype=int)
    ]
    assert estimate(1).influence == pytest.approx(slopes, rel=1e-3, abs=1e-6)
