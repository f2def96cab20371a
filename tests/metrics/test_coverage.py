"""95 % intervals hold the truth 92 % to 98 % of the time. With 1,000 draws, chance moves that by 0.7 %."""

import numpy as np
import pytest

from survflow import metrics
from survflow.metrics import Cell, Estimate, FollowUp

DRAWS, SUBJECTS = 1000, 400
TIMES = np.arange(1, 6) / 5


def estimates(rng, n, *, competing, dependent, censored=True):
    """About 40 % are censored before the horizon. The curves are a little off, as a fitted model's are."""
    x, error = rng.normal(size=(2, n))
    dropout = np.exp(0.7 * np.tanh(x) * dependent)
    exits = rng.exponential(size=(3, n)) / [0.6 * dropout, 0.4 * np.exp(x), np.full(n, 0.3)]
    exits[[not censored, False, not competing]] = np.inf
    ratios = dropout[:, None] if dependent else None
    cell = Cell(FollowUp(exits.min(axis=0), exits.argmin(axis=0), ratios=ratios), 1.0)

    rate, other = 0.55 * np.exp(0.8 * np.tanh(x + 0.4 * error))[:, None], 0.3 * competing
    ended = -np.expm1(-(rate + other) * TIMES) / (rate + other)
    curves, rival = rate * ended, 0.6 * np.exp(np.tanh(x)) / (1 + 0.6 * np.exp(np.tanh(x)))
    risk = curves[:, -1]
    ours, theirs = metrics.brier(cell, risk), metrics.brier(cell, rival)
    weighted = {
        name: getattr(metrics, name)(cell, risk)
        for name in ("uno_c", "auc", "brier", "skill", "observed_expected", "calibration_slope")
    } | {
        "integrated_brier": metrics.integrated_brier(cell, TIMES, curves),
        "net_benefit": metrics.net_benefit(cell, risk, 0.3),
        "brier_difference": Estimate.from_influence(
            ours.value - theirs.value, ours.influence - theirs.influence, support=ours.support
        ),
    }
    unweighted = {
        "harrell_c": metrics.harrell_c(cell, risk),
        "log_likelihood": metrics.log_likelihood(cell, TIMES, curves, other * ended),
    }
    if not competing:
        unweighted["antolini_c"] = metrics.antolini_c(cell, TIMES, curves)
        unweighted["d_calibration"] = metrics.d_calibration(cell, TIMES, curves)
    return weighted, unweighted


@pytest.mark.parametrize(("competing", "dependent"), [(False, False), (True, False), (True, True)])
def test_intervals_cover(competing, dependent):
    rng, kind = np.random.default_rng(0), {"competing": competing, "dependent": dependent}
    # Weighted metrics estimate what would be seen with no censoring; the others depend on it by definition.
    truth = estimates(rng, 200_000, censored=False, **kind)[0] | estimates(rng, 200_000, **kind)[1]
    covered = dict.fromkeys(truth, 0)
    for _ in range(DRAWS):
        weighted, unweighted = estimates(rng, SUBJECTS, **kind)
        for name, found in (weighted | unweighted).items():
            covered[name] += found.low <= truth[name].value <= found.high
    assert {name: n / DRAWS for name, n in covered.items()} == pytest.approx(
        dict.fromkeys(truth, 0.95), abs=0.03
    )


def test_d_calibration_of_true_curves_holds_zero():
    rng, times, held = np.random.default_rng(0), np.arange(1, 11) / 10, 0
    for _ in range(DRAWS):
        rate = np.exp(rng.normal(size=SUBJECTS) - 1)
        exits = rng.exponential([np.full(SUBJECTS, 2.0), 1 / rate])
        cell = Cell(FollowUp(exits.min(axis=0), exits.argmin(axis=0)), 1.0)
        held += metrics.d_calibration(cell, times, -np.expm1(-np.outer(rate, times))).low == 0
    assert held / DRAWS > 0.95  # at the edge of its range, an interval can miss on one side only
