"""Rows of a code and its value as records, as a long table and a MEDS shard hold them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ..cells import read_levels, read_numbers
from ..records import Records
from ..table import FILL, Table
from .folder import Labels, suffixed

_LONGEST_LEVEL = 64  # characters


def long_records(table: Table, subject: Ints, time: Floats) -> Records:
    column = table.require("code")
    code, codes = table.distinct(column)
    is_empty = np.array([not text for text in codes])
    table.check(column, is_empty[code], "the code is missing", FILL)
    values = table.find("numeric_value")
    value = read_numbers(table, values) if values else np.full(len(table), np.nan)
    labels = code, codes[:-1]
    if texts := table.named("text_value"):
        labels, value = _with_text_values(table, texts, labels, value)
    return Records(subject, time, labels[0], value, labels[1])


def _with_text_values(table: Table, column: str, codes: Labels, value: Floats) -> tuple[Labels, Floats]:
    """Where a record has no number, its text gives one, or a level. Long text is a note, and is not read."""
    level, levels = read_levels(table, column)
    numbers = pd.to_numeric(np.array([*levels, ""], object), errors="coerce")
    value = np.where(np.isnan(value) & np.isfinite(numbers)[level], numbers[level], value)
    is_short = np.array([len(text) <= _LONGEST_LEVEL for text in (*levels, "")])
    return suffixed(codes, (level, levels), np.isnan(value) & is_short[level]), value
