"""The subjects who can be scored at each landmark."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..metrics import Cell, FollowUp

LEAST_CHANCE_FOLLOWED = 0.25


@dataclass(frozen=True)
class RiskSet:
    """Those with entry <= landmark < time, and their follow-up from the landmark on."""

    landmark: float
    rows: Ints  # their positions in the outcomes
    subject_ids: pd.Index
    follow_up: FollowUp
    _cells: dict[tuple[float, int], tuple[Cell, Bools]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def points(self) -> pd.DataFrame:
        return pd.DataFrame({"subject_id": self.subject_ids, "time": float(self.landmark)})

    def subset(self, keep: Bools) -> RiskSet:
        return RiskSet(self.landmark, self.rows[keep], self.subject_ids[keep], self.follow_up.subset(keep))

    def cell(self, horizon: float, cause: int) -> tuple[Cell, Bools]:
        """The cell, and who is in it.

        Those who could hardly have been followed to the horizon are left out, by their history alone: no
        weight can stand in for controls that were never seen. Where follow-up is short for everyone the
        bar drops to half of the average chance, so Kaplan-Meier weights leave nobody out.
        """
        if (horizon, cause) not in self._cells:
            cell = Cell(self.follow_up, horizon, cause)
            chance = self.follow_up.chance_followed(horizon)
            keep = chance >= min(LEAST_CHANCE_FOLLOWED, chance.mean() / 2)
            self._cells[horizon, cause] = cell if keep.all() else cell.subset(keep), keep
        return self._cells[horizon, cause]


def entries(outcomes: pd.DataFrame) -> Floats:
    """Nobody is at risk before the origin, since only those who reached it are in the data."""
    return outcomes["entry"].to_numpy(float) if "entry" in outcomes else np.zeros(len(outcomes))


def at_risk(outcomes: pd.DataFrame, landmarks: Iterable[float]) -> list[RiskSet]:
    """One risk set for each landmark, with Kaplan-Meier weights."""
    time, event = outcomes["time"].to_numpy(float), outcomes["event"].to_numpy()
    entry, ids, risk_sets = entries(outcomes), pd.Index(outcomes["subject_id"]), []
    for landmark in landmarks:
        rows = np.flatnonzero(~(entry > landmark) & (time > landmark))
        risk_sets.append(RiskSet(landmark, rows, ids[rows], FollowUp(time[rows] - landmark, event[rows])))
    return risk_sets


def stacked_points(risk_sets: Sequence[RiskSet]) -> pd.DataFrame:
    """Every risk set's points, one after another."""
    return pd.concat([risk_set.points for risk_set in risk_sets], ignore_index=True)


def split_points(risk_sets: Sequence[RiskSet]) -> Ints:
    """Where `np.split` cuts values for the stacked points back into risk sets."""
    return np.cumsum([len(risk_set) for risk_set in risk_sets])[:-1]
