"""Calibration: whether things happen as often as they were said to."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, gammainc, logit

from ..arrays import Floats
from .cell import Cell
from .estimate import TAIL, Estimate, NotEstimableError
from .incidence import read_curves

D_BINS = 10


def observed_risk(cell: Cell) -> Estimate:
    """The share who have the cause by the horizon. With Kaplan-Meier weights it is Aalen-Johansen's."""
    return cell.mean(cell.case, "share", support=int(np.count_nonzero(cell.weight)))


def observed_expected(cell: Cell, risk: Floats) -> Estimate:
    """The observed risk over the mean predicted one. Above 1, the risks are too low."""
    cell.require_cases()
    observed, expected = observed_risk(cell), float(risk.mean())
    if expected <= 0:
        raise NotEstimableError("every risk is 0")
    value = observed.value / expected
    influence = (observed.influence - value * (risk - expected) / len(cell)) / expected
    return Estimate.from_influence(value, influence, support=cell.support, scale="positive")


def calibration_slope(cell: Cell, risk: Floats) -> Estimate:
    """The slope of a weighted logistic regression on logit(risk). Below 1, the risks are too extreme."""
    cell.require_cases()
    certain = (risk <= 0) | (risk >= 1)
    if (certain & (cell.weight > 0) & (cell.case != (risk >= 1))).any():
        raise NotEstimableError("some risks of exactly 0 or 1 proved wrong, and they have no log odds")
    weight = cell.weight * ~certain  # a certainty that came true fits every positive slope alike
    odds = logit(np.where(certain, 0.5, risk))
    cases, controls = odds[cell.case & (weight > 0)], odds[~cell.case & (weight > 0)]
    if np.ptp(risk) == 0:
        raise NotEstimableError("all risks are equal")
    if not len(cases) or not len(controls) or cases.min() >= controls.max() or cases.max() <= controls.min():
        raise NotEstimableError("the risks separate cases from controls, so the slope is infinite")

    design = np.column_stack([np.ones(len(cell)), (odds - odds.mean()) / odds.std()])
    coefficients = np.zeros(2)
    for _ in range(100):  # Newton's method
        fitted = expit(design @ coefficients)
        information = design.T * (weight * fitted * (1 - fitted)) @ design
        influence = np.linalg.pinv(information) @ design.T * (weight * (cell.case - fitted))
        step = influence.sum(axis=1)
        coefficients += step
        if np.abs(step).max() < 1e-10:
            return cell.estimate(coefficients[1] / odds.std(), influence[1] / odds.std())
    raise NotEstimableError("the regression on the risks did not converge")


def d_calibration(cell: Cell, times: Floats, curves: Floats) -> Estimate:
    """How far each curve's height at its own event is from uniform (Haider et al., 2020). One cause only.

    The value is the root of the summed squared gaps between the ten bins' shares and one tenth; 0 is
    perfect. An event is spread over its step of the curve, and anyone else over all that lies beyond
    their exit or the horizon. A lower bound above 0 shows miscalibration.
    """
    start, at_exit, end = read_curves(times, curves, np.minimum(cell.follow_up.time, cell.horizon))
    low, high = np.where(cell.ended, start, at_exit)[:, None], np.where(cell.ended, end, 1.0)[:, None]
    edges = np.arange(1, D_BINS) / D_BINS
    below = np.divide(edges - low, high - low, out=(edges > low) * 1.0, where=high > low).clip(0, 1)
    shares = np.diff(below, prepend=0.0, append=1.0)  # (subjects, bins)
    gaps, errors = shares.mean(axis=0) - 1 / D_BINS, (shares - shares.mean(axis=0)) / len(cell)
    distance = float(np.linalg.norm(gaps))
    influence = errors @ gaps / (distance or 1.0)
    return Estimate(distance, *_distance_interval(distance, errors.T @ errors), influence, len(cell))


def _distance_interval(distance: float, covariance: Floats) -> tuple[float, float]:
    """The true distances under which the measured one is no surprise.

    Noise alone makes a distance positive, so a Wald interval would never hold 0. The squared distance is
    taken as gamma, with each candidate's gaps along the noisiest axis, since their direction is unsure.
    """
    variances = np.linalg.eigvalsh(covariance)
    noise = variances.sum()
    if noise < 1e-24:  # everyone's shares are the same
        return distance, distance
    candidates = np.maximum(distance + np.sqrt(noise) * np.linspace(-6, 6, 3001), 0)
    mean, variance = candidates**2 + noise, 4 * candidates**2 * variances[-1] + 2 * variances @ variances
    chance_below = gammainc(mean**2 / variance, distance**2 * mean / variance)
    plausible = np.r_[distance, candidates[(chance_below > TAIL) & (chance_below < 1 - TAIL)]]
    return (0.0 if chance_below[0] < 1 - TAIL else float(plausible.min())), float(plausible.max())
