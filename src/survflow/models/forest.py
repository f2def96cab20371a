"""Boosted trees as flat arrays, so that predicting needs no tree library."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from ..arrays import Floats, Ints

BLOCK = 544  # points at a time; at a power of two, the rows would fight over the cache


class Forest(NamedTuple):
    """Trees over the summaries and one more column, the stretch of the horizon. A leaf's column is -1."""

    first_node: Ints  # (trees + 1,) a tree's nodes lie together, parents before children
    output: Ints  # (trees,) which score each adds to
    column: Ints  # (nodes,)
    number: Floats  # (nodes,) a split's threshold, or a leaf's value
    left: Ints  # (nodes,) counted from the tree's first node; the right child follows it
    stretch: Ints  # (intervals,)

    def keeping(self, outputs: Ints) -> Forest:
        """The trees of these outputs, which are in rising order, numbered anew."""
        sizes, trees = np.diff(self.first_node), np.isin(self.output, outputs)
        nodes = np.repeat(trees, sizes)
        first_node, output = np.r_[0, np.cumsum(sizes[trees])], np.searchsorted(outputs, self.output[trees])
        parts = self.column[nodes], self.number[nodes], self.left[nodes]
        return Forest(first_node.astype(np.int32), output.astype(np.int32), *parts, self.stretch)

    def scores(self, summaries: Floats, outputs: int) -> Floats:
        """(outputs, points, intervals)."""
        scores = np.empty((outputs, len(summaries), len(self.stretch)), np.float32)
        _score(*self, summaries, scores)
        return scores


@njit(cache=True, nogil=True)
def _score(
    first_node: Ints,
    output: Ints,
    column: Ints,
    number: Floats,
    left: Ints,
    stretch: Ints,
    summaries: Floats,
    scores: Floats,
) -> None:
    last, stretches, largest = summaries.shape[1], stretch.max() + 1, 1
    for tree in range(len(output)):
        largest = max(largest, first_node[tree + 1] - first_node[tree])
    block = min(BLOCK, len(summaries))
    table, value = np.empty((last + 1, block), np.float32), np.zeros((largest, block), np.float32)
    for start in range(0, len(summaries), BLOCK):
        points = min(BLOCK, len(summaries) - start)
        for point in range(points):
            for asked in range(last):
                table[asked, point] = summaries[start + point, asked]
        # One sum for each stretch, and a last one for the trees that do not ask which it is.
        total = np.zeros((len(scores), stretches + 1, block), np.float32)
        for tree in range(len(output)):
            root, end, into, varies = first_node[tree], first_node[tree + 1], output[tree], False
            for node in range(root, end):
                varies |= column[node] == last
            for part in range(stretches) if varies else range(stretches, stretches + 1):
                for point in range(points * varies):
                    table[last, point] = part
                _answer(column, number, left, root, end, table, points, value)
                for point in range(points):
                    total[into, part, point] += value[0, point]
        for into in range(len(scores)):
            for point in range(points):
                for j in range(len(stretch)):
                    scores[into, start + point, j] = total[into, stretch[j], point] + total[into, -1, point]


@njit(cache=True)
def _answer(
    column: Ints, number: Floats, left: Ints, root: int, end: int, table: Floats, points: int, value: Floats
) -> None:
    """Every split is worked out for every point, children first: without branches, the loops vectorise."""
    for point in range(points * (column[root] < 0)):
        value[0, point] = number[root]
    for node in range(end - 1, root - 1, -1):
        if column[node] < 0:
            continue
        asked, cut, child, own = column[node], number[node], left[node], node - root
        low, high = number[root + child], number[root + child + 1]
        low_is_leaf, high_is_leaf = column[root + child] < 0, column[root + child + 1] < 0
        for point in range(points):
            below = low if low_is_leaf else value[child, point]
            above = high if high_is_leaf else value[child + 1, point]
            value[own, point] = above if table[asked, point] > cut else below
