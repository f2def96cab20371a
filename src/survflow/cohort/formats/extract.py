"""What every format's reader returns: the data on its own clock, before any question is asked."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ..flow import Step
from ..reading import Kind
from ..records import Records
from ..settings import Format
from ..table import Table


class Periods(NamedTuple):
    """Stretches of time in which a subject's events would have been recorded."""

    subject: Ints
    start: Floats
    end: Floats


@dataclass(frozen=True)
class Extract:
    format: Format
    ids: pd.Index[Any]  # distinct and in order
    records: Records  # each at the time when it was known
    dated: bool | None  # None: nothing in it has a time
    happened: Floats | None = None  # by record, where some happened before they were known
    day_only: Bools | None = None  # by record
    index_dates: Floats | None = None  # by subject
    birth_dates: Floats | None = None  # by subject, where a column gives them
    periods: Periods | None = None
    table: Table | None = None  # the source, if it is one table; it may hold the outcomes too
    kinds: dict[str, Kind] = field(default_factory=dict)
    splits: pd.Series[Any] | None = None
    descriptions: dict[str, str] = field(default_factory=dict)
    descendants: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of the declared codes
    steps: list[Step] = field(default_factory=list)

    def with_subjects(self, ids: pd.Index[Any], position: Ints) -> Extract:
        """Under other ids. `position` is each present subject's place among them, or -1 to leave them out."""
        stays, subject = position >= 0, position.astype(np.int32)[self.records.subject]
        rows, periods = subject >= 0, self.periods
        if periods is not None:
            kept = stays[periods.subject]
            periods = Periods(position[periods.subject[kept]], periods.start[kept], periods.end[kept])

        def moved(by_subject: Floats | None) -> Floats | None:
            if by_subject is None:
                return None
            values = np.full(len(ids), np.nan)
            values[position[stays]] = by_subject[stays]
            return values

        return replace(
            self,
            ids=ids,
            records=replace(self.records, subject=subject).take(rows),
            happened=None if self.happened is None else self.happened[rows],
            day_only=None if self.day_only is None else self.day_only[rows],
            index_dates=moved(self.index_dates),
            birth_dates=moved(self.birth_dates),
            periods=periods,
        )
