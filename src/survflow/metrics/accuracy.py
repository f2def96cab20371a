"""Scores of the risks as probabilities, and of the decisions made with them.

Curves have shape (subjects, times): a cumulative incidence at rising `times`, the last being the horizon.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from .cell import Cell
from .estimate import Estimate, NotEstimableError
from .incidence import read_curves


def brier(cell: Cell, risk: Floats) -> Estimate:
    """The weighted mean of (case - risk)² (Graf et al., 1999). Lower is better."""
    return _at_most_one(cell.mean((cell.case - risk) ** 2, "positive", support=cell.support or len(cell)))


def skill(cell: Cell, risk: Floats) -> Estimate:
    """1 - Brier / the Brier of the best constant risk on these subjects. A constant scores 0 at best."""
    cell.require_cases()
    model, base_rate = brier(cell, risk), cell.mean(cell.case)
    null = base_rate.value * (1 - base_rate.value)
    null_influence = (1 - 2 * base_rate.value) * base_rate.influence
    influence = (model.value * null_influence / null - model.influence) / null
    return Estimate.from_influence(1 - model.value / null, influence, support=cell.support, scale="below_one")


def integrated_brier(cell: Cell, times: Floats, curves: Floats) -> Estimate:
    """The mean Brier score from the first of `times` to the last, by the trapezoid rule."""
    shares = np.trapezoid(np.eye(len(times)), times) / (times[-1] - times[0])
    value, influence = 0.0, np.zeros(len(cell))
    for share, time, risk in zip(shares, times, curves.T, strict=True):
        score = brier(Cell(cell.follow_up, time, cell.cause), risk)
        value, influence = value + share * score.value, influence + share * score.influence
    return _at_most_one(
        Estimate.from_influence(value, influence, support=cell.support or len(cell), scale="positive")
    )


def _at_most_one(score: Estimate) -> Estimate:
    """With an event or two, an interval on the log scale reaches far past what a Brier score can be."""
    return replace(score, high=min(score.high, 1.0))


def log_likelihood(cell: Cell, times: Floats, curves: Floats, other_causes: Floats | None = None) -> Estimate:
    """The mean censored log-likelihood up to the horizon. It needs no censoring model; higher is better.

    An event scores the probability of its step of the grid, in `curves` or in the pooled `other_causes`.
    Anyone else scores survival to their exit or the horizon. Figures from different grids do not compare.
    """
    exit_time = np.minimum(cell.follow_up.time, cell.horizon)
    own_start, own_exit, own_end = read_curves(times, curves, exit_time)
    other_start, other_exit, other_end = read_curves(
        times, np.zeros_like(curves) if other_causes is None else other_causes, exit_time
    )
    chance = np.select(
        [cell.case, cell.ended], [own_end - own_start, other_end - other_start], 1 - own_exit - other_exit
    )
    if (chance <= 0).any():
        raise NotEstimableError("the curves gave no probability to something that happened")
    scores = np.log(chance)
    value = scores.mean()
    return Estimate.from_influence(value, (scores - value) / len(cell), support=cell.support or len(cell))


def net_benefit(cell: Cell, risk: Floats, threshold: float) -> Estimate:
    """True less false positives for each subject, where a risk at or above the threshold is treated.

    A false positive costs threshold / (1 - threshold) of a true one (Vickers and Elkin, 2006).
    """
    gain = np.where(cell.case, 1.0, -threshold / (1 - threshold))
    return cell.mean(gain * (risk >= threshold), support=cell.support or len(cell))
