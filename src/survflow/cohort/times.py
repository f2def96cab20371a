"""Times as numbers or dates. A date is held as microseconds since 1970 in UTC, in a float."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from .cells import blanks, parse_numbers
from .table import FILL, Table

DAY = 86_400e6
REST_OF_DAY = DAY - 1e6  # from midnight to 23:59:59
YEAR = 365.25 * DAY

_STAND_INS = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "9999-01-01", "9999-12-31"], "datetime64[us]"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4})(?!\d)(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ]+(\d\d?)[-/. ]+(\d\d?)(?!\d)(.*)")
_NAMED_MONTH = re.compile(  # with a day and a year, in any order
    r"(?=.*(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))"
    r"(?=.*(?<![\d:])\d\d?(?![\d:]))(?=.*(?<![\d:+])\d{4}(?!\d)).*",
    re.IGNORECASE,
)
_SAS = re.compile(r"(\d\d[A-Za-z]{3}\d{4}):")
_SHORT_YEAR = re.compile(r"\d\d?[-/. ](\d\d?|[A-Za-z]{3,})[-/. ]\d\d(?!\d).*")


class Times(NamedTuple):
    values: Floats  # NaN where there is none
    dated: bool | None  # None: the column is empty
    day_only: Bools | None = None  # dates that were written with no time of day


def read_times(table: Table, column: str) -> Times:
    cells = table[column]
    if cells.dtype.kind == "M":
        values = from_dates(pd.DatetimeIndex(cells))
        return Times(values, None if np.isnan(values).all() else True)
    if cells.dtype.kind == "m":
        table.refuse(column, np.ones(len(table), bool), "a time span", "Give dates, or numbers in one unit.")
    if cells.dtype.kind == "O" and looks_dated(table, column):
        return _read_dates(table, column, *table.distinct(column))
    numbers, unread = parse_numbers(table, column, {})
    remedy = "Give every time as a number, or every time as a date."
    table.check(column, unread | np.isinf(numbers), "neither a finite number nor a date", remedy)
    earliest = np.fmin.reduce(numbers, initial=np.inf)
    if 18000101 <= earliest < np.inf and np.nanmax(numbers) <= 22991231:
        digits = pd.Index(numbers).astype("str").str.removesuffix(".0")
        compact = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
        if (compact.isna() == np.isnan(numbers)).all():
            return Times(from_dates(compact), True)
    return Times(numbers, None if earliest == np.inf else False)


def read_filled_times(table: Table, column: str) -> Times:
    times = read_times(table, column)
    table.check(column, np.isnan(times.values), "the time is missing", FILL)
    if times.dated:
        refuse_stand_in_dates(table, column, times.values)
    return times


def refuse_stand_in_dates(table: Table, column: str, dates: Floats) -> None:
    """As a first record or an end of follow-up, one of these would add centuries to a subject's time."""
    fault = "a date that databases and spreadsheets write for an unknown one"
    is_stand_in = np.isin(midnight(dates), _STAND_INS.astype(float))
    table.check(column, is_stand_in, fault, "Give the real date, or remove the row.")


def refuse_serial_dates(table: Table, column: str, times: Times) -> None:
    """A spreadsheet's day numbers for 1982 to 2064 are no one's time from an origin."""
    if times.dated or table.settings.origin_codes or table.find("entry"):
        return
    if np.nanmin(times.values) >= 30_000 and np.nanmax(times.values) <= 60_000:
        fault = "the times look like a spreadsheet's serial numbers for dates"
        remedy = "Write them as YYYY-MM-DD, or count them from each subject's origin."
        table.refuse(column, ~np.isnan(times.values), fault, remedy)


def read_dates(table: Table, column: str) -> Times:
    """A column that must hold dates."""
    times = read_times(table, column)
    if times.dated is False:
        table.refuse(column, ~np.isnan(times.values), "a number, not a date", "Write it as YYYY-MM-DD.")
    return times


