"""What every format's reader returns: the data on its own clock, before any question is asked."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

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
    periods: Periods | None = None
    table: Table | None = None  # the source, if it is one table; it may hold the outcomes too
    kinds: dict[str, Kind] = field(default_factory=dict)
    splits: pd.Series[Any] | None = None
    descriptions: dict[str, str] = field(default_factory=dict)
    descendants: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of the declared codes
    steps: list[Step] = field(default_factory=list)
