"""Two models on the same subjects."""

from __future__ import annotations

from ..cohort.settings import DataSettings
from .contrast import Comparison, contrast
from .inputs import Outcomes, Risks, Times, prepare, read_sources
from .scores import ESTIMATORS
from .settings import EvaluationSettings

__all__ = ["Comparison", "paired_difference"]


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
