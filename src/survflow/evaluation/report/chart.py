"""The geometry of a small line chart. The page's `chart` macro draws it as inline SVG."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats

WIDTH, HEIGHT = 340, 260
LEFT, RIGHT, TOP, BOTTOM = 56, 320, 10, 218


@dataclass(frozen=True)
class Series:
    """`style` names a CSS class. With `low` and `high`, a line gets a band and dots get whiskers."""

    label: str
    style: str
    x: ArrayLike
    y: ArrayLike
    kind: Literal["line", "steps", "dots"] = "line"
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True)
class Axis:
    """A range widened to round ticks."""

    label: str
    low: float
    high: float
    percent: bool = False
    whole: bool = False

    @property
    def values(self) -> Floats:
        span = self.high - self.low or abs(self.high) or 1.0
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(span / 6))
        step = max(steps[steps >= span / 6][0], self.whole)
        first = np.floor(self.low / step + 1e-9)
        return np.asarray(np.arange(first, max(np.ceil(self.high / step - 1e-9), first + 1) + 1) * step + 0.0)

    def place(self, values: ArrayLike, start: float, end: float) -> Floats:
        ticks = self.values
        share = (np.asarray(values, float) - ticks[0]) / np.ptp(ticks)
        return np.asarray(np.round(start + share * (end - start), 1))

    def ticks(self, start: float, end: float) -> list[tuple[float, str]]:
        labels = [f"{value * 100:g}%" if self.percent else f"{value:g}" for value in self.values]
        return list(zip(self.place(self.values, start, end).tolist(), labels, strict=True))


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: Sequence[Series]
    size = (WIDTH, HEIGHT)
    box = (LEFT, RIGHT, TOP, BOTTOM)

    def points(self, x: ArrayLike, y: ArrayLike) -> list[tuple[float, float]]:
        return list(
            zip(self.x.place(x, LEFT, RIGHT).tolist(), self.y.place(y, BOTTOM, TOP).tolist(), strict=True)
        )

    def path(self, series: Series) -> str:
        move = "H{} V{}" if series.kind == "steps" else "L{} {}"
        first, *rest = self.points(series.x, series.y)
        return " ".join(["M{} {}".format(*first), *(move.format(*point) for point in rest)])

    def interval_path(self, series: Series) -> str:
        if series.low is None or series.high is None:
            return ""
        lows, highs = self.points(series.x, series.low), self.points(series.x, series.high)
        if series.kind == "dots":
            return " ".join(f"M{x} {low} V{high}" for (x, low), (_, high) in zip(lows, highs, strict=True))
        return "M" + " L".join(f"{x} {y}" for x, y in [*lows, *reversed(highs)]) + " Z"
