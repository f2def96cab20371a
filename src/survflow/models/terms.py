"""The additive model's terms: simple functions of one or two summaries."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints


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

    def expand(self, columns: Floats) -> Floats:
        """(columns, points) -> (terms, points)."""
        values, knot = columns[self.first], self.knot[:, None]
        for form in (Form.ABOVE, Form.BELOW, Form.PRODUCT, Form.EXCEEDS):
            rows = np.flatnonzero(self.form == form)
            if form is Form.PRODUCT:
                values[rows] = np.clip(values[rows] * columns[self.second[rows]], -6, 6)
            elif form is Form.EXCEEDS:
                other = columns[self.second[rows]]
                values[rows] = (values[rows] > other) & (other > 0)
            else:
                values[rows] = np.maximum((values[rows] - knot[rows]) * (1 if form is Form.ABOVE else -1), 0)
        return values
