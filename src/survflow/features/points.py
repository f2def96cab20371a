"""Prediction points to train on, and what happened after each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, ranges
from .histories import Histories


@dataclass(frozen=True)
class Spells:
    """One row a subject or a point: at risk over (entry, time], ending in cause `event`, or 0 if censored."""

    entry: Floats
    time: Floats
    event: Ints

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints) -> Spells:
        return Spells(self.entry[rows], self.time[rows], self.event[rows])

    def since(self, start: Floats | float) -> Spells:
        """With the clock restarted."""
        return Spells(np.maximum(self.entry - start, 0), self.time - start, self.event)

    def at_risk(self, time: Floats | float) -> Ints:
        return np.flatnonzero((self.entry <= time) & (time < self.time))


def draw_points(
    histories: Histories,
    subjects: Spells,
    landmarks: Sequence[float],
    *,
    between: float,
    at_visits: float,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """The landmarks, and about so many points a subject between visits and at visits; sorted.

    Half of those between visits lie around the landmarks. A moment's chance never depends on what follows it.
    A fixed number for each subject would over-weight those who leave early.
    """
    count = len(subjects)
    at_risk = [subjects.at_risk(landmark) for landmark in landmarks]
    parts = [(rows, np.full(len(rows), float(at))) for rows, at in zip(at_risk, landmarks, strict=True)]

    owner = np.repeat(np.arange(count), np.diff(histories.first_visit))
    visits = subjects.take(owner).at_risk(histories.time)
    drawn = visits[rng.random(len(visits)) * len(visits) < at_visits * count]
    parts.append((owner[drawn], histories.time[drawn]))

    reach = (max(landmarks) - min(landmarks)) / 2
    near = (min(landmarks) - reach, max(landmarks) + reach)
    everywhere = (0.0, max(histories.time[visits].max(initial=0), *landmarks))
    for start, end in (near, everywhere) if between else ():
        parts.append(_lattice(subjects, start, min(end, everywhere[1]), between / 2, rng))

    subject, time = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    order = np.lexsort((time, subject))
    subject, time = subject[order], time[order]
    distinct = (np.diff(subject, prepend=-1) != 0) | (np.diff(time, prepend=-np.inf) != 0)
    return subject[distinct], time[distinct]


def _lattice(
    subjects: Spells, start: float, end: float, each: float, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Evenly spaced times at risk within a window, shifted at random for each subject."""
    first, last = np.maximum(subjects.entry, start), np.minimum(subjects.time, end)
    spacing = np.maximum(last - first, 0).mean() / each or 1.0
    first = first + spacing * rng.random(len(subjects))
    steps = np.maximum(np.ceil((last - first) / spacing), 0).astype(int)
    subject = np.repeat(np.arange(len(subjects)), steps)
    return subject, first[subject] + spacing * ranges(np.zeros_like(steps), steps)
