"""Records as flat arrays, the form in which all rules work on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints, ranges
from .limits import LIMITS, check_size

_COLUMNS = ("subject", "time", "code", "value")
_BLOCK = 1 << 15


@dataclass(frozen=True)
class Records:
    subject: Ints  # positions among the subjects' ids
    time: Floats  # NaN for a static fact
    code: Ints  # positions in `codes`
    value: Floats
    codes: list[str]

    def __len__(self) -> int:
        return len(self.subject)

    @staticmethod
    def join(parts: Sequence[Records]) -> Records:
        """The parts end to end, under one sorted list of codes."""
        codes = sorted({code for part in parts for code in part.codes})
        position = {code: i for i, code in enumerate(codes)}
        renumbered = [
            np.array([position[code] for code in part.codes], np.int32)[part.code] for part in parts
        ]
        check_size("codes", len(codes))
        check_size("records", sum(map(len, parts)))
        return Records(
            _end_to_end([part.subject for part in parts], np.int32),
            _end_to_end([part.time for part in parts], float),
            _end_to_end(renumbered, np.int32),
            _end_to_end([part.value for part in parts], float),
            codes,
        )

    def take(self, rows: Ints | Bools | slice) -> Records:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        return Records(self.subject[rows], self.time[rows], self.code[rows], self.value[rows], self.codes)

    def counts(self, subjects: int) -> Ints:
        """How many records each subject has, once the records are in order."""
        return np.diff(np.searchsorted(self.subject, np.arange(subjects + 1, dtype=self.subject.dtype)))

    def earliest(self, subjects: int) -> Floats:
        """Each subject's first time, or NaN."""
        first = np.full(subjects, np.nan)
        np.fmin.at(first, self.subject, self.time)
        return first

    def latest(self, subjects: int) -> Floats:
        return -replace(self, time=-self.time).earliest(subjects)

    def in_order(self, wanted_codes: Bools | None = None) -> Records:
        """The records of the wanted codes by subject, time (static facts first), code and value.

        Exact repeats count once, and the result does not depend on the order in which the rows came.
        """
        result = replace(self, **{name: np.empty_like(getattr(self, name)) for name in _COLUMNS})
        filled = 0
        for rows in self._blocks():
            block = self.take(rows if wanted_codes is None else rows[wanted_codes[self.code[rows]]])
            order = block._order()
            for name in _COLUMNS:
                getattr(result, name)[filled : filled + len(order)] = getattr(block, name)[order]
            filled += len(order)
        return result.take(slice(filled))

    def _blocks(self) -> Iterator[Ints]:
        """The rows by subject, in blocks of whole subjects that are small enough to sort within the cache."""
        if not len(self):
            return
        starts = np.flatnonzero(np.append(True, self.subject[1:] != self.subject[:-1]))  # of each run
        order = np.argsort(self.subject[starts], kind="stable")
        starts, lengths = starts[order], np.diff(starts, append=len(self))[order]
        subject, ends = self.subject[starts], np.cumsum(lengths)
        cuts = np.searchsorted(subject, subject[np.searchsorted(ends, np.arange(0, len(self), _BLOCK))])
        for first, last in pairwise([*np.unique(cuts), len(starts)]):
            yield ranges(starts[first:last], lengths[first:last])

    def _order(self) -> Ints:
        """The rows that `in_order` keeps, for records that are already grouped by subject."""
        rows, time = np.arange(len(self)), np.fmax(self.time, -np.inf)
        same_subject = self.subject[1:] == self.subject[:-1]
        if (same_subject & (time[1:] < time[:-1])).any():
            rows = np.lexsort((time, self.subject))
            time = time[rows]
        opens_visit = np.append(True, ~same_subject | (time[1:] != time[:-1]))[: len(self)]
        if len(self) > LIMITS["visits for one subject"]:
            check_size("visits for one subject", int(np.bincount(self.subject[opens_visit]).max()))
        key = np.cumsum(opens_visit) * len(self.codes) + self.code[rows]
        within = np.argsort(key)
        rows, key = rows[within], key[within]
        same = key[1:] == key[:-1]
        if not same.any():
            return rows
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        rows[tied] = rows[tied[np.lexsort((self.value[rows[tied]], key[tied]))]]
        later = np.flatnonzero(same) + 1
        value, previous = self.value[rows[later]], self.value[rows[later - 1]]
        return np.delete(rows, later[(value == previous) | (np.isnan(value) & np.isnan(previous))])

    def to_frame(self, ids: pd.Index[Any]) -> pd.DataFrame:
        """As users see them. A code that no record uses is not among the categories."""
        used = np.zeros(len(self.codes), bool)
        used[self.code] = True
        categories = pd.Index(
            [code for code, is_used in zip(self.codes, used, strict=True) if is_used], dtype="str"
        )
        positions = self.code if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[self.code]
        columns = {
            "subject_id": ids.array.take(self.subject)
            if ids.dtype.kind == "O"
            else ids.to_numpy()[self.subject],
            "time": self.time,
            "code": pd.Categorical.from_codes(positions, categories, validate=False),
            "numeric_value": self.value,
        }
        return pd.DataFrame(columns, copy=False)


def _end_to_end(arrays: list[Any], dtype: type) -> Any:
    return (
        arrays[0].astype(dtype, copy=False)
        if len(arrays) == 1
        else np.concatenate([np.empty(0, dtype), *arrays])
    )
