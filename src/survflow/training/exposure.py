"""A problem's follow-up as counts and exposures, for the members fitted by Poisson regression."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from ..arrays import Floats, Ints
from ..losses.intervals import correct_coarseness, interval_targets, mean_position, pooled_rate
from .problem import Problem


@dataclass(frozen=True)
class Exposure:
    """The interval likelihood, in Poisson form: an event is exposed for about half of its interval."""

    edges: Floats
    exposure: Floats  # (points, intervals)
    interval: Ints  # (points,) of the event
    event: Ints  # (points,) 0 if none within the grid
    asked: Floats  # (intervals,) 1 up to the last horizon, 0 after

    @classmethod
    def of(cls, problem: Problem, bins: int) -> Exposure:
        edges, ahead = problem.edges(bins), problem.follow_up
        time, entry = (torch.tensor(array) for array in (ahead.time, ahead.entry))
        laid = interval_targets(time, torch.tensor(ahead.event > 0).long(), torch.tensor(edges), entry=entry)
        _, trials, observed = correct_coarseness(laid)
        hit = observed[:, 0].numpy()
        rate = pooled_rate(observed, trials)
        exposure = np.where(hit, mean_position(rate).numpy(), trials.numpy()).astype(np.float32)
        asked = (edges[1:] <= problem.marks[-1]).astype(np.float32)
        return cls(edges, exposure, hit.argmax(axis=1), ahead.event * hit.any(axis=1), asked)

    def counts(self, cause: int, rows: Ints) -> Floats:
        """(rows, intervals): 1 where the cause struck."""
        counts = np.zeros((len(rows), len(self.asked)), np.float32)
        counts[np.arange(len(rows)), self.interval[rows]] = self.event[rows] == cause
        return counts
