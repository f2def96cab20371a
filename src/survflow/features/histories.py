"""Records packed as flat arrays with offsets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from .vocabulary import Vocabulary


@dataclass(frozen=True)
class Histories:
    """Subjects own visits and visits own records.

    A subject's first visit holds the static facts. It is always there, even if empty, and its time is -inf.
    """

    first_visit: Ints  # (subjects + 1,)
    time: Floats  # (visits,)
    first_record: Ints  # (visits + 1,)
    code: Ints  # (records,)
    value: Floats  # (records,) scaled; NaN for none

    def last_visit(self, subject: Ints, time: Floats) -> Ints:
        """The index of each point's latest visit up to and including its time."""
        return _last_until(self.time, self.first_visit[subject], self.first_visit[subject + 1], time)


def pack(records: pd.DataFrame, subjects: pd.Index, vocabulary: Vocabulary) -> Histories:
    """These subjects' records in one canonical order. A code repeated in a visit counts once, at its mean."""
    subject = subjects.get_indexer(pd.Index(records["subject_id"])).astype(np.int32)
    time = np.nan_to_num(records["time"].to_numpy(float), nan=-np.inf)
    code = vocabulary.index(records["code"])
    value = vocabulary.scale(code, records["numeric_value"].to_numpy(float))
    if (subject < 0).any():
        subject, time, code, value = (array[subject >= 0] for array in (subject, time, code, value))
    if ((subject[1:] < subject[:-1]) | ((subject[1:] == subject[:-1]) & (time[1:] < time[:-1]))).any():
        order = np.lexsort((time, subject))
        subject, time, code, value = (array[order] for array in (subject, time, code, value))

    opens = np.isfinite(time)
    opens[1:] &= (subject[1:] != subject[:-1]) | (time[1:] != time[:-1])
    visit = np.cumsum(opens) + subject
    first_visit = np.r_[0, np.cumsum(np.bincount(subject[opens], minlength=len(subjects)) + 1)]
    visit_time = np.full(first_visit[-1], -np.inf)
    visit_time[visit[opens]] = time[opens]

    key = visit * (len(vocabulary) + 1) + code
    order = np.argsort(key, kind="stable")
    key, code, value = key[order], code[order], value[order]
    first = np.diff(key, prepend=-1) != 0
    if not first.all():
        starts, known = np.flatnonzero(first), np.isfinite(value)
        total = np.add.reduceat(np.where(known, value, 0), starts, dtype=float)
        with np.errstate(invalid="ignore"):
            value = (total / np.add.reduceat(known, starts, dtype=float)).astype(np.float32)
        visit, code = visit[first], code[first]
    first_record = np.r_[0, np.cumsum(np.bincount(visit, minlength=len(visit_time)))]
    return Histories(first_visit, visit_time, first_record, code, value)


def records_so_far(records: pd.DataFrame, points: pd.DataFrame) -> tuple[Ints, Floats]:
    """At each point, how many records the subject has, and how old the latest is (NaN if none has a time)."""
    subject, subjects = pd.factorize(points["subject_id"])
    owner = subjects.get_indexer(pd.Index(records["subject_id"]))
    time = np.nan_to_num(records["time"].to_numpy(float), nan=-np.inf)
    order, now = np.lexsort((time, owner)), points["time"].to_numpy(float)
    first, end = (np.searchsorted(owner[order], subject, side) for side in ("left", "right"))
    time = np.r_[-np.inf, time[order]]
    last = _last_until(time, first, end + 1, now)
    return last - first, np.where((last > first) & np.isfinite(time[last]), now - time[last], np.nan)


def _last_until(times: Floats, low: Ints, high: Ints, moment: Floats) -> Ints:
    """By bisection, the last index in each (low, high) whose time is not after the moment; else `low`."""
    while (high - low > 1).any():
        middle = (low + high) // 2
        past = (times[middle] <= moment) | (middle == low)
        low, high = np.where(past, middle, low), np.where(past, high, middle)
    return low


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The runs `start, start + 1, ...` of the given lengths, end to end."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(lengths.sum())
