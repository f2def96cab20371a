"""The codes that a model knows, and how it scales each one's values."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numba import njit
from numba.extending import register_jitable

from ..arrays import Floats, Ints
from ..cohort.codes import LEVEL_MARK, plain_spelling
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
        bottom, top = _quantiles(values, 0.05)
        fence = 30 * (top - bottom) if top > bottom else np.inf
        values = tame = values[(values >= bottom - fence) & (values <= top + fence)]
        trimmed = np.clip(values, *_quantiles(values, 0.002))
        values = trimmed if trimmed[0] < trimmed[-1] else values
        is_flag = bool(np.isin(values, values[[0, -1]]).all())
        skew = np.mean((values - values.mean()) ** 2 * (values - values.mean())) / values.std() ** 3
        shift = None
        if not plain and not is_flag and values[0] >= 0 and skew > 1:
            shift = significant(float(np.quantile(values[values > 0], 0.05)), 1)
            values = np.log(values + shift)
        # A rare flag is not blown up to unit variance: its effect is no larger for being rare.
        scale = significant(0.6 * np.ptp(values) if is_flag else values.std(), 2)
        centre = round(float(values.mean()), 1 - math.floor(math.log10(scale)))
        low, high = ((float(value) - centre) / scale for value in (tame if plain else values)[[0, -1]])
        if plain:
            low, high = low - 0.1, high + 0.1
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
    closed_columns: tuple[str, ...] = ()  # text columns with next to no rare levels

    @classmethod
    def fit(cls, records: pd.DataFrame, *, plain: bool = False) -> Vocabulary:
        coded = pd.Categorical(records["code"])
        subject = pd.factorize(records["subject_id"])[0]
        order = np.argsort(subject, kind="stable")
        order = order[np.argsort(coded.codes[order], kind="stable")]
        bounds = np.searchsorted(coded.codes[order], np.arange(len(coded.categories) + 1))
        time, value = (records[column].to_numpy(float) for column in ("time", "numeric_value"))
        found, sizes = [], defaultdict[str, list[int]](lambda: [0, 0])
        for name, rows in zip(coded.categories, np.split(order, bounds)[1:-1], strict=True):
            subjects = 1 + np.count_nonzero(np.diff(subject[rows]))
            if LEVEL_MARK in name:
                sizes[name.partition(LEVEL_MARK)[0]][int(subjects >= LEAST_SUBJECTS)] += len(rows)
            if subjects >= LEAST_SUBJECTS:
                scaling = Scaling.fit(_single(value[rows]), plain=plain)
                timed = not np.isnan(time[rows]).all()
                found.append((-subjects, name, Code(name=name, timed=timed, scaling=scaling)))
        return cls(
            codes=tuple(code for *_, code in sorted(found)[:MOST_CODES]),
            closed_columns=tuple(
                sorted(name for name, (rare, common) in sizes.items() if common > 20 * rare)
            ),
        )

    def __len__(self) -> int:
        return len(self.codes)

    def __contains__(self, name: str) -> bool:
        return self._position(name) < len(self)

    def index(self, names: pd.Series) -> Ints:
        """Each record's code as a number."""
        coded = names.array if isinstance(names.array, pd.Categorical) else pd.Categorical(names)
        known = [self._position(name) for name in coded.categories.tolist()]
        return np.array([*known, len(self)], np.int32).take(coded.codes)

    def scale(self, code: Ints, value: Floats) -> Floats:
        """Values on a common scale; NaN where a record has none that the model uses."""
        return _scale(code, np.require(value, float, ["C", "W"]), self._scalings)

    def _position(self, name: str) -> int:
        """A code that is not known as it is spelt may be known in another letter case."""
        if name in self._positions:
            return self._positions[name]
        return self._plain_positions.get(plain_spelling(name), len(self))

    @cached_property
    def _plain_positions(self) -> dict[str, int]:
        """Where training kept several spellings apart, a further one is none of them."""
        positions: dict[str, int] = {}
        for position, code in enumerate(self.codes):
            plain = plain_spelling(code.name)
            positions[plain] = len(self) if plain in positions else position
        return positions

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {code.name: position for position, code in enumerate(self.codes)}

    @cached_property
    def _scalings(self) -> Floats:
        rows = [list(dict(code.scaling).values()) if code.scaling else [None] * 5 for code in self.codes]
        return np.array([*rows, [None] * 5], float)


@njit(cache=True, error_model="numpy")
def _scale(code: Ints, value: Floats, scalings: Floats) -> Floats:
    scaled = np.empty(len(value), np.float32)
    for row in range(len(value)):
        c = code[row]
        if np.isnan(scalings[c, 1]) or not np.isfinite(value[row]):
            scaled[row] = np.nan
            continue
        shift, centre, scale, low, high = scalings[c]
        raw = _single(value[row])
        shaped = raw if np.isnan(shift) else np.log(max(raw, 0.0) + shift)
        scaled[row] = min(max((shaped - centre) / scale, low), high)
    return scaled


def _quantiles(ordered: Floats, tail: float) -> tuple[float, float]:
    step = round(tail * (len(ordered) - 1))
    return ordered[step], ordered[-1 - step]


@register_jitable
def _single(values: Any) -> Any:
    """Rounded to single precision, as MEDS stores them, so that every format gives the same risks."""
    return np.float64(np.float32(np.minimum(np.maximum(values, -1e38), 1e38)))
