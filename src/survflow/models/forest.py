"""Boosted trees as flat arrays, so that predicting needs no tree library."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from ..arrays import Floats, Ints

BLOCK = 256  # points at a time, which stay in the cache


class Forest(NamedTuple):
    """Trees over the summaries and one more column, the stretch of the horizon. A leaf's column is -1."""

    first_node: Ints  # (trees + 1,) a tree's nodes lie together, parents before children
    output: Ints  # (trees,) which score each adds to
    column: Ints  # (nodes,)
    number: Floats  # (nodes,) a split's threshold, or a leaf's value
    left: Ints  # (nodes,) counted from the tree's first node; the right child follows it
    stretch: Ints  # (intervals,)

    def scores(self, summaries: Floats, outputs: int) -> Floats:
        """(outputs, points, intervals)."""
        largest = int(np.diff(self.first_node).max(initial=1))
        scores = np.empty((outputs, self.stretch.max() + 1, len(summaries)), np.float32)
        for start in range(0, len(summaries), BLOCK):
            block = summaries[start : start + BLOCK]
            table = np.zeros((block.shape[1] + 1, len(block)), np.float32)
            table[:-1] = block.T
            total = np.zeros((*scores.shape[:2], len(block)), np.float32)
            _add_trees(*self[:5], table, np.empty((largest, len(block)), np.float32), total)
            scores[..., start : start + BLOCK] = total
        return scores.swapaxes(1, 2)[..., self.stretch]


@njit(cache=True)
def _add_trees(
    first_node: Ints,
    output: Ints,
    column: Ints,
    number: Floats,
    left: Ints,
    table: Floats,
    value: Floats,
    total: Floats,
) -> None:
    """Every node is worked out for every point, leaves first: without branches, the loops vectorise."""
    last, points = len(table) - 1, table.shape[1]
    for tree in range(len(output)):
        root, varies, into = first_node[tree], True, output[tree]
        for stretch in range(total.shape[1]):
            if varies:  # otherwise the first stretch's answer holds for all
                varies = False
                for node in range(first_node[tree + 1] - root - 1, -1, -1):
                    asked, cut, child = column[root + node], number[root + node], left[root + node]
                    if asked < 0:
                        for point in range(points):
                            value[node, point] = cut
                        continue
                    if asked == last:
                        varies = True
                        for point in range(points):
                            table[last, point] = stretch
                    for point in range(points):
                        low, high = value[child, point], value[child + 1, point]
                        value[node, point] = high if table[asked, point] > cut else low
            for point in range(points):
                total[into, stretch, point] += value[0, point]
