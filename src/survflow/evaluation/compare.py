"""Two models on the same subjects, or the scores of several runs side by side."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from ..cohort.settings import DataSettings
from .contrast import Comparison, contrast
from .inputs import Outcomes, Risks, Times, prepare, read_sources
from .scores import ESTIMATORS, QUESTION
from .settings import EvaluationSettings

__all__ = ["Comparison", "paired_difference", "side_by_side"]


def paired_difference(
    first: Risks,
    second: Risks,
    outcomes: Outcomes = None,
    *,
    data: Outcomes = None,
    landmarks: Times = None,
    horizons: Times = None,
    settings: EvaluationSettings | None = None,
    data_settings: DataSettings | None = None,
) -> Comparison:
    """First less second in every metric, with the same subjects and censoring weights for both.

    The arguments are `evaluate`'s, but every subject given is scored: pass those that neither model saw.
    """
    settings = settings or EvaluationSettings()
    sources, cohort = read_sources([first, second], outcomes, data, data_settings)
    found = prepare(sources, cohort, landmarks, horizons, settings)
    return contrast(found.risk_sets, found.forecasts[0], found.forecasts[1], ESTIMATORS, settings.threshold)


def side_by_side(metrics: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """`landmark, horizon, cause, metric`, then each label's value; NaN where it has none."""
    values = {label: table.set_index([*QUESTION, "metric"])["value"] for label, table in metrics.items()}
    return (
        pd.concat(values, axis="columns")
        .reset_index()
        .sort_values(QUESTION, kind="stable", ignore_index=True)
    )
