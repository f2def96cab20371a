"""Subject ids: integers or text, kept as given and matched across the two."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..errors import SurvflowError
from .table import FILL, Table, as_text

_INTEGER = re.compile(r"(0|-?[1-9]\d{0,18})(\.0+)?")
_PADDED = re.compile(r"0*(\d+)(\.0+)?")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_SUMMARIES = frozenset({"total", "totals", "grand total", "subtotal", "sum", "mean", "average"})
_ABSENT = frozenset({"", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null"})


def read_ids(table: Table, column: str) -> tuple[Ints, pd.Index[Any]]:
    """Each row's position among the distinct ids, and those ids in order."""
    positions, distinct = table.factorize(column)
    values = np.asarray(distinct)
    table.check(column, positions < 0, "the id is missing", FILL)
    if values.dtype.kind == "f":
        rounded = (values != np.round(values)) | (np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1))
        remedy = "Save the ids as integers or as text."
        table.check(
            column, rounded[positions], "the id is a fraction, or too long for a float to keep", remedy
        )
        values = values.astype(np.int64)
    elif values.dtype.kind not in "iu":
        values = _from_text(table, column, positions, values.tolist())
    ids, renumbered = np.unique(values, return_inverse=True)
    return renumbered.astype(np.int32)[positions], pd.Index(ids, dtype="str" if ids.dtype == object else None)


def _from_text(table: Table, column: str, positions: Ints, values: list[object]) -> np.ndarray[Any, Any]:
    texts = [as_text(value) for value in values]
    absent = np.array([text in _ABSENT for text in texts], bool)
    table.check(column, absent[positions], "the id is missing", FILL)
    rounded = np.array([bool(_ROUNDED.fullmatch(text)) for text in texts], bool)
    remedy = "Export the ids as text."
    table.check(column, rounded[positions], "a spreadsheet has rounded the id to scientific notation", remedy)
    is_total = np.array([text.casefold().rstrip(":") in _SUMMARIES for text in texts], bool)
    table.check(column, is_total[positions], "a row of totals, not a subject", "Remove it.")
    typed_as_text = not table.from_text and any(isinstance(value, str | bytes) for value in values)
    if not typed_as_text and all(map(_INTEGER.fullmatch, texts)):
        integers = [int(text.partition(".")[0]) for text in texts]
        if all(-(2**63) <= number < 2**63 for number in integers):
            return np.array(integers, np.int64)
    return np.array(texts, object)


def plain_ids(ids: Iterable[object]) -> list[str]:
    """One spelling for 7, 7.0, "7" and "007", which tools turn into one another."""
    return [padded[1] if (padded := _PADDED.fullmatch(text)) else text for text in map(as_text, ids)]


def unite(groups: Sequence[pd.Index[Any]]) -> pd.Index[Any]:
    """The distinct ids of all the groups, in order; as text if any are text."""
    groups = [ids for ids in groups if len(ids)] or groups
    if any(ids.dtype.kind not in "iu" for ids in groups):
        groups = [ids.astype("str") for ids in groups]
    return groups[0].append(list(groups[1:])).unique().sort_values()


def locate(wanted: pd.Index[Any], among: pd.Index[Any]) -> Ints:
    """The position of each wanted id among distinct ones, or -1. An integer matches its digits as text."""
    if (wanted.dtype.kind in "iu") == (among.dtype.kind in "iu"):
        return among.get_indexer(wanted)
    wanted, among = (pd.Index(plain_ids(ids), dtype="str") for ids in (wanted, among))
    if not (wanted.is_unique and among.is_unique):
        raise SurvflowError(
            "One table has its ids as numbers, and another has ids that differ only in leading zeros. "
            "Save the ids as text in both."
        )
    return among.get_indexer(wanted)
