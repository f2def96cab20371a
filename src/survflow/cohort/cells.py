"""Numbers, levels and events, as people spell them."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Bools, Floats, Ints
from .table import Table

_BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n"})
_BLANK_NUMBERS = _BLANKS | {"none", ".", "-", "?"}  # among text these may mean something
_TRUTHS = {"true": 1.0, "false": 0.0}
_ANSWERS = _TRUTHS | {"yes": 1.0, "no": 0.0}
_INITIALS = {word[0]: number for word, number in _ANSWERS.items()}  # only for events: F may be female

_GROUPING = {".": ", '\u00a0\u202f\u2019", ",": ". '\u00a0\u202f\u2019"}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    )
    for mark, groups in _GROUPING.items()
}
_PLAIN_DECIMAL = r"\.(?:\d{1,2}|\d{4,})$"  # its point cannot be for thousands
_WHOLE = re.compile(r"(-?\d+)\.0+")


def blanks(table: Table, *, among_numbers: bool = False) -> frozenset[str]:
    """The spellings of an empty cell, in lower case."""
    own = {text.casefold() for text in table.settings.missing}
    if among_numbers:  # a stand-in like 999 marks a missing value, but is a real time
        return _BLANK_NUMBERS | {text for text in own if not _NUMBER["."].fullmatch(text)}
    return _BLANKS | own


def parse_numbers(table: Table, column: str, words: dict[str, float] = _TRUTHS) -> tuple[Floats, Bools]:
    """A column's numbers (NaN where it has none), and the rows that hold something else."""
    if column not in table.plain_numbers:
        table.plain_numbers[column] = _without_spelling(table, column)
    numbers = table.plain_numbers[column]
    if numbers is not None:
        return numbers, np.zeros(len(numbers), bool)
    positions, texts = table.distinct(column)
    texts = [text.casefold().replace("\u2212", "-") for text in texts]
    empty = blanks(table, among_numbers=True)
    mark = _decimal_mark(table, column, positions, texts)
    digits = str.maketrans(mark, ".", _GROUPING[mark])
    is_blank = np.array([text in empty for text in texts])
    numbers = np.array(
        [
            float(text.translate(digits)) if _NUMBER[mark].fullmatch(text) else words.get(text, np.nan)
            for text in texts
        ]
    )
    numbers[is_blank] = np.nan
    return numbers[positions], (np.isnan(numbers) & ~is_blank)[positions]


def read_numbers(table: Table, column: str) -> Floats:
    """A column that must hold numbers; yes and no count as 1 and 0."""
    numbers, unread = parse_numbers(table, column, _ANSWERS)
    if table.settings.missing:  # stand-ins such as -99 and inf
        stand_ins = pd.to_numeric(list(table.settings.missing), errors="coerce")
        numbers = np.where(np.isin(numbers, stand_ins), np.nan, numbers)
    remedy = "Correct it, or list its spelling under `cohort.missing` to read it as empty."
    table.check(column, unread | np.isinf(numbers), "not a finite number", remedy)
    return numbers


def read_levels(table: Table, column: str) -> tuple[Ints, list[str]]:
    """Each row's position among the column's levels; -1 where it is empty."""
    positions, texts = table.distinct(column)
    empty = blanks(table)
    levels: dict[str, int] = {}
    renumbered = [
        -1 if text.casefold() in empty else levels.setdefault(_level(text), len(levels)) for text in texts
    ]
    return np.array(renumbered)[positions], list(levels)


def read_events(table: Table, column: str) -> Ints:
    """0 for censored, and 1 to K for the causes."""
    how = "Say what each value means in `cohort.event_labels`, as in {1: 0, 2: 1} or {alive: 0, dead: 1}."
    labels = {_event_key(label): event for label, event in table.settings.event_labels.items()}
    if labels:
        positions, texts = table.distinct(column)
        events = np.array([labels.get(_event_key(text), -1) for text in texts])[positions]
        table.check(column, events < 0, "empty, or not among `cohort.event_labels`", how)
        return events
    numbers, unread = parse_numbers(table, column, _ANSWERS | _INITIALS)
    table.check(column, unread, "neither a number, true/false nor yes/no", how)
    table.check(
        column, np.isnan(numbers), "the event is missing", "Fill it in (0 if censored), or remove the row."
    )
    is_cause = (numbers >= 0) & (numbers < 100) & (numbers == np.round(numbers))
    table.check(column, ~is_cause, "neither 0 (censored) nor a cause from 1 to 99", how)
    if len(numbers) and 0 < numbers.min() < numbers.max():
        fault = "the events have several values but no 0, so it is ambiguous whether one means censored"
        table.refuse(column, numbers == numbers.min(), fault, how)
    return numbers.astype(np.int64)


def _level(text: str) -> str:
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text.casefold() if text.casefold() in _TRUTHS else " ".join(text.split())


def _event_key(text: str) -> str | float:
    text = _level(text).casefold()
    return (_ANSWERS | {"1": 1.0, "0": 0.0}).get(text, text)  # YAML reads `yes` as true


def _without_spelling(table: Table, column: str) -> Floats | None:
    """The column's numbers, if it is typed or so plainly written that pyarrow can read it at once."""
    cells = table[column]
    if cells.dtype.kind in "biuf":
        is_masked = not isinstance(cells.dtype, np.dtype)
        return cells.to_numpy(float, na_value=np.nan) if is_masked else np.asarray(cells.array, float)
    if not table.from_text or table.settings.decimal == ",":
        return None
    with suppress(pa.ArrowInvalid):
        numbers: Floats = (
            pa.array(cells.mask(cells == "NA")).cast(pa.float64()).to_numpy(zero_copy_only=False)
        )
        if (
            table.delimiter == ","
            or cells.str.contains(_PLAIN_DECIMAL).any()
            or not cells.str.contains(r"\.").any()
        ):
            return numbers
    return None


def _decimal_mark(table: Table, column: str, positions: Ints, texts: list[str]) -> str:
    """The mark that this column's numbers show; failing that, the one that the table's show."""
    shown, doubtful = _marks(texts)
    if len(shown) == 1 or not any(doubtful):
        return min(shown, key=".,".index, default=".")
    if table.decimal is None:
        worded = (name for name in table.columns if table[name].dtype.kind == "O")
        others = set().union(*(_marks(table.distinct(name)[1])[0] for name in worded))
        table.decimal = others.pop() if len(others) == 1 else None
    has_comma = any("," in text for text, doubt in zip(texts, doubtful, strict=True) if doubt)
    is_typed = any(isinstance(cell, float) and cell % 1 > 0 for cell in table[column].unique())
    if not has_comma and (table.delimiter == "," or is_typed):
        return "."
    # A point elsewhere may be part of a code: too little to make thousands of commas among semicolons.
    is_weak = table.decimal == "." and has_comma and table.delimiter == ";"
    mark = (None if is_weak else table.decimal) or table.settings.decimal
    if mark is None and (has_comma or table.delimiter == ";"):
        fault = "ambiguous, since the mark before the last three digits may be for decimals or for thousands"
        table.refuse(column, np.array(doubtful)[positions], fault, 'Set `cohort.decimal` to "." or ",".')
    return mark or "."


def _marks(texts: list[str]) -> tuple[set[str], list[bool]]:
    """The decimal marks that some text proves, and which texts can be read with either."""
    shown, doubtful = set(), []
    for text in texts:
        fits = [mark for mark in ".," if ("." in text or "," in text) and _NUMBER[mark].fullmatch(text)]
        doubtful.append(len(fits) == 2)
        if len(fits) == 1:
            shown.add(fits[0])
    return shown, doubtful
