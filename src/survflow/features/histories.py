"""Records packed as flat arrays with offsets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numba import njit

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
    subject: Ints = subjects.get_indexer(pd.Index(records["subject_id"])).astype(np.int32)
    time = np.fmax(records["time"].to_numpy(float), -np.inf)
    code, value = vocabulary.index(records["code"]), records["numeric_value"].to_numpy(float)
    if (subject < 0).any():
        rows = np.flatnonzero(subject >= 0)
        subject, time, code, value = subject[rows], time[rows], code[rows], value[rows]
    order = _by_subject_and_time(subject, time)
    subject, time, code, value = subject[order], time[order], code[order], value[order]
    first_row = np.searchsorted(subject, np.arange(len(subjects) + 1, dtype=np.int32))
    return Histories(*_group(first_row, time, code, vocabulary.scale(code, value), len(vocabulary) + 1))


@njit(cache=True, error_model="numpy")
def _group(
    first_row: Ints, time: Floats, code: Ints, value: Floats, codes: int
) -> tuple[Ints, Floats, Ints, Ints, Floats]:
    """Cut sorted records into visits, each sorted by code. `code` and `value` are overwritten."""
    first_visit = np.empty(len(first_row), np.int64)
    visit_time, first_record = (
        np.empty(len(time) + len(first_row)),
        np.empty(len(time) + len(first_row), np.int64),
    )
    total, known, latest = np.zeros(codes), np.zeros(codes), np.full(codes, -1)
    visit = size = 0
    for subject in range(len(first_row) - 1):
        first_visit[subject], row, now = visit, first_row[subject], -np.inf
        while True:
            start = size
            while row < first_row[subject + 1] and time[row] == now:
                c, x = code[row], value[row]
                if latest[c] != visit:
                    latest[c], total[c], known[c], place = visit, 0, 0, size
                    while place > start and code[place - 1] > c:
                        code[place] = code[place - 1]
                        place -= 1
                    code[place] = c
                    size += 1
                if not np.isnan(x):
                    total[c] += x
                    known[c] += 1
                row += 1
            for record in range(start, size):
                value[record] = total[code[record]] / known[code[record]]
            visit_time[visit], first_record[visit] = now, start
            visit += 1
            if row == first_row[subject + 1]:
                break
            now = time[row]
    first_visit[-1], first_record[visit] = visit, size
    return first_visit, visit_time[:visit].copy(), first_record[: visit + 1].copy(), code[:size], value[:size]


def records_so_far(records: pd.DataFrame, points: pd.DataFrame) -> tuple[Ints, Floats]:
    """At each point, how many records the subject has, and how old the latest is (NaN if none has a time)."""
    subject, subjects = pd.factorize(points["subject_id"])
    owner = subjects.get_indexer(pd.Index(records["subject_id"]))
    time = np.fmax(records["time"].to_numpy(float), -np.inf)
    order, now = _by_subject_and_time(owner, time), points["time"].to_numpy(float)
    first, end = (np.searchsorted(owner[order], subject, side) for side in ("left", "right"))
    time = np.r_[-np.inf, time[order]]
    last = _last_until(time, first, end + 1, now)
    return last - first, np.where((last > first) & np.isfinite(time[last]), now - time[last], np.nan)


def _by_subject_and_time(subject: Ints, time: Floats) -> Ints | slice:
    """The order of the rows; as they are, where the reader has already sorted them."""
    falls = (subject[1:] < subject[:-1]) | ((subject[1:] == subject[:-1]) & (time[1:] < time[:-1]))
    return np.lexsort((time, subject)) if falls.any() else slice(None)


def _last_until(times: Floats, low: Ints, high: Ints, moment: Floats) -> Ints:
    """By bisection, the last index in each (low, high) whose time is not after the moment; else `low`."""
    while (high - low > 1).any():
        middle = (low + high) // 2
        past = (times[middle] <= moment) | (middle == low)
        low, high = np.where(past, middle, low), np.where(past, high, middle)
    return low
