"""Boosted trees as flat arrays, so that predicting needs no tree library."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from ..arrays import Floats, Ints


class Forest(NamedTuple):
    """Trees over the summaries and one more column, the stretch of the horizon. A leaf's column is -1."""

    root: Ints  # (trees,)
    output: Ints  # (trees,) which score each adds to
    column: Ints  # (nodes,)
    number: Floats  # (nodes,) a split's threshold, or a leaf's value
    left: Ints  # (nodes,) the right child follows it
    stretch: Ints  # (intervals,)

    def scores(self, summaries: Floats, outputs: int) -> Floats:
        """(outputs, points, intervals)."""
        table = np.ascontiguousarray(summaries)
        by_stretch: Floats = _walk(*self[:5], table, outputs, int(self.stretch.max()) + 1)
        return by_stretch[..., self.stretch]


@njit(cache=True)
def _walk(
    root: Ints,
    output: Ints,
    column: Ints,
    number: Floats,
    left: Ints,
    table: Floats,
    outputs: int,
    stretches: int,
) -> Floats:
    points, width = table.shape
    scores = np.zeros((outputs, points, stretches), np.float32)
    for block in range(0, points, 64):  # a block's rows stay in the cache while every tree visits them
        for tree in range(len(root)):
            for point in range(block, min(block + 64, points)):
                node, asked = root[tree], True
                for stretch in range(stretches):
                    if asked:  # otherwise the last leaf holds for every stretch
                        node, asked = root[tree], False
                        while column[node] >= 0:
                            if column[node] == width:
                                node, asked = left[node] + (stretch > number[node]), True
                            else:
                                node = left[node] + (table[point, column[node]] > number[node])
                    scores[output[tree], point, stretch] += number[node]
    return scores
