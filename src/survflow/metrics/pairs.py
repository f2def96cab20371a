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
    order, ones = np.argsort(risk), np.ones(len(risk), dtype=np.int32)  # a tree of counts is half the size
    concordant = _sweep(risk.take(order), stage.take(order), case.take(order), ones, int(stage.max()) + 1)
    counts = np.bincount(2 * stage + case, minlength=2 * int(stage.max()) + 2)  # by stage: others, then cases
    # Not a dot product: BLAS would wake threads that spin for longer than all of this takes.
    return float(concordant.sum()), float(np.sum(counts[1::2] * _later(counts[::2] + counts[1::2])))


def stages(time: Floats, case: Bools, outlasts_ties: Bools) -> Ints:
    """How many distinct case times each subject outlived; `outlasts_ties` ones outlive their own, too."""
    order = np.argsort(time)
    stage = np.empty(len(time), dtype=np.int32)
    _count_case_times(order, time.take(order), case.take(order), outlasts_ties.take(order), stage)
    return stage


def _later(by_stage: Floats | Ints) -> Floats:
    return np.asarray(np.r_[by_stage[:0:-1].cumsum()[::-1], 0.0])


@numba.njit(cache=True)
def _count_case_times(order: Ints, time: Floats, case: Bools, outlasts_ties: Bools, stage: Ints) -> None:
    """Walk sorted times, and write each subject's stage at their own place."""
    passed = start = 0
    while start < len(time):
        stop, has_case = start + 1, case[start]
        while stop < len(time) and time[stop] == time[start]:
            has_case |= case[stop]
            stop += 1
        for i in range(start, stop):
            stage[order[i]] = passed + (has_case & outlasts_ties[i])
        passed += has_case
        start = stop


@numba.njit(cache=True)
def _sweep(risk: Floats, stage: Ints, own: Floats | Bools, other: Floats | Ints, size: int) -> Floats:
    """Walk sorted risks with a Fenwick tree over stages. Asking before and after a tie makes it one half."""
    tree, below = np.zeros(size, other.dtype), np.zeros(len(risk))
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
