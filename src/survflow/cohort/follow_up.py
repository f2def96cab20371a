"""When each subject's follow-up starts and ends, and how: from a table, or from the declared question."""

from __future__ import annotations

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import SurvflowError
from .flow import Flow
from .history import History
from .outcomes import Stated
from .reading import DAYS_IN
from .times import DAY, REST_OF_DAY, YEAR, from_dates

_LONGEST_SILENCE = 10 * YEAR


class Outcomes(NamedTuple):
    """By subject, with times counted from the origin."""

    time: Floats
    event: Ints
    entry: Floats


def stated_follow_up(stated: Stated, row: Ints, history: History, flow: Flow) -> Outcomes:
    """`row` is each subject's position in `stated`."""
    reading, origins = history.reading, history.origins
    if reading.settings.declares_an_end:
        flow.note("the table of outcomes ends follow-up; the declared end is not applied")
    time = stated.time[row]
    entry = None if stated.entry is None else stated.entry[row]
    if reading.dated and not stated.dated:
        if reading.settings.duration_unit is None:
            raise SurvflowError(
                "The records have dates, but the outcomes' times are numbers of an unknown unit. "
                "Give the outcomes as dates, or set `cohort.duration_unit` to h, d, w, mo or y."
            )
        days = DAYS_IN[reading.settings.duration_unit]
        return Outcomes(time * days, stated.event[row], np.zeros(len(row)) if entry is None else entry * days)
    flow.remove(
        "outcome before the origin",
        history.before_origin(time, origins),
        unasked=reading.settings.origin is None,
    )
    if entry is None:
        entry = np.fmax(_entry(history), origins)
    return Outcomes(_since_origin(time, history), stated.event[row], _since_origin(entry, history))


def declared_follow_up(history: History, flow: Flow) -> Outcomes:
    """The first event within observation. At a tie the lowest cause wins, and an event beats censoring."""
    origins = history.origins
    end = _end_of_observation(history)
    entry = _entry(history)
    flow.remove("not under observation at or after the origin", ~(end >= origins) | np.isnan(entry))
    events = np.fmin(history.first_events(), np.inf)
    first = events.min(axis=0)
    is_seen = first <= end
    if unseen := int((flow.kept & np.isfinite(first) & ~is_seen).sum()):
        flow.note(f"{unseen:,} events after the end of observation counted as censored")
    time = _since_origin(np.where(is_seen, first, end), history)
    return Outcomes(time, np.where(is_seen, events.argmin(axis=0) + 1, 0), _since_origin(entry, history))


def _since_origin(time: Floats, history: History) -> Floats:
    return np.maximum((time - history.origins) / history.unit, 0.0)


def _entry(history: History) -> Floats:
    """Those first observed after their origin had to survive until then to be in the data."""
    if history.periods is None and not history.reading.settings.origin_is_on_the_calendar:
        return history.origins
    return np.maximum(history.observed()[0], history.origins)


def _end_of_observation(history: History) -> Floats:
    settings, origins = history.reading.settings, history.origins
    if history.periods is None and not settings.declares_an_end:
        raise SurvflowError(
            "The data does not say when each subject's follow-up ends, and censoring at the last record "
            "would overstate risk. Set `cohort.export_date`, `cohort.window` or `cohort.censoring_codes`, "
            "or give a table of outcomes."
        )
    end = history.observed()[1]
    exported = _export_time(history)
    # Observation periods are trusted past the latest record, but not a stand-in for "still open" like 9999.
    is_open = end > exported + (0 if settings.export_date is not None else _LONGEST_SILENCE)
    end = np.where(is_open, exported, end)
    if settings.window:
        end = np.minimum(end, _first_lapse(history, history.span(settings.window)))
    marked = history.first_since_origin(settings.censoring_codes)
    return np.where(marked < end, np.maximum(marked, origins), end)


def _export_time(history: History) -> float:
    """The declared date, or else the latest time in the data, past which nothing can have been seen."""
    declared, dated = history.reading.settings.export_date, history.reading.dated
    if declared is None or declared == "latest":
        return max(
            float(np.fmax.reduce(part.time, initial=-np.inf)) for part in (history.records, history.endings)
        )
    if isinstance(declared, date) != dated:
        raise SurvflowError(
            f"`cohort.export_date` must be a {'date' if dated else 'number'}, as the data's times are."
        )
    if not isinstance(declared, date):
        return declared
    has_times_of_day = bool((history.first_seen % DAY > 0).any() or (history.endings.time % DAY > 0).any())
    return float(from_dates(pd.DatetimeIndex([declared]))[0]) + REST_OF_DAY * has_times_of_day


def _first_lapse(history: History, window: float) -> Floats:
    """When a whole window first passes with no record.

    A later return does not reopen follow-up: only survivors return, so that would understate risk.
    """
    records, origins = history.records, history.origins
    following = np.append(records.time[1:], np.inf)
    following[:-1][records.subject[1:] != records.subject[:-1]] = np.inf
    rows = np.flatnonzero(following - records.time > window)
    subject, start, end = records.subject[rows], records.time[rows], following[rows]
    if history.reading.settings.origin_is_on_the_calendar:
        is_lapse = end > origins[subject]
    else:  # the origin is itself a contact, from which the wait for a first record counts
        subject = np.append(subject, np.arange(history.subjects))
        start = np.maximum(np.append(start, origins), origins[subject])
        end = np.append(end, np.fmin(history.first_seen, np.inf))
        is_lapse = end - start > window
    first = np.full(history.subjects, np.nan)
    np.fmin.at(first, subject[is_lapse], start[is_lapse])
    return np.asarray(first + window)
