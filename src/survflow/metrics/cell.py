"""One question put to the subjects at risk: does this cause occur within this horizon?"""

from __future__ import annotations

import numpy as np

from ..arrays import Bools, Floats
from .estimate import Estimate, NotEstimableError, Scale
from .follow_up import FollowUp


class Cell:
    """Cases had the cause by the horizon, inclusive. Controls were followed past it, or had another cause.

    Each is weighted by 1 / G, so that together they stand for those censored too, whose weight is 0.
    This assumes that censoring is independent of the outcome, given what G depends on.
    """

    def __init__(self, follow_up: FollowUp, horizon: float, cause: int = 1) -> None:
        if not len(follow_up):
            raise NotEstimableError("nobody is at risk at this landmark")
        if not (follow_up.time > horizon).any():
            raise NotEstimableError("the horizon is at or past the end of follow-up")
        self.follow_up, self.horizon, self.cause = follow_up, horizon, cause
        self.ended: Bools = (follow_up.time <= horizon) & (follow_up.event > 0)
        self.case: Bools = self.ended & (follow_up.event == cause)
        known = self.ended | (follow_up.time > horizon)
        self.weight: Floats = np.where(known, np.exp(follow_up.hazard_met(horizon)), 0.0)
        self.cases = int(self.case.sum())
        self.support = min(self.cases, int(known.sum()) - self.cases)

    def __len__(self) -> int:
        return len(self.case)

    def subset(self, keep: Bools) -> Cell:
        """The same question for these subjects alone."""
        return Cell(self.follow_up.subset(keep), self.horizon, self.cause)

    def require_cases(self) -> None:
        if not self.cases:
            raise NotEstimableError("no event of this cause falls within the horizon")

    def mean(self, values: Floats | Bools, scale: Scale = "real", support: int | None = None) -> Estimate:
        """The weighted mean of values that are known for cases and controls."""
        share = self.weight / self.weight.sum()
        value = float(share @ values)
        return self.estimate(value, share * (values - value), scale, support=support)

    def estimate(
        self,
        value: float,
        influence: Floats,
        scale: Scale = "real",
        *,
        sensitivity: Floats | None = None,
        support: int | None = None,
    ) -> Estimate:
        """Complete an influence that was found with the weights held fixed.

        sensitivity: the derivative in each log weight. It is the influence itself, unless a subject's
        weight enters other than once wherever the subject does.
        """
        sensitivity = influence if sensitivity is None else sensitivity
        whole = influence + self.follow_up.weights_influence(sensitivity, self.horizon)
        return Estimate.from_influence(value, whole, support=support or self.support, scale=scale)
