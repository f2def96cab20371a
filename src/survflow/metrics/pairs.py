"""Sums over all comparable pairs of subjects, in n log n time and linear memory."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np

from ..arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Pairs:
    """Each subject's share of the weighted pairs. Shape (2, subjects): as the case, then as the control."""

    concordant: Floats  # a pair with equal risks counts one half
    comparable: Floats

    def __add__(self, other: Pairs) -> Pairs:
        return Pairs(self.concordant + other.concordant, self.comparable + other.comparable)


def count_pairs(risk: Floats, stage: Ints, case_weight: Floats, control_weight: Floats) -> Pairs:
    """Case i meets control j if stage[i] < stage[j], with weight case_weight[i] × control_weight[j]."""
    order = np.argsort(risk)
    roles = [
        (order, stage, case_weight, control_weight),
        (order[::-1], stage.max() - stage, control_weight, case_weight),
    ]
    concordant, comparable = np.empty((2, 2, len(risk)))
    for role, (rows, level, own, other) in enumerate(roles):
        later = _later(np.bincount(level, other))
        concordant[role, rows] = _sweep(risk[rows], level[rows], own[rows], other[rows], len(later))
        comparable[role] = own * later[level]
    return Pairs(concordant, comparable)


def total_pairs(risk: Floats, stage: Ints, case: Bools) -> tuple[float, float]:
    """The numbers of concordant and of comparable pairs: `count_pairs` with no weights and no shares."""
    order, later = np.argsort(risk), _later(np.bincount(stage))
    concordant = _sweep(risk[order], stage[order], case[order] * 1.0, np.ones(len(risk)), len(later))
    return float(concordant.sum()), float(later[stage[case]].sum())


def stages(time: Floats, case: Bools, outlasts_ties: Bools) -> Ints:
    """How many distinct case times each subject outlived; `outlasts_ties` ones outlive their own, too."""
    order = np.argsort(time)
    moment = np.empty(len(time), dtype=np.int32)  # each time's rank among the distinct ones
    moment[order] = np.cumsum(np.diff(time[order], prepend=-np.inf) > 0, dtype=np.int32)
    has_case = np.zeros(len(time) + 1, dtype=bool)
    has_case[moment * case] = True
    has_case[0] = False
    return np.asarray(np.cumsum(has_case, dtype=np.int32)[moment - ~outlasts_ties])


def _later(by_stage: Floats | Ints) -> Floats:
    return np.asarray(np.r_[by_stage[:0:-1].cumsum()[::-1], 0.0])


@numba.njit(cache=True)
def _sweep(risk: Floats, stage: Ints, own: Floats, other: Floats, size: int) -> Floats:
    """Walk sorted risks with a Fenwick tree over stages. Asking before and after a tie makes it one half."""
    tree, below = np.zeros(size), np.zeros(len(risk))
    start = 0
    while start < len(risk):
        stop = start + 1
        while stop < len(risk) and risk[stop] == risk[start]:
            stop += 1
        rounds = 1 if stop == start + 1 else 2
        for asked in range(rounds):
            for i in range(start, stop):
                node, total = stage[i] + 1, 0.0
                while node < size and own[i] != 0:
                    total += tree[node]
                    node += node & -node
                below[i] += own[i] * total / rounds
            for i in range(start, stop if asked == 0 else start):
                node = stage[i]
                while node > 0:
                    tree[node] += other[i]
                    node &= node - 1
        start = stop
    return below
