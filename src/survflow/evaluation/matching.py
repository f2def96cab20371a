"""A table of risks and its outcomes, brought to the same ids and the same clock."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.files import Source, open_table
from ..cohort.ids import locate
from ..cohort.outcomes import read_outcomes
from ..cohort.settings import DataSettings
from ..cohort.times import DAY, from_dates, to_dates
from ..errors import SurvflowError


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
    if not stated.dated:
        return Cohort(records, outcomes)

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
    times = outcomes.columns.intersection(["time", "entry"])
    outcomes[times] = outcomes[times].sub(origins, axis="index") / DAY
    return Cohort(records, outcomes, origins=pd.Series(to_dates(origins), stated.ids))


def matched(risks: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """The table with its ids spelt as the cohort's, and with a landmark and a cause in every row."""
    subject, ids = pd.factorize(risks["subject_id"])
    known = pd.Index(cohort.outcomes["subject_id"])
    position = locate(pd.Index(ids), known)
    if unknown := int((position < 0).sum()):
        raise SurvflowError(
            f"{unknown:,} of the {len(ids):,} subjects with a risk have no outcome. Check that both tables "
            "use the same ids, or remove those subjects' risks."
        )
    if undated := int(cohort.outcomes["time"].iloc[position].isna().sum()):
        raise SurvflowError(
            f"{undated:,} subjects with a risk have no date to count from. Fill in their dates."
        )
    if "cause" not in risks and cohort.outcomes["event"].max() > 1:
        raise SurvflowError("The outcomes have several causes. Add a column `cause` to the risks.")
    risks = risks.assign(subject_id=known.take(position[subject]), cause=risks.get("cause", 1))
    if "landmark" in risks:
        return risks
    if cohort.origins is None:
        raise SurvflowError(
            "The prediction times are dates, but the outcomes' are numbers. Use one kind in both."
        )
    origins = from_dates(pd.DatetimeIndex(cohort.origins.reindex(risks["subject_id"])))
    return risks.assign(landmark=(risks["date"] - origins) / DAY)
