"""Who was followed for how long, and each one's chance of not having been censored."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Bools, Floats, Ints
from ..errors import SurvflowError

CROWD_STAYING = 0.95


def checked_outcomes(time: ArrayLike, event: ArrayLike) -> tuple[Floats, Ints]:
    """Times as floats and events as whole numbers, or a refusal."""
    times, events = checked_numbers(time, "time"), checked_numbers(event, "event")
    if len(times) != len(events):
        raise SurvflowError(
            f"`time` has {len(times)} values and `event` {len(events)}; give one for each subject."
        )
    if negative := np.count_nonzero(times < 0):
        raise SurvflowError(f"`time` has {negative} negative values; count it from the prediction time.")
    causes = events.astype(np.int64)
    if wrong := np.count_nonzero((causes != events) | (causes < 0)):
        raise SurvflowError(f"`event` has {wrong} values that are neither 0 (censored) nor a cause 1, 2, ...")
    return times, causes


def checked_numbers(values: ArrayLike, name: str) -> Floats:
    """One finite number for each subject, or a refusal."""
    try:
        if np.asarray(values).dtype.kind == "M":  # dates would pass for numbers, and rank by the calendar
            raise TypeError
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise SurvflowError(f"`{name}` must hold numbers only.") from None
    if numbers.shape[1:] == (1,):  # as a network gives them
        numbers = numbers[:, 0]
    if numbers.ndim != 1:
        raise SurvflowError(f"`{name}` has shape {numbers.shape}; give one value for each subject.")
    if missing := np.count_nonzero(~np.isfinite(numbers)):
        raise SurvflowError(f"`{name}` has {missing} missing or infinite values; fill or drop them first.")
    return numbers


class FollowUp:
    """Outcomes counted from a prediction time, with the censoring distribution G fitted to them.

    G is Kaplan-Meier's unless `ratios` (subjects, periods) is given. Then each subject's censoring hazard
    in period k, which ends at `edges[k]`, is a shared baseline times `ratios[:, k]`. The last period has
    no end, so there is one edge fewer than periods.

    At a tie, events come before censorings: a subject with an event at t was not exposed to censoring at t.
    """

    def __init__(
        self, time: ArrayLike, event: ArrayLike, *, ratios: Floats | None = None, edges: ArrayLike = ()
    ) -> None:
        self.time, self.event = checked_outcomes(time, event)
        self.depends_on_history = ratios is not None
        self._ratios = np.ones((len(self), 1)) if ratios is None else ratios
        self._edges = np.asarray(edges, dtype=np.float64)

        # All that follows is indexed by the distinct censoring times.
        self._censored = self.event == 0
        self._times, self._counts = np.unique(self.time[self._censored], return_counts=True)
        self._exposures = np.searchsorted(self._times, self.time) + self._censored  # how many each one met
        self._bounds = np.r_[0, np.searchsorted(self._times, self._edges, side="right"), len(self._times)]
        self._period = np.searchsorted(self._edges, self._times)
        self._last_period = np.searchsorted(self._bounds[1:-1], self._exposures)
        self._last_ratio = self._ratios[np.arange(len(self)), self._last_period]
        self._whole_ratios = self._ratios * (np.arange(self._ratios.shape[1]) < self._last_period[:, None])

        exposed = len(self) - np.bincount(self._exposures, minlength=len(self._times) + 1).cumsum()[:-1]
        self._at_risk = self._sum_over_exposed(np.ones(len(self)))
        # G falls to 0 only at the last time of all, which no estimable horizon reaches.
        self._staying = np.where(self._counts < exposed, 1 - self._counts / exposed, 1.0)
        self._jumps = -np.log(self._staying) * exposed / self._at_risk  # with no ratios, Kaplan-Meier's

    def __len__(self) -> int:
        return len(self.time)

    def subset(self, keep: Bools) -> FollowUp:
        """These subjects alone, with the baseline fitted to them afresh."""
        ratios = self._ratios[keep] if self.depends_on_history else None
        return FollowUp(self.time[keep], self.event[keep], ratios=ratios, edges=self._edges)

    def hazard_met(self, horizon: float) -> Floats:
        """-log G for each subject, up to their exit or the horizon: G(T-) for one with an event at T."""
        return self._sum_over_exposure(self._jumps * (self._times <= horizon))

    def chance_followed(self, horizon: float) -> Floats:
        """G(horizon) for each subject, whatever became of them."""
        within = self._times <= horizon
        # Where many leave at once, as when one site closes, a chance can be 0, which no hazard gives.
        crowded = within & (self._counts > 1) & (self._staying < CROWD_STAYING)
        total = np.r_[0, np.cumsum(self._jumps * (within & ~crowded))]
        chance = np.exp(-self._ratios @ np.diff(total[self._bounds]))
        for k in np.flatnonzero(crowded):
            chance *= np.maximum(1 - self._ratios[:, self._period[k]] * self._counts[k] / self._at_risk[k], 0)
        return np.asarray(chance)

    def weights_influence(self, sensitivity: Floats, horizon: float) -> Floats:
        """Each subject's influence on a figure by way of G, whose estimate they are part of.

        sensitivity: (subjects,), the figure's derivative in each `hazard_met`. The result is the integral
        of that against each censoring martingale. Without it intervals are too wide. Ratios count as known.
        """
        leverage = self._sum_over_exposed(sensitivity) / (self._at_risk * self._staying)
        leverage *= self._times <= horizon
        at_exit = np.r_[0, leverage][self._exposures] * self._censored
        return np.asarray(at_exit - self._sum_over_exposure(leverage * self._counts / self._at_risk))

    def _sum_over_exposure(self, by_time: Floats) -> Floats:
        """For each subject: the sum of value × ratio over the censoring times that they met."""
        total = np.r_[0, np.cumsum(by_time)]
        last = total[self._exposures] - total[self._bounds][self._last_period]
        return np.asarray(self._whole_ratios @ np.diff(total[self._bounds]) + self._last_ratio * last)

    def _sum_over_exposed(self, by_subject: Floats) -> Floats:
        """For each censoring time: the sum of value × ratio over the subjects who met it."""
        leaving = np.bincount(self._exposures, by_subject * self._last_ratio, len(self._times) + 1)
        left = leaving.cumsum()
        still_to_leave = left[self._bounds[1:]][self._period] - left[:-1]
        return np.asarray((by_subject @ self._whole_ratios)[self._period] + still_to_leave)
