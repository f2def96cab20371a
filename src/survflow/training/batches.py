"""Minibatches of prediction points."""

from __future__ import annotations

import numpy as np

from ..arrays import Ints, ranges
from ..features.design import Inputs
from ..models.network import MOST_CELLS


def point_batches(points: Ints, size: int, rng: np.random.Generator) -> list[Ints]:
    return np.array_split(rng.permutation(points), -(-len(points) // size))


def subject_batches(
    inputs: Inputs, points: Ints, size: int, rng: np.random.Generator, *, bucketed: bool
) -> list[Ints]:
    """All the points of `size` subjects at a time, so that one pass over a history serves them all.

    Bucketing by length saves padding. But length tells of survival, so a loss that compares the subjects of
    a batch with each other must not have it.
    """
    subjects, first, counts = np.unique(inputs.subject[points], return_index=True, return_counts=True)
    last = inputs.histories.last_visit(subjects, inputs.time[points[first + counts - 1]])
    lengths = last - inputs.histories.first_visit[subjects] + 1
    noise = rng.random(len(subjects))
    order = np.argsort(-lengths * (1 + 0.2 * noise) if bucketed else noise)
    batches, start = [], 0
    while start < len(order):
        fits = int(np.clip(MOST_CELLS // lengths[order[start]], 1, size)) if bucketed else size
        chosen = order[start : start + fits]
        batches.append(points[ranges(first[chosen], counts[chosen])])
        start += fits
    return [batches[index] for index in rng.permutation(len(batches))]
