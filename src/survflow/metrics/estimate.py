"""A figure with its uncertainty."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit, stdtrit

from ..arrays import Floats
from ..errors import SurvflowError

TAIL = 0.025  # on each side of a 95 % interval

Scale = Literal["real", "share", "positive", "below_one"]


class NotEstimableError(SurvflowError):
    """These subjects cannot support the figure. The message says why, and holds no count."""


@dataclass(frozen=True)
class Estimate:
    """A value, its 95 % interval, and each subject's influence on it.

    influence: (subjects,), the value's derivative in each subject's sampling weight. Its norm is the
    standard error, and two estimates on the same subjects subtract to give their paired difference.
    support: how many subjects carry the information, often the events.
    """

    value: float
    low: float
    high: float
    influence: Floats
    support: int

    @property
    def standard_error(self) -> float:
        return float(np.linalg.norm(self.influence))

    @classmethod
    def from_influence(
        cls, value: float, influence: Floats, *, support: int, scale: Scale = "real"
    ) -> Estimate:
        """A Wald interval on a scale that keeps it inside the value's range.

        The support sets the degrees of freedom of Student's t, which widens the interval where it is small.
        """
        margin = stdtrit(max(support - 1, 1), 1 - TAIL) * np.linalg.norm(influence) * np.array([-1.0, 1.0])
        with np.errstate(over="ignore"):
            if scale == "share":
                value = min(max(value, 0.0), 1.0)  # sums of weights can overshoot by a rounding error
                low, high = _share_interval(value, margin, support)
            elif scale == "positive" and value > 0:
                low, high = value * np.exp(margin / value)
            elif scale == "below_one" and value < 1:
                low, high = 1 - (1 - value) * np.exp(-margin / (1 - value))
            else:
                low, high = value + margin
        return cls(float(value), float(min(low, value)), float(max(high, value)), influence, support)


def _share_interval(value: float, margin: Floats, support: int) -> Floats:
    """At 0 or 1 every influence vanishes, so the interval is Clopper and Pearson's exact one."""
    if np.isclose(value, round(value), rtol=0, atol=1e-12):
        bound = TAIL ** (1 / max(support, 1))
        return np.array([bound, 1.0] if round(value) else [0.0, 1 - bound])
    return np.asarray(expit(logit(value) + margin / (value * (1 - value))))
