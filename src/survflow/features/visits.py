"""Batches of visit sequences for the sequence encoders, cut from the packed histories."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..arrays import Floats, ranges
from .design import Inputs

GAP_FEATURES = 4


class Visits(NamedTuple):
    """Visits lie flat; `slot` places each in a (subjects, steps) rectangle whose padding comes last."""

    code: Tensor  # (records,)
    weight: Tensor  # (records,) 1 / sqrt(records in its visit)
    value: Tensor  # (records,) times the weight; 0 for none
    first_record: Tensor  # (visits,)
    gap: Tensor  # (visits, GAP_FEATURES) since the visit before
    slot: Tensor  # (visits,)
    shape: tuple[int, int]
    point_slot: Tensor  # (points,) of the latest visit
    point_gap: Tensor  # (points, GAP_FEATURES + 1) since that visit, and the prediction time


def gather_visits(inputs: Inputs, device: torch.device) -> Visits:
    """Each subject's visits as far as its latest point."""
    histories = inputs.histories
    subjects, row = np.unique(inputs.subject, return_inverse=True)
    last = histories.last_visit(inputs.subject, inputs.time)
    step = last - histories.first_visit[inputs.subject]
    lengths = np.zeros(len(subjects), np.int64)
    np.maximum.at(lengths, row, step + 1)
    steps = int(lengths.max())

    visit = ranges(histories.first_visit[subjects], lengths)
    sizes = histories.first_record[visit + 1] - histories.first_record[visit]
    record = ranges(histories.first_record[visit], sizes)
    weight = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
    time = histories.time[visit]
    with np.errstate(invalid="ignore"):
        gap = np.where(np.isfinite(time), np.diff(time, prepend=-np.inf), np.inf)
    point_gap = _describe_gap((inputs.time - histories.time[last]) / inputs.span)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    return Visits(
        code=tensor(histories.code[record].astype(np.int64)),
        weight=tensor(weight),
        value=tensor(np.nan_to_num(histories.value[record]) * weight),
        first_record=tensor(np.cumsum(sizes) - sizes),
        gap=tensor(_describe_gap(gap / inputs.span)),
        slot=tensor(ranges(np.arange(len(subjects)) * steps, lengths)),
        shape=(len(subjects), steps),
        point_slot=tensor(row * steps + step),
        point_gap=tensor(np.column_stack([point_gap, inputs.summaries[:, -1]])),
    )


def _describe_gap(gap: Floats) -> Floats:
    """Nearness at several scales: 1 at once, 0 where there was no visit before."""
    return np.asarray(1 / (1 + gap[:, None] * np.array([64, 16, 4, 1])), np.float32)
