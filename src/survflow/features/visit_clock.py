"""Time counted in visits, as in the tutorial: a visit's hazard is that of the event before the next one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Bools
from ..cohort.cohort import Cohort
from ..errors import SurvflowError


def number_visits(records: pd.DataFrame) -> pd.DataFrame:
    """Replace each time by its visit's index, from 0. Static facts keep no time."""
    return records.assign(time=records.groupby("subject_id")["time"].rank(method="dense") - 1)


def count_in_visits(cohort: Cohort) -> Cohort:
    """An event after visit k happens at k + 1. Censoring after it is at k: that step was left unfinished."""
    if cohort.records["time"].isna().all():
        raise SurvflowError("Counting time in visits needs records with times; use `clock: calendar`.")
    records, outcomes = cohort.records, cohort.outcomes
    visits = records[["subject_id", "time"]].dropna().drop_duplicates()
    owner = pd.Index(outcomes["subject_id"]).get_indexer(pd.Index(visits["subject_id"]))
    owner, time = owner[owner >= 0], visits["time"].to_numpy()[owner >= 0]
    end = outcomes["time"].to_numpy()[owner]
    start = outcomes["entry"].to_numpy()[owner] if "entry" in outcomes else 0.0

    def count(which: Bools) -> pd.Series:
        return pd.Series(np.bincount(owner[which], minlength=len(outcomes)), outcomes.index, dtype=float)

    ended, completed = count(time < end), (count(time <= end) - 1).clip(lower=0)
    # Being seen before the origin, or before entry, is a condition of being in the cohort.
    entry = count(time < start)
    outcomes = outcomes.assign(time=ended.where(outcomes["event"] > 0, completed))
    if "entry" in outcomes or entry.any():
        outcomes = outcomes.assign(entry=entry.clip(upper=outcomes["time"]))
    return replace(cohort, records=number_visits(records), outcomes=outcomes)
