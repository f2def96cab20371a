"""Cumulative incidence curves: the observed one, and reading predicted ones between their times."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from .follow_up import checked_outcomes


def aalen_johansen(time: ArrayLike, event: ArrayLike, at: ArrayLike, *, cause: int = 1) -> Floats:
    """A cause's incidence by each time in `at`; with one cause, 1 - Kaplan-Meier. Flat after follow-up."""
    times, events = checked_outcomes(time, event)
    distinct, index, leaving = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = len(times) - leaving.cumsum() + leaving
    surviving = np.r_[1.0, np.cumprod(1 - np.bincount(index, events > 0) / at_risk)]
    incidence = np.r_[0.0, np.cumsum(surviving[:-1] * np.bincount(index, events == cause) / at_risk)]
    return np.asarray(incidence[np.searchsorted(distinct, np.asarray(at), side="right")].clip(0, 1))


def read_curves(times: Floats, curves: Floats, at: Floats) -> tuple[Floats, Floats, Floats]:
    """Each subject's curve at the start of the step that holds their `at`, at `at`, and at the step's end.

    Curves start from 0 at time 0 and are straight between `times`.
    """
    step, subject = np.searchsorted(times, at), np.arange(len(at))
    start, end = np.where(step > 0, curves[subject, step - 1], 0.0), curves[subject, step]
    opened = np.r_[0.0, times][step]
    return start, start + (end - start) * (at - opened) / (times[step] - opened), end
