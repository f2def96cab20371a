"""The audit of label leakage: codes and columns that all but announce the outcome."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd
from scipy.special import betainc

from ..cohort.cohort import Cohort
from ..metrics import NotEstimableError, concordance
from .audit import Audit
from .disclosure import SMALLEST_COUNT
from .sampling import sample_cohort

MOST_SUBJECTS = 20_000
MOST_MEASUREMENTS = 1000
MOST_NAMED = 8
NEARLY_ALL = 0.95
NEARLY_PERFECT = 0.98  # as a C-index or an AUC
IMMINENT = 0.02  # of the median time to an event
IMMINENT_DAYS = 30  # at most, where times are dates
BY_CHANCE = 1e-3  # that a sound cohort fails one of the checks on codes
FEWEST_MEASURED = 40


def audit_label_leakage(cohort: Cohort) -> Audit:
    """Name whatever tells who has an event, or when. Only codes that many subjects hold are ever named."""
    cohort = sample_cohort(cohort, MOST_SUBJECTS)
    outcomes = cohort.outcomes.set_index("subject_id")
    records = cohort.records.sort_values("time", na_position="first", kind="stable", ignore_index=True)
    subject = outcomes.index.get_indexer(pd.Index(records["subject_id"]))
    records = records.assign(
        subject_id=subject,
        exit=outcomes["time"].to_numpy()[subject],
        event=outcomes["event"].to_numpy()[subject],
    )
    suspects = dict([*_telling_values(records), *_telling_codes(records, outcomes, cohort.reading.dated)])
    if not suspects:
        return Audit(name="label_leakage", passed=True, message="No code or column announces the outcome.")
    named = "; ".join(f"{code!r} {how}" for code, how in sorted(suspects.items())[:MOST_NAMED])
    more = f"; and {len(suspects) - MOST_NAMED} more" if len(suspects) > MOST_NAMED else ""
    remedy = (
        "Unless this is truly known beforehand, leave it out of the data: the scores will not hold in use."
    )
    return Audit(name="label_leakage", passed=False, message=f"{named}{more}. {remedy}")


def _telling_codes(records: pd.DataFrame, outcomes: pd.DataFrame, dated: bool) -> Iterator[tuple[str, str]]:
    """Codes whose holders nearly all share one fate, far beyond what the others' rate explains."""
    marked = records[records["numeric_value"] != 0]  # a flag that is off marks nobody
    first = marked.drop_duplicates(["code", "subject_id"])
    from_the_start = (~(first["time"] > 0)).groupby(first["code"], observed=True).all()
    for causes in _fates(outcomes["event"]):
        # A grave diagnosis during follow-up may always end in the event; but nearly every event will not
        # also have had that diagnosis.
        hit, events = first["event"].isin(causes), outcomes["event"].isin(causes)
        covers_events = hit.groupby(first["code"], observed=True).sum() >= NEARLY_ALL * events.sum()
        for code in _beyond_chance(first["code"], hit, events.mean()):
            if from_the_start[code] or covers_events[code]:
                yield code, "is held almost only by those who have the event"

    notice = IMMINENT * outcomes.loc[outcomes["event"] > 0, "time"].median()
    notice = min(notice, IMMINENT_DAYS) if dated else notice
    imminent = (records["event"] > 0) & (records["exit"] - records["time"] <= notice)
    for code in _beyond_chance(first["code"], imminent[first.index], imminent.mean()):
        yield code, "is nearly always followed at once by the event"


def _fates(event: pd.Series[int]) -> list[list[int]]:
    """Each cause, and any of them."""
    causes = [cause for cause in event.unique().tolist() if cause]
    return [[cause] for cause in causes] + [causes] * (len(causes) > 1)


def _beyond_chance(code: pd.Series, hit: pd.Series, usual: float) -> list[str]:
    counts = hit.groupby(code, observed=True).agg(["sum", "size"])
    counts = counts[counts["size"] >= SMALLEST_COUNT]
    chance = betainc(counts["sum"], counts["size"] - counts["sum"] + 1, usual)  # the binomial upper tail
    share = counts["sum"] / counts["size"]
    marked = (share >= NEARLY_ALL) & (1 - share <= (1 - usual) / 10) & (chance * len(counts) < BY_CHANCE)
    return [str(name) for name in counts.index[marked]]


def _telling_values(records: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Measurements that order the exits, or split events from censorings, almost without a fault."""
    valued = records.dropna(subset="numeric_value")
    first, last = (valued.drop_duplicates(["code", "subject_id"], keep=end) for end in ("first", "last"))
    common = first["code"].value_counts().loc[lambda n: n >= FEWEST_MEASURED].index[:MOST_MEASUREMENTS]
    for code, rows in last[last["code"].isin(common)].groupby("code", observed=True):
        for causes in _fates(rows["event"]):
            case = rows["event"].isin(causes)
            if min(case.sum(), (~case).sum()) >= SMALLEST_COUNT and _orders(
                ~case, case, rows["numeric_value"]
            ):
                yield str(code), "separates those who have the event from the rest"
    for code, rows in first[first["code"].isin(common)].groupby("code", observed=True):
        ended = rows["event"] > 0
        if ended.sum() >= SMALLEST_COUNT and _orders(rows["exit"], ended, rows["numeric_value"]):
            yield str(code), "gives away the time of the event"


def _orders(time: pd.Series, event: pd.Series, value: pd.Series) -> bool:
    with suppress(NotEstimableError):
        return abs(concordance(time, event, value) - 0.5) >= NEARLY_PERFECT - 0.5
    return False
