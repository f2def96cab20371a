"""Feature columns as records: a number under its column's name, a level as `column=level`."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ...errors import SurvflowError
from ..cells import parse_numbers, read_levels, read_numbers
from ..codes import LEVEL_MARK, matching
from ..flow import Step, log
from ..reading import Kind
from ..records import Records
from ..table import Table, plain_name
from ..times import looks_dated

_FEWEST_IDENTIFIERS = 10
_IDENTIFYING_SHARE = 0.9  # of a column's levels that belong to one subject alone


def choose_kinds(table: Table, columns: Collection[str], subject: Ints) -> tuple[dict[str, Kind], list[Step]]:
    """Which columns are features, and of what kind; and a step for each that is left out."""
    settings = table.settings
    categorical = {table.named(name) for name in settings.categorical}
    unwanted = matching(
        [plain_name(name) for name in columns], [plain_name(name) for name in settings.leave_out]
    )
    kinds: dict[str, Kind] = {}
    steps = []
    for column, is_unwanted in zip(columns, unwanted, strict=True):
        reason = "as asked"
        if not is_unwanted:
            reason = "level" if column in categorical else _guess(table, column, subject)
        if reason in ("number", "level"):
            kinds[column] = "number" if reason == "number" else "level"
            continue
        steps.append(Step(rule=f"column `{column}` left out {reason}", records=int(table[column].count())))
        if not is_unwanted:
            log.warning("%s: %s.", table.name, steps[-1].rule)
    return kinds, steps


def _guess(table: Table, column: str, subject: Ints) -> str:
    """A kind, or the reason why the column is no feature."""
    cells = table[column]
    if cells.dtype.kind == "m" or looks_dated(table, column):
        return "because it holds dates"
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        numbers, unread = parse_numbers(table, column)
        if not unread.any():
            return "because it is empty" if len(table) and np.isnan(numbers).all() else "number"
        if len(np.unique(numbers[~np.isnan(numbers)])) >= cells[unread].nunique():
            remedy = (
                "Correct it, list its spelling under `cohort.missing` to read it as empty, "
                "or list the column under `cohort.categorical`."
            )
            table.refuse(column, unread, "text in a column of numbers", remedy)
    level, levels = read_levels(table, column)
    holders = pd.Series(subject[level >= 0]).groupby(level[level >= 0]).nunique()
    if len(levels) >= _FEWEST_IDENTIFIERS and (holders == 1).mean() > _IDENTIFYING_SHARE:
        return "because it holds identifiers or free text"
    return "level"


def melt(table: Table, kinds: dict[str, Kind], subject: Ints, time: Floats) -> tuple[Records, Ints]:
    """A record for each filled cell, and the row that each came from."""
    columns = {name: table.named(name) for name in kinds}
    if (absent := [name for name, column in columns.items() if column is None]) and len(table):
        raise SurvflowError(
            f"{table.name} lacks {len(absent)} of the model's columns: {', '.join(absent[:10])}. "
            "Add them, with empty cells where the values are unknown."
        )
    codes: list[str] = []
    rows, positions, values = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    for name, column in columns.items():
        if column is None:
            continue
        if kinds[name] == "number":
            numbers = read_numbers(table, column)
            filled = _rows_where(~np.isnan(numbers))
            positions.append(np.full(len(filled), len(codes)))
            values.append(numbers[filled])
            codes.append(name)
        else:
            level, levels = read_levels(table, column)
            filled = _rows_where(level >= 0)
            positions.append(level[filled] + len(codes))
            values.append(np.full(len(filled), np.nan))
            codes.extend(f"{name}{LEVEL_MARK}{text}" for text in levels)
        rows.append(filled)
    row = np.concatenate(rows)
    return Records(subject[row], time[row], np.concatenate(positions), np.concatenate(values), codes), row


def _rows_where(mask: Bools) -> Ints:
    return mask.nonzero()[0]
