"""Risk sets with the censoring weights that the data calls for."""

from __future__ import annotations

from collections.abc import Iterable

from ..cohort.cohort import Cohort
from .risk_sets import RiskSet, at_risk
from .settings import EvaluationSettings


def weighted_risk_sets(
    cohort: Cohort, landmarks: Iterable[float], horizon: float, settings: EvaluationSettings
) -> list[RiskSet]:
    """`horizon` is the longest that will be scored."""
    risk_sets = at_risk(cohort.outcomes, landmarks)
    if settings.censoring == "kaplan_meier" or cohort.records.empty:
        return risk_sets
    from .censoring import weigh_by_history  # LightGBM takes a second to load

    return weigh_by_history(cohort, risk_sets, horizon)
