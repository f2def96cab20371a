"""Two forecasts on the same subjects: the difference of their scores, and its uncertainty."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..metrics import Estimate
from .forecasts import Forecast
from .risk_sets import RiskSet
from .scores import QUESTION, Score, score

FIGURES = ["first", "second", "difference", "standard_error", "low", "high"]


@dataclass(frozen=True)
class Comparison:
    """Both tables end in `first, second, difference, standard_error, low, high`, of first less second."""

    cells: pd.DataFrame  # landmark, horizon, cause, metric; NaN where either cannot be estimated
    overall: pd.DataFrame  # indexed by metric: the mean over the cells in which both can


def contrast(
    risk_sets: Sequence[RiskSet],
    first: Sequence[Forecast],
    second: Sequence[Forecast],
    names: Collection[str],
    threshold: float = 0.1,
) -> Comparison:
    """Compare on the questions that both answer."""
    shared = [(a.shared_with(b), b.shared_with(a)) for a, b in zip(first, second, strict=True)]
    ours, theirs = (score(risk_sets, side, names, threshold) for side in zip(*shared, strict=True))
    pairs = list(zip(ours, theirs, strict=True))
    cells = [(*a.question, a.metric, *_figures([(a, b)])) for a, b in pairs]
    overall = {name: _figures([(a, b) for a, b in pairs if a.metric == name]) for name in names}
    return Comparison(
        pd.DataFrame(cells, columns=[*QUESTION, "metric", *FIGURES]),
        pd.DataFrame(list(overall.values()), pd.Index(list(overall), name="metric"), FIGURES),
    )


def average(scores: Sequence[Score]) -> Estimate | None:
    """The mean of the estimable scores. A subject counts once, at however many landmarks they are scored."""
    found = [(s.rows, s.estimate) for s in scores if s.estimate]
    if not found:
        return None
    rows = np.concatenate([rows for rows, _ in found])
    influence = np.bincount(rows, np.concatenate([e.influence for _, e in found])) / len(found)
    value = float(np.mean([e.value for _, e in found]))
    return Estimate.from_influence(value, influence, support=max(e.support for _, e in found))


def _figures(pairs: Sequence[tuple[Score, Score]]) -> tuple[float, ...]:
    both = [(a, b) for a, b in pairs if a.estimate and b.estimate]
    first, second = average([a for a, _ in both]), average([b for _, b in both])
    if not first or not second:
        return (np.nan,) * len(FIGURES)
    gap = Estimate.from_influence(
        first.value - second.value, first.influence - second.influence, support=first.support
    )
    return first.value, second.value, gap.value, gap.standard_error, gap.low, gap.high
