"""The one score for tuning, stopping, pruning and blending, which no head or grid can game."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..features.grid import make_edges
from ..features.points import Spells
from ..models.hazards import incidence

BINS = 6
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Scorer:
    """The censored likelihood of predicted curves on one shared grid, for those at risk at the landmarks."""

    point: Ints  # by row
    start: Floats  # from the point to the landmark
    landmark: Floats
    follow_up: Spells  # from the landmark
    times: Floats  # the grid, without 0
    causes: int

    @classmethod
    def at(
        cls,
        landmarks: Sequence[float],
        horizons: Sequence[float],
        subjects: Spells,
        subject: Ints,
        time: Floats,
        anchored: bool,
        in_visits: bool,
        rng: np.random.Generator,
    ) -> Scorer:
        """Each subject at risk at a landmark has a point there; in an anchored problem, one at 0."""
        points = subjects.take(subject)
        rows = [points.at_risk(landmark) for landmark in landmarks]
        if not anchored:
            rows = [at_risk[time[at_risk] == mark] for at_risk, mark in zip(rows, landmarks, strict=True)]
        point, landmark = np.concatenate(rows), np.repeat(np.array(landmarks), [len(part) for part in rows])
        kept = np.sort(rng.permutation(len(point))[:MOST_ROWS])
        point, landmark = point[kept], landmark[kept]
        ahead = points.take(point).since(landmark)
        times = np.array(horizons) if in_visits else make_edges(ahead, BINS, horizons, max(horizons))[1:]
        return cls(point, landmark - time[point], landmark, ahead, times, int(subjects.event.max()))

    def __len__(self) -> int:
        return len(self.point)

    def risks(self, hazard: Floats, edges: Floats, rows: Ints) -> Floats:
        """(rows, causes, times), from one copy's hazard (rows, causes, intervals) at those rows' points."""
        return incidence(hazard[None], edges, self.start[rows], self.times)

    def likelihood(self, risks: Floats) -> Floats:
        """P(what each row went on to show); NaN where it has no risks. A blend's is its members' blend."""
        row, time, event = np.arange(len(self)), self.follow_up.time, self.follow_up.event
        edges, risks = np.r_[0, self.times], np.pad(risks, ((0, 0), (0, 0), (1, 0)))
        interval = np.searchsorted(self.times[:-1], time)
        before, after = risks[row, :, interval], risks[row, :, interval + 1]
        share = np.clip((time - edges[interval]) / np.diff(edges)[interval], 0, 1)
        survived = 1 - (before + share[:, None] * (after - before)).sum(axis=1)
        happened = (after - before)[row, event - 1]
        return np.maximum(np.where((event > 0) & (time <= edges[-1]), happened, survived), 1e-7)

    def score(self, risks: Floats) -> float:
        """The mean negative log-likelihood; lower is better.

        Where only some folds have risks, their gain over the covariate-free curve stands for all.
        """
        gain = np.log(self.likelihood(risks)) - self._covariate_free
        known = gain[~np.isnan(gain)]
        return float(-self._covariate_free.mean() - known.sum() / max(len(known), 1))

    @cached_property
    def _covariate_free(self) -> Floats:
        time, event, edges = self.follow_up.time, self.follow_up.event, np.r_[0, self.times]
        exposure = np.clip((time[:, None] - edges[:-1]) / np.diff(edges), 0, 1).sum(axis=0)
        counts = np.array([np.histogram(time[event == k + 1], edges)[0] for k in range(self.causes)])
        risks = incidence(((counts + 0.5) / (exposure + 0.5))[None, None], edges, np.zeros(1), self.times)
        return np.log(self.likelihood(risks.repeat(len(self), axis=0)))
