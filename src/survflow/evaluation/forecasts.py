"""Risks for a risk set, in one shape whether they came from a model or from a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats
from .risk_sets import RiskSet, split_points, stacked_points

if TYPE_CHECKING:
    from ..models.model import Model

CURVE_STEPS = 10

Grids = Mapping[float, Sequence[float]]  # horizon -> the rising times at which its curves are read


@dataclass(frozen=True)
class Forecast:
    """`risks[cause, time]` has one risk for each subject of a risk set."""

    risks: Mapping[tuple[int, float], Floats]
    grids: Grids

    @classmethod
    def from_incidence(cls, incidence: Floats, causes: Sequence[int], grids: Grids) -> Forecast:
        """incidence: (subjects, causes, `grid_times(grids)`)."""
        by_cause = np.ascontiguousarray(incidence.transpose(1, 2, 0), dtype=np.float64)
        times = grid_times(grids)
        return cls({(c, t): by_cause[i, j] for i, c in enumerate(causes) for j, t in enumerate(times)}, grids)

    @property
    def causes(self) -> list[int]:
        return sorted({cause for cause, _ in self.risks})

    @property
    def questions(self) -> list[tuple[float, int]]:
        """Each horizon and cause that it answers."""
        return [(h, cause) for h in sorted(self.grids) for cause in self.causes if (cause, h) in self.risks]

    def subset(self, keep: Bools) -> Forecast:
        return (
            self
            if keep.all()
            else Forecast({key: risk[keep] for key, risk in self.risks.items()}, self.grids)
        )

    def shared_with(self, other: Forecast) -> Forecast:
        """Only the questions that the other answers too, on the times that both have."""
        risks = {key: risk for key, risk in self.risks.items() if key in other.risks}
        horizons = self.grids.keys() & other.grids.keys()
        return Forecast(risks, {h: sorted({*self.grids[h]} & {*other.grids[h]}) for h in horizons})

    def times(self, horizon: float, cause: int) -> Floats:
        return np.array([time for time in self.grids[horizon] if (cause, time) in self.risks])

    def curves(self, times: Floats, cause: int) -> Floats:
        """Shape (subjects, times)."""
        return np.column_stack([self.risks[cause, time] for time in times])


def model_grids(model: Model, horizons: Sequence[float]) -> Grids:
    """Equal steps up to each horizon, so that a cell's scores do not depend on the other horizons."""
    steps = {horizon: horizon * np.arange(1, CURVE_STEPS) / CURVE_STEPS for horizon in horizons}
    whole = np.ceil if model.card.clock == "visits" else np.asarray
    return {horizon: np.unique(np.r_[whole(times), horizon]).tolist() for horizon, times in steps.items()}


def grid_times(grids: Grids) -> list[float]:
    return sorted({time for grid in grids.values() for time in grid})


def forecast(
    model: Model, records: pd.DataFrame, risk_sets: Sequence[RiskSet], grids: Grids
) -> list[Forecast]:
    """The model's forecast for each risk set, from records on its clock."""
    incidence = model.incidence(records, stacked_points(risk_sets), grid_times(grids))
    parts = np.split(incidence, split_points(risk_sets))
    return [Forecast.from_incidence(part, model.card.causes, grids) for part in parts]
