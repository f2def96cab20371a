"""The forms that `at` takes: nothing, a landmark, a date, or a table."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from datetime import date, timedelta
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..errors import SurvflowError
from .files import Source, open_table
from .formats.tabular import dates_by_subject
from .ids import read_ids
from .reading import SPAN, Reading
from .table import Habits
from .times import looks_dated, read_filled_times, read_times

At = float | timedelta | date | np.datetime64 | Source | None


@dataclass(frozen=True)
class Asked:
    """When risks are asked for, and of whom."""

    time: Floats | None = None  # one for all, or one for each row of a table; None: at the last visit
    from_origin: bool = False  # otherwise on the data's own clock
    ids: pd.Index[Any] | None = None  # None: every subject in the data
    subject: Ints | None = None  # each row's position in `ids`
    index_dates: Floats | None = None  # by id

    @property
    def moments(self) -> Floats | None:
        """The times, if they are on the data's own clock."""
        return None if self.from_origin else self.time

    def for_points(self, count: int) -> Asked:
        return self if self.time is None else replace(self, time=np.broadcast_to(self.time, count))

    def take(self, points: Bools) -> Asked:
        return self if self.time is None else replace(self, time=self.time[points])


def is_landmark(at: At) -> bool:
    return isinstance(at, Real | timedelta) or (isinstance(at, str) and bool(SPAN.fullmatch(at)))


def is_table(at: At) -> TypeGuard[Source]:
    return isinstance(at, pd.DataFrame | os.PathLike) or (isinstance(at, str) and os.path.isfile(at))  # noqa: PTH113


def read_at(at: At, reading: Reading, habits: Habits) -> Asked:
    if at is None:
        return Asked()
    if is_landmark(at):
        return Asked(
            np.array([reading.duration(at if isinstance(at, timedelta) else str(at))]), from_origin=True
        )
    if is_table(at):
        return _read_table(at, reading, habits)
    if isinstance(at, str | date | np.datetime64):
        table = open_table(pd.DataFrame({"at": [str(at)]}), reading.settings, habits, label="`at`")
        if looks_dated(table, "at"):
            _check_kind(True, reading)
            return Asked(read_times(table, "at").values)
    raise SurvflowError(
        f"`at` must be a landmark (such as {'90d, 6mo or 5y' if reading.dated else '2'}), a date, or a table "
        "or existing file of `subject_id` and `prediction_time`."
    )


def _read_table(source: Source, reading: Reading, habits: Habits) -> Asked:
    table = open_table(source, reading.settings, habits, label="`at`")
    if not len(table):
        raise SurvflowError(f"{table.name} has no rows, so there is nothing to predict.")
    subject, ids = read_ids(table, table.require("subject_id"))
    index_dates = dates_by_subject(table, "index_date", subject, len(ids)) if reading.dated else None
    if index_dates is not None and len(table.columns) == 2:
        return Asked(None, False, ids, subject, index_dates)
    column = table.require("prediction_time")
    if reading.dated and table[column].dtype.kind == "O" and not looks_dated(table, column):
        positions, texts = table.distinct(column)
        spans = [SPAN.fullmatch(text) for text in texts[:-1]]
        if positions.min() >= 0 and all(span and span[2] for span in spans):
            landmarks = np.array([reading.duration(text) for text in texts[:-1]])
            return Asked(landmarks[positions], True, ids, subject, index_dates)
    times = read_filled_times(table, column)
    _check_kind(bool(times.dated), reading)
    return Asked(times.values, reading.dated and not times.dated, ids, subject, index_dates)


def _check_kind(dated: bool, reading: Reading) -> None:
    if dated and not reading.dated:
        raise SurvflowError("`at` gives a date, but the model was trained on numeric times. Give a number.")
