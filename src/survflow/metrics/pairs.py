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
    as_case = outranked(order, risk, stage, case_weight, control_weight)
    as_control = outranked(order[::-1].copy(), risk, stage.max() - stage, control_weight, case_weight)
    return Pairs(*(np.stack(roles) for roles in zip(as_case, as_control, strict=True)))


def outranked(order: Ints, risk: Floats, stage: Ints, own: Floats, other: Floats) -> tuple[Floats, Floats]:
    """For each subject, the weight of their pairs with later stages: those earlier in `order`, and all."""
    later = np.r_[np.bincount(stage, other)[:0:-1].cumsum()[::-1], 0.0]
    below = np.empty(len(order))
    below[order] = _sweep(risk[order], stage[order], own[order], other[order], len(later))
    return below, own * later[stage]


def stages(time: Floats, case: Bools, outlasts_ties: Bools) -> Ints:
    """How many distinct case times each subject outlived; `outlasts_ties` ones outlive their own, too."""
    order = np.argsort(time)
    stage = np.empty(len(time), dtype=np.int64)
    stage[order] = _count_case_times(time[order], case[order], outlasts_ties[order])
    return stage


@numba.njit(cache=True)
def _count_case_times(time: Floats, case: Bools, outlasts_ties: Bools) -> Ints:
    stage = np.empty(len(time), dtype=np.int64)
    passed = start = 0
    while start < len(time):
        stop, has_case = start, False
        while stop < len(time) and time[stop] == time[start]:
            has_case |= case[stop]
            stop += 1
        for i in range(start, stop):
            stage[i] = passed + (has_case & outlasts_ties[i])
        passed += has_case
        start = stop
    return stage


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
