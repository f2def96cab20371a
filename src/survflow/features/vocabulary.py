"""The codes that a model knows, and how it scales each one's values."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..cohort.cohort import LEVEL_MARK
from ..settings import Settings
from .rounding import significant

LEAST_SUBJECTS = 5  # a rarer code teaches nothing, and could identify someone
MOST_CODES = 20_000


class Scaling(Settings):
    """value -> clip((value - centre) / scale, low, high), after log(value + shift) where a shift is set."""

    shift: float | None
    centre: float
    scale: float
    low: float
    high: float

    @classmethod
    def fit(cls, values: Floats, *, plain: bool) -> Scaling | None:
        """None where the values hardly vary. `plain` keeps the scale linear and clips wild values only."""
        values = np.sort(values[np.isfinite(values)])
        if len(values) < LEAST_SUBJECTS or (values != values[len(values) // 2]).sum() < 2:
            return None
        bottom, top = np.quantile(values, [0.05, 0.95])
        fence = 30 * (top - bottom) if top > bottom else np.inf
        values = values[(values >= bottom - fence) & (values <= top + fence)]
        trimmed = np.clip(values, *np.quantile(values, [0.002, 0.998]))
        values = trimmed if trimmed[0] < trimmed[-1] else values
        is_flag = bool(np.isin(values, values[[0, -1]]).all())
        skew = np.mean(((values - values.mean()) / values.std()) ** 3)
        shift = None
        if not plain and not is_flag and values[0] >= 0 and skew > 1:
            shift = significant(float(np.quantile(values[values > 0], 0.05)), 1)
            values = np.log(values + shift)
        # A rare flag is not blown up to unit variance: its effect is no larger for being rare.
        scale = significant(0.6 * np.ptp(values) if is_flag else values.std(), 2)
        centre = round(float(values.mean()), 1 - math.floor(math.log10(scale)))
        low, high = ((float(value) - centre) / scale for value in values[[0, -1]])
        if plain:
            low, high = low - 100, high + 100
        else:
            low, high = max(low - 0.2, -6), min(high + 0.2, 6)
        return cls(shift=shift, centre=centre, scale=scale, low=round(low, 1), high=round(high, 1))


class Code(Settings):
    name: str
    timed: bool  # False: only ever a static fact
    scaling: Scaling | None  # None: only its presence is used

    @property
    def column(self) -> str | None:
        """The text column of which this code is one level."""
        column, mark, _ = self.name.partition(LEVEL_MARK)
        return column if mark else None


class Vocabulary(Settings):
    """Codes from the most to the least common. Every other code has the index `len(codes)`."""

    codes: tuple[Code, ...]

    @classmethod
    def fit(cls, records: pd.DataFrame, *, plain: bool = False) -> Vocabulary:
        groups = records.groupby("code", observed=True)
        table = groups.agg(subjects=("subject_id", "nunique"), timed=("time", "count"))
        table = table[table.subjects >= LEAST_SUBJECTS]
        common = sorted(zip(-table.subjects, table.index, table.timed > 0, strict=True))[:MOST_CODES]
        values, rows = records.numeric_value.to_numpy(float), groups.indices
        return cls(
            codes=tuple(
                Code(name=name, timed=timed, scaling=Scaling.fit(values[rows[name]], plain=plain))
                for _, name, timed in common
            )
        )

    def __len__(self) -> int:
        return len(self.codes)

    def index(self, names: pd.Series) -> Ints:
        """Each record's code as a number."""
        coded = names.array if isinstance(names.array, pd.Categorical) else pd.Categorical(names)
        known = [self._positions.get(name, len(self)) for name in coded.categories.tolist()]
        return np.array([*known, len(self)], np.int32)[coded.codes]

    def scale(self, code: Ints, value: Floats) -> Floats:
        """Values on a common scale; NaN where a record has none that the model uses."""
        scaled = np.full(len(value), np.nan, np.float32)
        for start in range(0, len(value), 1 << 20):
            rows = start + np.flatnonzero(np.isfinite(value[start : start + (1 << 20)]))
            shift, centre, scale, low, high = self._scalings[:, code[rows]]
            shaped = np.where(np.isnan(shift), value[rows], np.log(np.maximum(value[rows], 0) + shift))
            scaled[rows] = np.clip((shaped - centre) / scale, low, high)
        return scaled

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {code.name: position for position, code in enumerate(self.codes)}

    @cached_property
    def _scalings(self) -> Floats:
        rows = [list(dict(code.scaling).values()) if code.scaling else [None] * 5 for code in self.codes]
        return np.array([*rows, [None] * 5], float).T.copy()