def looks_dated(table: Table, column: str) -> bool:
    """Whether most of the first filled cells are written like dates."""
    cells = table[column]
    if cells.dtype.kind != "O":
        return cells.dtype.kind == "M"
    empty = blanks(table, among_numbers=True)
    first = table.factorize(column)[1][:20]
    texts = [text for cell in first if (text := str(cell).strip()).casefold() not in empty]
    forms = (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH, _SHORT_YEAR)
    return 2 * sum(any(form.fullmatch(text) for form in forms) for text in texts) > len(texts)


def from_dates(dates: pd.DatetimeIndex) -> Floats:
    stamps = (dates.tz_convert(None) if dates.tz else dates).to_numpy("datetime64[us]")
    values = stamps.view(np.int64).astype(float)
    values[np.isnat(stamps)] = np.nan
    return values


def midnight(values: Floats) -> Floats:
    """The start of each one's day."""
    return np.asarray(np.floor(values / DAY) * DAY)


def to_dates(values: Floats) -> NDArray[np.datetime64]:
    return np.round(values).astype("datetime64[us]")


def _read_dates(table: Table, column: str, positions: Ints, texts: list[str]) -> Times:
    empty = blanks(table, among_numbers=True)
    texts = ["" if text.casefold() in empty else text for text in texts]
    values = _parse_plain_iso(texts)
    if values is None:
        short = np.array([bool(_SHORT_YEAR.fullmatch(text)) for text in texts])
        table.check(
            column, short[positions], "the year has two digits, which is ambiguous", "Write it with four."
        )
        day_first = _day_first(table, column, positions, texts)
        values = _parse_any([_year_first(text, day_first) for text in texts])
        unread = np.isnan(values) & np.array([bool(text) for text in texts])
        table.check(column, unread[positions], "not a valid date", "Write it as YYYY-MM-DD.")
    day_only = np.array([bool(text) and ":" not in text for text in texts]) & (values % DAY == 0)
    return Times(values[positions], True, day_only[positions])


def _parse_plain_iso(texts: list[str]) -> Floats | None:
    cells = pa.array([text or None for text in texts], pa.string())
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return from_dates(
                pd.DatetimeIndex(cells.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False))
            )
    return None


def _parse_any(texts: list[str]) -> Floats:
    values = np.full(len(texts), np.nan)
    for form, spelling in ((_ISO, "ISO8601"), (_YEAR_FIRST, "mixed"), (_NAMED_MONTH, "mixed")):
        rows = [i for i in np.flatnonzero(np.isnan(values)) if form.fullmatch(texts[i])]
        cells: Any = [_SAS.sub(r"\1 ", texts[i]) for i in rows]
        with warnings.catch_warnings(action="ignore"):  # pandas' warnings quote the cell
            values[rows] = from_dates(pd.to_datetime(cells, format=spelling, utc=True, errors="coerce"))
    return values


def _day_first(table: Table, column: str, positions: Ints, texts: list[str]) -> bool:
    """The order of day and month: the declared one, else the one that some date proves."""
    if table.settings.day_first is not None:
        return table.settings.day_first
    parts = [
        (int(date[1]), int(date[2])) if (date := _YEAR_LAST.fullmatch(text)) else (0, 0) for text in texts
    ]
    first, second = np.array(parts).T
    if first.max() > 12 or second.max() > 12:
        table.habits.day_first = bool((first > 12).sum() >= (second > 12).sum())
    if table.habits.day_first is None:
        remedy = "Set `cohort.day_first` to true or false, or write dates as YYYY-MM-DD."
        table.check(
            column, (first != second)[positions], "ambiguous, since day and month could be swapped", remedy
        )
    return bool(table.habits.day_first)


def _year_first(text: str, day_first: bool) -> str:
    if date := _YEAR_LAST.fullmatch(text):
        day, month = (date[1], date[2]) if day_first else (date[2], date[1])
        year, rest = date[3], date[4]
    elif date := _YEAR_FIRST.fullmatch(text):
        year, month, day, rest = date.groups()
    else:
        return text
    return f"{year}-{month:0>2}-{day:0>2}{rest}" if int(month) <= 12 else "?"  # pandas would swap the two
