"""Time counted in visits, as in the tutorial: a visit's hazard is that of the event before the next one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..errors import SurvflowError


def number_visits(records: pd.DataFrame) -> pd.DataFrame:
    """Replace each time by its visit's index, from 0. Static facts keep no time."""
    return records.assign(time=records.groupby("subject_id")["time"].rank(method="dense") - 1)


def visits_before(records: pd.DataFrame, moments: pd.DataFrame, *, inclusive: bool) -> pd.Series:
    """How many visits precede each `subject_id, time`."""
    visits = records[["subject_id", "time"]].dropna().drop_duplicates()
    asked = pd.DataFrame({"subject_id": moments["subject_id"], "moment": moments["time"]})
    pairs = asked.assign(row=np.arange(len(asked))).merge(visits)
    earlier = pairs["time"] <= pairs["moment"] if inclusive else pairs["time"] < pairs["moment"]
    return pd.Series(np.bincount(pairs["row"][earlier], minlength=len(asked)), moments.index, dtype=float)


def count_in_visits(cohort: Cohort) -> Cohort:
    """An event after visit k happens at k + 1. Censoring after it is at k: that step was left unfinished."""
    if cohort.records["time"].isna().all():
        raise SurvflowError("Counting time in visits needs records with times; use `clock: calendar`.")
    records, outcomes = cohort.records, cohort.outcomes
    ended = visits_before(records, outcomes, inclusive=False)
    completed = (visits_before(records, outcomes, inclusive=True) - 1).clip(lower=0)
    # Being seen before the origin, or before entry, is a condition of being in the cohort.
    entry = visits_before(records, outcomes.assign(time=outcomes.get("entry", 0.0)), inclusive=False)
    outcomes = outcomes.assign(time=ended.where(outcomes["event"] > 0, completed))
    if "entry" in outcomes or entry.any():
        outcomes = outcomes.assign(entry=entry.clip(upper=outcomes["time"]))
    return replace(cohort, records=number_visits(records), outcomes=outcomes)
