"""Who has a risk in a table at each landmark. That must not depend on what came later."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..cohort.cohort import Cohort
from ..errors import SurvflowError
from .disclosure import masked
from .forecasts import Forecast
from .risk_sets import RiskSet, entries
from .risk_table import AT_LANDMARKS

BEYOND_CHANCE = 0.01


def with_risks(cohort: Cohort, risks: pd.DataFrame, notes: list[str]) -> Cohort:
    """The subjects who are in the table. Those at risk at none of its landmarks are not missed."""
    outcomes, landmarks = cohort.outcomes, np.unique(risks["landmark"])
    has_risk = outcomes["subject_id"].isin(risks["subject_id"])
    is_at_risk = np.searchsorted(landmarks, entries(outcomes)) < np.searchsorted(landmarks, outcomes["time"])
    if missed := int((is_at_risk & ~has_risk).sum()):
        notes.append(f"{masked(missed)} subjects have an outcome but no risk, and are not scored.")
    return cohort if has_risk.all() else cohort.subset(outcomes["subject_id"][has_risk])


def check_shared(risks: pd.DataFrame, outcomes: pd.DataFrame) -> None:
    """Refuse times that are each subject's own: one apiece, or such that most of those at risk lack one.

    A subject's own last visit is the usual case: with no signal at all, it can give a C of 0.72.
    """
    points = risks[["subject_id", "landmark"]].drop_duplicates().merge(outcomes, on="subject_id")
    is_scored = points["landmark"].between(entries(points), points["time"], inclusive="left")
    scored = is_scored.groupby(points["landmark"]).sum()
    entered, left = (
        np.searchsorted(np.sort(times), scored.index, side="right")
        for times in (entries(outcomes), outcomes["time"])
    )
    missing = entered - left - scored
    if (missing > scored).any() or (missing.sum() > 0 and points["subject_id"].is_unique):
        raise SurvflowError(
            f"The {len(scored):,} prediction times are not landmarks shared among subjects: in "
            f"{missing.sum():,} cases a subject of the table is at risk at one and has no risk there. Scores "
            f"at each subject's own time, such as their last visit or their entry, are biased. {AT_LANDMARKS}"
        )


def covered(risk_set: RiskSet, risks: pd.DataFrame) -> RiskSet:
    """Those of the risk set who are in the table at its landmark, provided that the others fared alike."""
    has_risk = risk_set.subject_ids.isin(risks["subject_id"][risks["landmark"] == risk_set.landmark])
    if has_risk.all():
        return risk_set
    from scipy.stats import mannwhitneyu  # slow to load, and seldom needed

    time = risk_set.follow_up.time
    if not has_risk.any() or mannwhitneyu(time[has_risk], time[~has_risk]).pvalue < BEYOND_CHANCE:
        raise SurvflowError(
            f"{(~has_risk).sum():,} subjects at risk at landmark {risk_set.landmark:g} have no risk there, "
            f"and their follow-up differs from the others', so the scores would be biased. {AT_LANDMARKS}"
        )
    return risk_set.subset(has_risk)


def table_forecast(risks: pd.DataFrame, risk_set: RiskSet, horizons: Collection[float]) -> Forecast:
    """Rows of subjects who are not at risk at their landmark play no part."""
    found: dict[tuple[int, float], Floats] = {}
    for _, rows in risks[risks["landmark"] == risk_set.landmark].groupby(["cause", "horizon"]):
        cause, horizon = int(rows["cause"].iloc[0]), float(rows["horizon"].iloc[0])
        risk = rows.set_index("subject_id")["risk"].reindex(risk_set.subject_ids).to_numpy(float)
        if missing := int(np.isnan(risk).sum()):
            raise SurvflowError(
                f"{missing:,} subjects at risk at landmark {risk_set.landmark:g} have no risk for horizon "
                f"{horizon:g} and cause {cause}. Give everyone a `risk` for the same horizons and causes."
            )
        found[cause, horizon] = risk
    times = sorted({horizon for _, horizon in found})
    return Forecast(found, {h: times[: k + 1] for k, h in enumerate(times) if h in horizons})
