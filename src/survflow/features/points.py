"""Prediction points to train on, and what happened after each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .histories import Histories, ranges


@dataclass(frozen=True)
class FollowUp:
    """One row a subject or a point: at risk over (entry, time], ending in cause `event`, or 0 if censored."""

    entry: Floats
    time: Floats
    event: Ints

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints) -> FollowUp:
        return FollowUp(self.entry[rows], self.time[rows], self.event[rows])

    def since(self, start: Floats | float) -> FollowUp:
        """With the clock restarted."""
        return FollowUp(np.maximum(self.entry - start, 0), self.time - start, self.event)

    def at_risk(self, time: Floats | float) -> Ints:
        return np.flatnonzero((self.entry <= time) & (time < self.time))


def draw_points(
    histories: Histories,
    subjects: FollowUp,
    landmarks: Sequence[float],
    *,
    between: float,
    at_visits: float,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """The landmarks, and about so many points a subject between visits and at visits; sorted.

    Every moment at risk has the same chance of being drawn, whatever follows it. A fixed number for each
    subject would over-weight those who leave early.
    """
    count = len(subjects)
    at_risk = [subjects.at_risk(landmark) for landmark in landmarks]
    parts = [(rows, np.full(len(rows), float(at))) for rows, at in zip(at_risk, landmarks, strict=True)]

    owner = np.repeat(np.arange(count), np.diff(histories.first_visit))
    visits = subjects.take(owner).at_risk(histories.time)
    drawn = visits[rng.random(len(visits)) * len(visits) < at_visits * count]
    parts.append((owner[drawn], histories.time[drawn]))

    end = np.minimum(subjects.time, max(histories.time[visits].max(initial=0), *landmarks))
    length = np.maximum(end - subjects.entry, 0)
    if between and length.any():
        spacing = length.mean() / between
        first = subjects.entry + spacing * rng.random(count)
        steps = np.maximum(np.ceil((end - first) / spacing), 0).astype(int)
        subject = np.repeat(np.arange(count), steps)
        parts.append((subject, first[subject] + spacing * ranges(np.zeros_like(steps), steps)))

    subject, time = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    order = np.lexsort((time, subject))
    subject, time = subject[order], time[order]
    distinct = (np.diff(subject, prepend=-1) != 0) | (np.diff(time, prepend=-np.inf) != 0)
    return subject[distinct], time[distinct]
