"""The additive model's terms: simple functions of one or two summaries."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit

from ..arrays import Floats, Ints

BLOCK = 120  # points at a time, which stay in the cache


class Form(IntEnum):
    LINEAR = 0
    ABOVE = 1  # how far the summary is above the knot
    BELOW = 2
    PRODUCT = 3
    EXCEEDS = 4  # both codes were seen and the first summary is the larger: which came first, or last
    DRIFT = 5  # linear, with an effect that changes along the horizon


class Terms(NamedTuple):
    """One entry a term."""

    form: Ints
    first: Ints
    second: Ints
    knot: Floats

    @classmethod
    def of(cls, form: Form, first: Ints | int, second: Ints | int = 0, knot: Floats | float = 0.0) -> Terms:
        parts = np.broadcast_arrays(int(form), first, second, knot)
        return cls(*(part.astype(kind) for part, kind in zip(parts, "iiif", strict=True)))

    @classmethod
    def join(cls, *several: Terms) -> Terms:
        return cls(*map(np.concatenate, zip(*several, strict=True)))

    def take(self, index: Ints) -> Terms:
        return Terms(self.form[index], self.first[index], self.second[index], self.knot[index])

    def expand(self, summaries: Floats, points: Ints | None = None) -> Floats:
        """(terms, points), for these rows of the summaries or for all."""
        points = np.arange(len(summaries)) if points is None else points
        values = np.empty((len(self.form), len(points)), np.float32)
        _expand(*self, summaries, points, np.empty((summaries.shape[1], BLOCK), np.float32), values)
        return values


@njit(cache=True, nogil=True)
def _expand(
    form: Ints,
    first: Ints,
    second: Ints,
    knot: Floats,
    table: Floats,
    points: Ints,
    block: Floats,
    values: Floats,
) -> None:
    zero, limit = np.float32(0), np.float32(6)
    for start in range(0, len(points), BLOCK):
        size = min(BLOCK, len(points) - start)
        for i in range(size):
            for column in range(len(block)):
                block[column, i] = table[points[start + i], column]
        for term in range(len(form)):
            a, b, out = block[first[term]], block[second[term]], values[term, start : start + size]
            kind, at = form[term], knot[term]
            for i in range(size):
                if kind == Form.ABOVE.value:
                    out[i] = max(a[i] - at, zero)
                elif kind == Form.BELOW.value:
                    out[i] = max(at - a[i], zero)
                elif kind == Form.PRODUCT.value:
                    out[i] = min(max(a[i] * b[i], -limit), limit)
                elif kind == Form.EXCEEDS.value:
                    out[i] = (a[i] > b[i]) & (b[i] > zero)
                else:
                    out[i] = a[i]
