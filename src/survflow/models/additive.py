"""A log hazard that is a sum of simple terms, and optionally of boosted trees."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit

from ..arrays import Floats, Ints
from ..features.design import Inputs
from .forest import Forest
from .specs import AdditiveSpec
from .terms import Terms


@dataclass(frozen=True)
class Additive:
    """log hazard = base + the sum over two shapes in time of shape × (coefficients · terms) + trees."""

    spec: AdditiveSpec
    terms: Terms
    coefficients: Floats  # (copies, causes, shapes, terms)
    shapes: Floats  # (copies, causes, shapes, intervals)
    base: Floats  # (copies, causes, intervals)
    forest: Forest | None = None

    @classmethod
    def load(cls, spec: AdditiveSpec, arrays: Mapping[str, Any]) -> Additive:
        terms = Terms(*(arrays[f"terms.{name}"] for name in Terms._fields))
        has_trees = "forest.output" in arrays
        forest = Forest(*(arrays[f"forest.{name}"] for name in Forest._fields)) if has_trees else None
        return cls(spec, terms, arrays["coefficients"], arrays["shapes"], arrays["base"], forest)

    def arrays(self) -> dict[str, Any]:
        arrays = {"coefficients": self.coefficients, "shapes": self.shapes, "base": self.base}
        for prefix, parts in (("terms", self.terms), ("forest", self.forest)):
            if parts is not None:
                arrays |= {f"{prefix}.{name}": array for name, array in parts._asdict().items()}
        return arrays

    def keeping(self, copies: Ints) -> Additive:
        used, causes = np.flatnonzero(self.coefficients[copies].any(axis=(0, 1, 2))), self.base.shape[1]
        forest = self.forest and self.forest.keeping((copies[:, None] * causes + np.arange(causes)).ravel())
        parts = self.coefficients[copies].take(used, axis=-1), self.shapes[copies], self.base[copies]
        return Additive(self.spec, self.terms.take(used), *parts, forest)

    def scaled(self, share: float) -> Additive:
        """With every term's effect multiplied by the share."""
        used = np.arange(len(self.terms.form) if share else 0)
        return replace(
            self, terms=self.terms.take(used), coefficients=self.coefficients[..., used] * np.float32(share)
        )

    def log_hazard(self, summaries: Floats) -> Floats:
        """(copies, causes, points, intervals)."""
        copies, causes, intervals = self.base.shape
        shape = (copies, causes, len(summaries), intervals)
        if self.forest is None:
            total = np.zeros(shape, np.float32)
        else:
            total = self.forest.scores(summaries, copies * causes).reshape(shape)
        # One layout, so that numba compiles one kernel.
        coefficients, shapes, base = (
            np.require(part, np.float32, ["C", "W"]) for part in (self.coefficients, self.shapes, self.base)
        )
        _add_terms(self.terms.expand(summaries), coefficients, shapes, base, total)
        return total

    def hazard(self, inputs: Inputs) -> Floats:
        total = self.log_hazard(inputs.summaries)
        return np.exp(np.minimum(total, 20, out=total), out=total).swapaxes(1, 2)


@njit(cache=True, nogil=True)
def _add_terms(values: Floats, coefficients: Floats, shapes: Floats, base: Floats, total: Floats) -> None:
    """Plain loops, since most coefficients are 0 and BLAS would bring threads of its own."""
    copies, causes, points, intervals = total.shape
    for copy in range(copies):
        for cause in range(causes):
            scores = np.zeros((2, points), np.float32)
            for term in range(len(values)):
                for shape in range(2):
                    coefficient = coefficients[copy, cause, shape, term]
                    for point in range(points * (coefficient != 0)):
                        scores[shape, point] += coefficient * values[term, point]
            for point in range(points):
                steady, drift = scores[0, point], scores[1, point]
                for j in range(intervals):
                    effect = steady * shapes[copy, cause, 0, j] + drift * shapes[copy, cause, 1, j]
                    total[copy, cause, point, j] += base[copy, cause, j] + effect
