"""Survival, hazard and their summaries, from cumulative incidence on a grid."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats


class Curves:
    """`incidence` is (points, causes, times), at rising times above 0."""

    def __init__(self, incidence: Floats, times: Floats) -> None:
        self.incidence, self.times = incidence, times
        self.survival = np.maximum(1 - incidence.sum(axis=1), 0)
        self._steps = np.diff(times, prepend=0)
        self._total = -np.log(np.maximum(self.survival, 1e-15))
        self._rise = np.maximum(np.diff(self._total, prepend=0), 0)

    @property
    def cumulative_hazard(self) -> Floats:
        """By cause: each step's total, shared out as the incidence is."""
        gained = np.maximum(np.diff(self.incidence, prepend=0), 0) + 1e-300
        return np.cumsum(self._rise[:, None] * gained / gained.sum(axis=1, keepdims=True), axis=-1)

    @property
    def median(self) -> Floats:
        """Where survival falls to one half; NaN if it has not by the last time."""
        reached = self._total >= np.log(2)
        point, step = np.arange(len(reached)), reached.argmax(axis=1)
        overshoot = (self._total[point, step] - np.log(2)) / np.maximum(self._rise[point, step], 1e-300)
        return np.where(
            reached[:, -1], self.times[step] - np.clip(overshoot, 0, 1) * self._steps[step], np.nan
        )

    @property
    def restricted_mean(self) -> Floats:
        """The area under survival up to the last time, with a constant hazard within each step."""
        rise = np.maximum(self._rise, 1e-12)
        area: Floats = (np.exp(self._rise - self._total) * -np.expm1(-rise) / rise) @ self._steps
        return area
