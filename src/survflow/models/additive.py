"""A log hazard that is a sum of simple terms, and optionally of boosted trees."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats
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

    def copy(self, index: int) -> Additive:
        """One copy's sum of terms alone."""
        used = np.flatnonzero(self.coefficients[index].any(axis=(0, 1)))
        coefficients, shapes, base = (part[[index]] for part in (self.coefficients, self.shapes, self.base))
        return Additive(self.spec, self.terms.take(used), coefficients[..., used], shapes, base)

    def scaled(self, share: float) -> Additive:
        """With every term's effect multiplied by the share."""
        used = np.arange(len(self.terms.form) if share else 0)
        return replace(
            self, terms=self.terms.take(used), coefficients=self.coefficients[..., used] * np.float32(share)
        )

    def log_hazard(self, summaries: Floats) -> Floats:
        """(copies, causes, points, intervals)."""
        values = self.terms.expand(summaries)
        leading = self.coefficients.shape[:-1]
        scores = (self.coefficients.reshape(np.prod(leading), -1) @ values).reshape(*leading, len(summaries))
        total: Floats = self.base[:, :, None] + scores.swapaxes(-1, -2) @ self.shapes
        if self.forest is not None:
            total += self.forest.scores(summaries, leading[0] * leading[1]).reshape(total.shape)
        return total

    def hazard(self, inputs: Inputs) -> Floats:
        return np.exp(np.minimum(self.log_hazard(inputs.summaries), 20)).swapaxes(1, 2)
