"""The tables behind the charts: who is in each cell, calibration, decision curves and risk groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..metrics import Cell, Estimate, NotEstimableError, aalen_johansen, net_benefit, observed_risk
from .disclosure import SMALLEST_COUNT
from .forecasts import Forecast
from .risk_sets import RiskSet
from .scores import QUESTION, figures

THRESHOLDS = 25
GROUP_CURVE_STEPS = 24

Row = tuple[float, ...]


def cell_counts(risk_sets: Sequence[RiskSet], forecasts: Sequence[Forecast]) -> pd.DataFrame:
    """For each cell that can be estimated: its subjects, their events, and those at risk but left out."""

    def rows(cell: Cell, risk: Floats, at_risk: int) -> Iterator[Row]:
        yield len(cell), cell.cases, at_risk - len(cell)

    return _table(risk_sets, forecasts, rows, ["subjects", "events", "left_out"])


def calibration_curves(risk_sets: Sequence[RiskSet], forecasts: Sequence[Forecast]) -> pd.DataFrame:
    """Mean predicted and observed risk in up to ten groups of equal size, with about ten events to each."""

    def rows(cell: Cell, risk: Floats, at_risk: int) -> Iterator[Row]:
        groups = _quantile_groups(risk, int(np.clip(cell.cases // 10, 3, 10)))
        for group in np.unique(groups):
            members = groups == group
            with suppress(NotEstimableError):
                yield members.sum(), risk[members].mean(), *figures(_observed(cell, members))

    return _table(risk_sets, forecasts, rows, ["subjects", "predicted", "observed", "low", "high"])


def decision_curves(risk_sets: Sequence[RiskSet], forecasts: Sequence[Forecast]) -> pd.DataFrame:
    """Net benefit of acting on the risks, and of treating everyone, at thresholds around the base rate."""

    def rows(cell: Cell, risk: Floats, at_risk: int) -> Iterator[Row]:
        base_rate = observed_risk(cell).value
        highest = np.clip(np.ceil(base_rate * 60) / 20, 0.05, 0.9)
        for threshold in highest * np.arange(1, THRESHOLDS + 1) / THRESHOLDS:
            treat_all = (base_rate - threshold) / (1 - threshold)
            yield threshold, *figures(net_benefit(cell, risk, threshold)), treat_all

    return _table(risk_sets, forecasts, rows, ["threshold", "net_benefit", "low", "high", "treat_all"])


def risk_group_curves(risk_sets: Sequence[RiskSet], forecasts: Sequence[Forecast]) -> pd.DataFrame:
    """Observed incidence by third of predicted risk.

    It is read on a coarse grid, and ends before few are left, so that it shows nobody's own event time.
    """

    def rows(cell: Cell, risk: Floats, at_risk: int) -> Iterator[Row]:
        groups = _quantile_groups(risk, 3)
        for group in np.unique(groups):
            time, event = cell.follow_up.time[groups == group], cell.follow_up.event[groups == group]
            grid = np.linspace(0, cell.horizon, GROUP_CURVE_STEPS + 1)
            grid = grid[len(time) - np.searchsorted(np.sort(time), grid) >= SMALLEST_COUNT]
            for at, incidence in zip(grid, aalen_johansen(time, event, grid, cause=cell.cause), strict=True):
                yield group, at, incidence

    return _table(risk_sets, forecasts, rows, ["group", "time", "incidence"])


def _observed(cell: Cell, members: np.ndarray) -> Estimate:
    """Where a group's follow-up ended in events, nobody outlasts the horizon, and yet its risk is known."""
    try:
        return observed_risk(cell.subset(members))
    except NotEstimableError:
        if not cell.ended[members].any():
            raise
        share = cell.weight * members / cell.weight[members].sum()
        value = float(share @ cell.case)
        return cell.estimate(
            value, share * (cell.case - value), "share", support=int(np.count_nonzero(share))
        )


def _quantile_groups(risk: Floats, count: int) -> Ints:
    """Equal risks stay together, so there may be fewer groups than asked for."""
    count = int(np.clip(len(risk) // SMALLEST_COUNT, 1, count))
    return np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)


def _table(
    risk_sets: Sequence[RiskSet],
    forecasts: Sequence[Forecast],
    rows: Callable[[Cell, Floats, int], Iterator[Row]],
    columns: list[str],
) -> pd.DataFrame:
    found = []
    for risk_set, forecast in zip(risk_sets, forecasts, strict=True):
        for horizon, cause in forecast.questions:
            with suppress(NotEstimableError):  # the metrics table gives the reason
                cell, keep = risk_set.cell(horizon, cause)
                cell_rows = rows(cell, forecast.risks[cause, horizon][keep], len(risk_set))
                found += [(risk_set.landmark, horizon, cause, *row) for row in cell_rows]
    return pd.DataFrame(found, columns=[*QUESTION, *columns])
