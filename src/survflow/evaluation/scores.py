"""Every metric for every landmark, horizon and cause."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import metrics
from ..arrays import Ints
from ..metrics import Cell, Estimate, NotEstimableError
from .forecasts import Forecast
from .risk_sets import RiskSet

ESTIMATORS = {
    "c_index": "Uno's C",
    "auc": "Time-dependent AUC",
    "brier": "Brier score",
    "skill": "Brier skill",
    "observed_expected": "Observed / expected",
    "calibration_slope": "Calibration slope",
    "net_benefit": "Net benefit",
    "harrell_c": "Harrell's C",
    "antolini_c": "Antolini's C",
    "integrated_brier": "Integrated Brier score",
    "log_likelihood": "Log-likelihood",
    "d_calibration": "D-calibration distance",
}
MAIN_METRICS = ("c_index", "auc", "brier", "skill", "observed_expected", "calibration_slope")
QUESTION = ["landmark", "horizon", "cause"]
ROUNDING = 1e-5  # how far a curve in single precision may dip


class Question(NamedTuple):
    landmark: float
    horizon: float
    cause: int


@dataclass(frozen=True)
class Score:
    """An estimate, or the reason that there is none."""

    question: Question
    metric: str
    rows: Ints  # the subjects of the estimate's influence, as positions in the outcomes
    estimate: Estimate | None
    reason: str = ""


def score(
    risk_sets: Sequence[RiskSet],
    forecasts: Sequence[Forecast],
    names: Collection[str] = MAIN_METRICS,
    threshold: float = 0.1,
) -> Iterator[Score]:
    """The named metrics, wherever they apply. Lazy, since each holds a number for every subject."""
    for risk_set, forecast in zip(risk_sets, forecasts, strict=True):
        for horizon, cause in forecast.questions:
            question = Question(risk_set.landmark, horizon, cause)
            try:
                cell, keep = risk_set.cell(horizon, cause)
            except NotEstimableError as reason:
                applying = _estimators(forecast, question, risk_set, threshold)
                yield from (
                    Score(question, n, risk_set.rows, None, str(reason)) for n in names if n in applying
                )
                continue
            estimators = _estimators(forecast.subset(keep), question, risk_set, threshold)
            rows = risk_set.rows[keep]
            for name in filter(estimators.__contains__, names):
                try:
                    yield Score(question, name, rows, estimators[name](cell))
                except NotEstimableError as reason:
                    yield Score(question, name, rows, None, str(reason))


def tabulate(scores: Iterable[Score]) -> pd.DataFrame:
    """The `metrics` table. A figure that cannot be estimated is NaN, with its `reason`."""
    rows = [(*s.question, s.metric, *figures(s.estimate), s.reason) for s in scores]
    return pd.DataFrame(rows, columns=[*QUESTION, "metric", "value", "low", "high", "reason"])


def figures(estimate: Estimate | None) -> tuple[float, float, float]:
    return (estimate.value, estimate.low, estimate.high) if estimate else (np.nan, np.nan, np.nan)


def select(table: pd.DataFrame, question: Question) -> pd.DataFrame:
    """A table's rows for one landmark, horizon and cause."""
    return table[(table[QUESTION] == list(question)).all(axis="columns")]


def _estimators(
    forecast: Forecast, question: Question, risk_set: RiskSet, threshold: float
) -> dict[str, Callable[[Cell], Estimate]]:
    """The metrics that this forecast holds enough for."""
    _, horizon, cause = question
    risk, times = forecast.risks[cause, horizon], forecast.times(horizon, cause)
    found: dict[str, Callable[[Cell], Estimate]] = {
        "c_index": lambda cell: metrics.uno_c(cell, risk),
        "auc": lambda cell: metrics.auc(cell, risk),
        "brier": lambda cell: metrics.brier(cell, risk),
        "skill": lambda cell: metrics.skill(cell, risk),
        "observed_expected": lambda cell: metrics.observed_expected(cell, risk),
        "calibration_slope": lambda cell: metrics.calibration_slope(cell, risk),
        "net_benefit": lambda cell: metrics.net_benefit(cell, risk, threshold),
        "harrell_c": lambda cell: metrics.harrell_c(cell, risk),
    }
    if len(times) < 2:
        return found

    def rising(cause: int) -> np.ndarray:
        curves = forecast.curves(times, cause)
        if (np.diff(curves) < -ROUNDING).any():
            raise NotEstimableError("some risks fall as the horizon grows")
        return curves

    seen = np.flatnonzero(np.bincount(risk_set.follow_up.event)).tolist()
    others = {*seen, *forecast.causes} - {0, cause}
    found["integrated_brier"] = lambda cell: metrics.integrated_brier(
        cell, times, forecast.curves(times, cause)
    )
    if all((other, time) in forecast.risks for other in others for time in times):
        found["log_likelihood"] = lambda cell: metrics.log_likelihood(
            cell,
            times,
            rising(cause),
            np.sum([rising(other) for other in others], axis=0) if others else None,
        )
    if not others:
        found["antolini_c"] = lambda cell: metrics.antolini_c(cell, times, forecast.curves(times, cause))
        found["d_calibration"] = lambda cell: metrics.d_calibration(cell, times, rising(cause))
    return found
