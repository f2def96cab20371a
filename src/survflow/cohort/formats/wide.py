"""Feature columns as records: a number under its column's name, a level as `column=level`."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...errors import SurvflowError
from ..cells import parse_numbers, read_levels, read_numbers
from ..codes import LEVEL_MARK, matching
from ..reading import Kind
from ..records import Records
from ..spellings import commonest_spellings
from ..table import Table, plain_name
from ..times import looks_dated

AS_ASKED = "as asked"

_ADORNED_NUMBER = re.compile(r"[\s<>=≤≥~$€£(]*[-+]?\d[\d.,]*\s*[^\d\s]{0,8}\s*")  # as in <5, 45% and 70 kg
_BAND = re.compile(r"\d\s*(-|to)\s*\d")  # as in 20-50
_MANY_LEVELS = 10
_IDENTIFYING_SHARE = 0.9  # of a column's levels that belong to one subject alone


def choose_kinds(table: Table, columns: list[str], subject: Ints) -> tuple[dict[str, Kind], dict[str, str]]:
    """The kind of each column that is a feature, and the reason why each of the others is not."""
    settings = table.settings
    categorical = {table.named(name) for name in settings.categorical}
    unwanted = matching(list(map(plain_name, columns)), list(map(plain_name, settings.leave_out)))
    kinds: dict[str, Kind] = {}
    left_out = {}
    for column, is_unwanted in zip(columns, unwanted, strict=True):
        if is_unwanted:
            left_out[column] = AS_ASKED
        elif table[column].dtype == object and table[column].map(pd.api.types.is_list_like).any():
            left_out[column] = "because it holds lists"
        elif column in categorical:
            kinds[column] = "level"
        elif table[column].dtype.kind == "m" or looks_dated(table, column):
            left_out[column] = "because it holds dates"
        elif _is_numeric(table, column):
            kinds[column] = "number"
        elif _is_identifying(table, column, subject):
            left_out[column] = "because it holds identifiers or free text"
        else:
            kinds[column] = "level"
        if kinds.get(column) == "number" and np.isnan(read_numbers(table, column)).all():
            del kinds[column]
            left_out[column] = "because it is empty"
    return kinds, left_out


def numbers_among_levels(table: Table, kinds: dict[str, Kind]) -> Iterator[str]:
    """The columns that became levels unasked, though they may be measurements with a `<5` or a unit."""
    asked = {table.named(name) for name in table.settings.categorical}
    for column, kind in kinds.items():
        if kind == "level" and column not in asked:
            levels = read_levels(table, column)[1]
            numbers = sum(bool(_ADORNED_NUMBER.fullmatch(level)) for level in levels)
            is_banded = any(map(_BAND.search, levels))
            if 2 * numbers >= len(levels) > 0 and not is_banded and parse_numbers(table, column)[1].any():
                yield column


def _is_numeric(table: Table, column: str) -> bool:
    """Numbers mixed with text are refused, since as levels they would lose their order."""
    cells = table[column]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    numbers, unread = parse_numbers(table, column)
    if not unread.any():
        return True
    texts = cells[unread].astype("str").unique()
    plain = len(np.unique(numbers[~np.isnan(numbers)]))
    adorned = sum(bool(_ADORNED_NUMBER.fullmatch(text)) for text in texts)
    if plain >= len(texts) or plain + adorned > max(_MANY_LEVELS, len(texts) - adorned):
        remedy = (
            "Correct it, list its spelling under `cohort.missing` to read it as empty, "
            "or list the column under `cohort.categorical`."
        )
        table.refuse(column, unread, "text in a column of numbers", remedy)
    return False


def _is_identifying(table: Table, column: str, subject: Ints) -> bool:
    level, levels = read_levels(table, column)
    if len(levels) < _MANY_LEVELS:
        return False
    holders = pd.Series(subject[level >= 0]).groupby(level[level >= 0]).nunique()
    return bool((holders == 1).mean() > _IDENTIFYING_SHARE)


def melt(table: Table, kinds: dict[str, Kind], subject: Ints, time: Floats) -> tuple[Records, Ints]:
    """A record for each filled cell, and the row that each came from."""
    columns = {name: table.named(name) for name in kinds}
    if (absent := [name for name, column in columns.items() if column is None]) and len(table):
        raise SurvflowError(
            f"{table.name} lacks {len(absent)} of the model's columns: {', '.join(absent[:10])}. "
            "Add them, with empty cells where the values are unknown."
        )
    codes: list[str] = []
    rows, positions = [np.empty(0, int)], [np.empty(0, int)]
    values: list[Floats] = [np.empty(0)]
    for name, column in columns.items():
        if column is None:
            continue
        if kinds[name] == "number":
            numbers = read_numbers(table, column)
            filled = np.flatnonzero(~np.isnan(numbers))
            positions.append(np.full(len(filled), len(codes)))
            values.append(numbers[filled])
            codes.append(name)
        else:
            level, levels = read_levels(table, column)
            if not table.settings.match_case:
                levels = commonest_spellings(levels, level)
            filled = np.flatnonzero(level >= 0)
            positions.append(level[filled] + len(codes))
            values.append(np.full(len(filled), np.nan))
            codes.extend(f"{name}{LEVEL_MARK}{text}" for text in levels)
        rows.append(filled)
    row = np.concatenate(rows)
    return Records(subject[row], time[row], np.concatenate(positions), np.concatenate(values), codes), row
