"""A table of risks and its outcomes, brought to the same ids and the same clock."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.files import Source, open_table
from ..cohort.ids import locate
from ..cohort.outcomes import read_outcomes
from ..cohort.reading import DAYS_IN, Reading
from ..cohort.settings import DataSettings
from ..cohort.times import DAY, from_dates, to_dates
from ..errors import SurvflowError
from .disclosure import masked


def outcomes_alone(source: Source, risks: pd.DataFrame, settings: DataSettings) -> Cohort:
    """A cohort with no records.

    Dated outcomes count from the origins that the risks' dates and landmarks imply; failing that, from
    index dates; failing that, from the earliest prediction date.
    """
    if "cause" in risks and risks["cause"].max() > 1 and not settings.event_labels:
        # The risks show that 2 is a cause, so outcomes of only 1 and 2 are not ambiguous.
        settings = settings.model_copy(update={"event_labels": {str(k): k for k in range(100)}})
    stated = read_outcomes(open_table(source, settings, label="outcomes"))
    records = pd.DataFrame({"subject_id": stated.ids[:0], "time": 0.0, "code": "", "numeric_value": 0.0})
    records = records.astype({"code": "category"})
    outcomes = pd.DataFrame({"subject_id": stated.ids, "time": stated.time, "event": stated.event})
    if stated.entry is not None:
        outcomes["entry"] = stated.entry
    times = outcomes.columns.intersection(["time", "entry"])
    if not stated.dated:
        if "date" in risks:  # then its landmarks and horizons are days
            outcomes[times] *= DAYS_IN[settings.duration_unit or "d"]
        return Cohort(records, outcomes, Reading(dated="date" in risks))

    if "date" in risks and "landmark" in risks:
        implied = (risks["date"] - risks["landmark"] * DAY).groupby(risks["subject_id"]).first()
        origins = np.append(implied.to_numpy(), np.nan)[locate(stated.ids, implied.index)]
    elif stated.index_dates is not None:
        origins = stated.index_dates
    elif "date" in risks:
        origins = np.full(len(outcomes), risks["date"].min())
    else:
        raise SurvflowError(
            "The outcomes have dates, but nothing says from which date the landmarks count. Give the risks' "
            "`prediction_time` as dates, add `index_date` to the outcomes, or give the records as `data`."
        )
    outcomes[times] = outcomes[times].sub(origins, axis="index") / DAY
    return Cohort(records, outcomes, Reading(dated=True), origins=pd.Series(to_dates(origins), stated.ids))


def matched(risks: pd.DataFrame, cohort: Cohort, notes: list[str]) -> pd.DataFrame:
    """The rows of the cohort's subjects, with its spelling of their ids, a landmark and a cause."""
    subject, ids = pd.factorize(risks["subject_id"])
    known = pd.Index(cohort.outcomes["subject_id"])
    position = locate(pd.Index(ids), known)
    if (position < 0).all():
        raise SurvflowError(
            f"None of the {len(ids):,} subjects with a risk has an outcome. Use the same ids in both tables."
        )
    if unknown := int((position < 0).sum()):
        notes.append(f"{masked(unknown)} subjects have a risk but no outcome, and are not scored.")
    if "date" in risks and cohort.origins is None:
        notes.append(
            "The risks count in days, so the outcomes' times are read as days, or in `cohort.duration_unit`."
        )
    if undated := int(cohort.outcomes["time"].iloc[position[position >= 0]].isna().sum()):
        raise SurvflowError(
            f"{undated:,} subjects with a risk have no date to count from. Fill in their dates."
        )
    if "cause" not in risks and cohort.outcomes["event"].max() > 1:
        raise SurvflowError("The outcomes have several causes. Add a column `cause` to the risks.")
    risks = risks.assign(subject_id=known.take(position[subject]), cause=risks.get("cause", 1))
    risks = risks[position[subject] >= 0]
    if "landmark" in risks:
        return risks
    if cohort.origins is None:
        raise SurvflowError(
            "The prediction times are dates, but the outcomes' are numbers. Use one kind in both."
        )
    origins = from_dates(pd.DatetimeIndex(cohort.origins.reindex(risks["subject_id"])))
    return risks.assign(landmark=(risks["date"] - origins) / DAY)
