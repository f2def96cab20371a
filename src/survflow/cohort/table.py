"""A table as it was given, which can find its columns and point at its own faults."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..errors import SurvflowError
from .settings import DataSettings

ALIASES = {
    "subject_id": ("patient_id", "person_id", "patient", "subject", "id"),
    "numeric_value": ("value",),
    "start": ("tstart",),
    "stop": ("tstop",),
}
FILL = "Fill it in, or remove the row."
_ESCAPED_FORMULA = re.compile(r"^'(?=[=+\-@])")


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without its letter case and separators: `Subject ID` is `subject_id`."""
    return re.sub(r"[\s_.\-]+", "", name).casefold()


def as_text(value: object) -> str:
    """A cell as text, the same whether a reader took it for 1 or for 1.0."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return _ESCAPED_FORMULA.sub("", value.strip())
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _factorize(cells: pd.Series[Any]) -> tuple[Ints, Any]:
    array: Any = cells.array
    if isinstance(array, pd.Categorical):  # its own codes spare the hashing
        is_used = np.zeros(len(array.categories) + 1, bool)
        is_used[array.codes] = True
        renumbered = np.append(np.cumsum(is_used[:-1], dtype=np.int32) - 1, np.int32(-1))
        return renumbered[array.codes], array.categories[is_used[:-1]]
    # Without a hint, pandas sizes its hash table for every cell being distinct.
    return pd.factorize(np.asarray(array) if cells.dtype == np.int64 else array, size_hint=1024)


def names_for(role: str, settings: DataSettings) -> list[str]:
    """What a role's column may be called, best first."""
    return list(filter(None, (getattr(settings.columns, role, None), role, *ALIASES.get(role, ()))))


def names_role(row: Sequence[object], role: str, settings: DataSettings) -> bool:
    names = set(map(plain_name, names_for(role, settings)))
    return any(isinstance(cell, str) and plain_name(cell) in names for cell in row)


@dataclass
class Habits:
    """What one table shows about spelling, which settles doubts in the others read with it."""

    day_first: bool | None = None


@dataclass
class Table:
    frame: pd.DataFrame
    name: str
    settings: DataSettings
    habits: Habits = field(default_factory=Habits)
    row_numbers: Ints | None = None  # as an editor shows them; None: counted from 1
    delimiter: str | None = None  # None: the source has types of its own
    decimal: str | None = None  # found when a number first needs it
    plain_numbers: dict[str, Floats | None] = field(default_factory=dict)  # by column, so as to parse once

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, column: str) -> pd.Series[Any]:
        return self.frame[column]

    @property
    def from_text(self) -> bool:
        return self.delimiter is not None

    @cached_property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for column in self.columns:
            groups.setdefault(plain_name(column), []).append(column)
        return groups

    def named(self, name: str) -> str | None:
        """The column of this name, in any letter case or spacing."""
        found = self._by_plain_name.get(plain_name(name), [])
        if name in found:
            return name
        if len(found) > 1:
            raise SurvflowError(f"{self.name} has {len(found)} columns that could be `{name}`. Rename them.")
        return found[0] if found else None

    def candidates(self, role: str) -> list[str]:
        """The columns that could play a role, best first."""
        return [column for name in names_for(role, self.settings) if (column := self.named(name))]

    def find(self, *roles: str) -> str | None:
        """The column for the first of these roles that has one."""
        return next((column for role in roles for column in self.candidates(role)), None)

    def require(self, *roles: str) -> str:
        column = self.find(*roles)
        if column is None:
            settable = roles[0] in type(self.settings.columns).model_fields
            remedy = f"Add it, or give its name in `cohort.columns.{roles[0]}`." if settable else "Add it."
            raise SurvflowError(f"{self.name} has no column `{'` or `'.join(roles)}`. {remedy}")
        return column

    def factorize(self, column: str) -> tuple[Ints, Any]:
        """Each row's position among the column's distinct values (-1 if it is empty), and those values."""
        with suppress(TypeError, NotImplementedError):  # lists cannot be hashed
            return _factorize(self[column])
        is_list = self[column].map(pd.api.types.is_list_like).to_numpy(bool)
        self.refuse(column, is_list, "the cell holds a list", "Give each item a row of its own.")

    def distinct(self, column: str) -> tuple[Ints, list[str]]:
        """Each row's position among the column's distinct texts, the last of which is the empty one."""
        positions, values = self.factorize(column)
        return positions, [*map(as_text, values.tolist()), ""]

    def check(self, column: str, bad: Bools, fault: str, remedy: str) -> None:
        if bad.any():
            self.refuse(column, bad, fault, remedy)

    def refuse(self, column: str, bad: Bools, fault: str, remedy: str) -> NoReturn:
        """Say where the marked rows are, and nothing of what they hold."""
        rows = np.flatnonzero(bad)
        first = rows[0] + 1 if self.row_numbers is None else self.row_numbers[rows[0]]
        others = f" ({len(rows):,} rows in all)" if len(rows) > 1 else ""
        raise SurvflowError(f"{self.name}, column `{column}`, row {first}: {fault}{others}. {remedy}")
