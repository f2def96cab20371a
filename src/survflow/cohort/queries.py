"""New data and the moments at which to score it, read as the model's own data was."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints, ranges
from ..errors import SurvflowError
from .at import Asked, At, read_at
from .cohort import Cohort
from .facts import check_usual_facts
from .files import Source
from .flow import log
from .formats.extract import Extract
from .formats.recognise import read_extract
from .history import History, take_history
from .ids import locate, read_ids
from .late_extracts import check_cohort_is_whole, check_extract_is_whole
from .reading import DAYS_IN, Reading
from .records import Records
from .table import Habits
from .times import DAY, YEAR, from_dates, read_times, to_dates

_LONGEST_WAIT_YEARS = 5


class Queries(NamedTuple):
    """records: as in a `Cohort`, but not cut at any outcome.

    points: `subject_id`, which finds the point's records; `time`, from the origin; and for users to see,
    `given_id`, `prediction_time` and `landmark` (NaN at a last visit). The two ids are equal, unless a
    subject is asked about before their first record, which gives that point an origin of its own.
    """

    records: pd.DataFrame
    points: pd.DataFrame


def read_queries(data: Source | Cohort, at: At, reading: Reading) -> Queries:
    habits = Habits(reading.day_first)
    asked = read_at(at, reading, habits)
    if isinstance(data, Cohort):
        return _from_cohort(data, asked, reading)
    whole = read_extract(data, reading.settings, habits, reading)
    reading.check_clock(whole.dated)
    extract = _of_asked_subjects(whole, asked)
    reading.check_index_dates(extract.index_dates is not None)
    if extract.index_dates is None or np.isnan(extract.index_dates).any():
        check_extract_is_whole(whole, reading)
    del whole
    history = take_history(extract, reading)
    check_usual_facts(history)

    subject = np.arange(history.subjects) if asked.subject is None else asked.subject
    asked = asked.for_points(len(subject))
    is_new = _awaiting_origin(extract, history, subject, asked)
    _check_not_long_before(history, asked, is_new)
    is_scored = _scored(history, subject, asked, is_new)
    subject, is_new, asked = subject[is_scored], is_new[is_scored], asked.take(is_scored)
    keys, given_ids = extract.ids, extract.ids.take(subject)
    if asked.moments is not None and is_new.any():
        history, subject = _starting_afresh(history, subject, is_new, asked.moments)
        keys = pd.RangeIndex(history.subjects)

    records = history.in_visits(history.from_origins())
    last_visits = None
    if asked.time is None:
        latest = records.latest(history.subjects)
        last_visits = np.where(np.isnan(latest), _entries(extract, history), latest)[subject]
    points = _points(keys.take(subject), given_ids, history.origins[subject], last_visits, asked, reading)
    return Queries(records.to_frame(keys), points)


def _check_some_match(position: Ints, asked_ids: pd.Index[Any]) -> None:
    if len(position) and (position < 0).all():
        raise SurvflowError(
            f"None of the {len(asked_ids):,} subject ids in `at` matches an id in the data. Check that both "
            "use the same ids; to score only subjects with no records, give data with no rows."
        )
    if len(position) and (absent := len(asked_ids) - int((position >= 0).sum())):
        log.warning("Subjects in `at` who are not in the data are scored with no records: %s.", f"{absent:,}")


def _of_asked_subjects(extract: Extract, asked: Asked) -> Extract:
    """The extract of the subjects in `at`, under the ids given there."""
    if asked.ids is None:
        if not len(extract.ids):
            raise SurvflowError("The data is empty, so there is nothing to predict. Name subjects in `at`.")
        return extract
    position = locate(extract.ids, asked.ids)
    _check_some_match(position, asked.ids)
    extract = extract.with_subjects(asked.ids, position)
    if asked.index_dates is None:
        return extract
    own = np.nan if extract.index_dates is None else extract.index_dates
    return replace(extract, index_dates=np.where(np.isnan(asked.index_dates), own, asked.index_dates))


def _awaiting_origin(extract: Extract, history: History, subject: Ints, asked: Asked) -> Bools:
    """The points that come before the first record, where that record is to be the origin."""
    if not history.reading.counts_from_first_record:
        return np.zeros(len(subject), bool)
    is_new = ~(history.origins[subject] <= (np.inf if asked.moments is None else asked.moments))
    return is_new if extract.index_dates is None else is_new & np.isnan(extract.index_dates[subject])


def _check_not_long_before(history: History, asked: Asked, is_new: Bools) -> None:
    """A mistyped year would otherwise score everyone as a new subject with no records."""
    if asked.moments is None or not is_new.all():
        return
    if np.fmin.reduce(history.first_seen) - asked.moments.max() > _LONGEST_WAIT_YEARS * YEAR:
        raise SurvflowError(
            f"`at` lies over {_LONGEST_WAIT_YEARS} years before every record, far outside what the model "
            "was trained on. Check the date."
        )


def _scored(history: History, subject: Ints, asked: Asked, is_new: Bools) -> Bools:
    """Which points the question covers. A subject whom a table names is scored, or the call is refused."""
    origins, moments = history.origins[subject], asked.moments
    no_origin = np.isnan(origins)
    is_named = asked.ids is not None
    if moments is not None and (history.reading.settings.origin_codes or not is_named):
        no_origin |= origins > moments
    rules = {"no origin yet": no_origin & ~is_new}
    if not is_named:
        rules |= {rule: subjects & ~is_new for rule, subjects in history.exclusions().items()}
        if len(history.endings):
            now = np.inf if asked.time is None else origins + asked.time * history.unit
            reached = history.first_events() <= (now if moments is None else moments)
            rules["outcome already reached"] = np.asarray(reached.any(axis=0))
    scored, counts = np.ones(len(subject), bool), []
    for rule, points in rules.items():
        if count := int((points & scored).sum()):
            counts.append(f"{rule}: {count:,}")
        scored &= ~points
    if counts and (is_named or not scored.any()):
        raise SurvflowError(
            f"Subjects outside the model's cohort cannot be scored ({'; '.join(counts)}). If the data does "
            "not reach back to their origins, add the column `index_date` to it or to `at`."
        )
    if counts:
        log.warning("Subjects outside the model's cohort are not scored (%s).", "; ".join(counts))
    return scored


def _starting_afresh(history: History, subject: Ints, is_new: Bools, moments: Floats) -> tuple[History, Ints]:
    """Give each new point a subject of its own, with static facts only and the origin at that moment.

    Counting from the subject's real first record would let the future into the prediction.
    """
    originals, copies = subject[is_new], history.subjects + np.arange(is_new.sum())
    facts = history.records.take(np.isnan(history.records.time))
    first, counts = np.searchsorted(facts.subject, originals), facts.counts(history.subjects)[originals]
    rows = ranges(first, counts)
    subject = subject.copy()
    subject[is_new] = copies
    history = replace(
        history,
        records=Records.join([history.records, replace(facts.take(rows), subject=np.repeat(copies, counts))]),
        origins=np.append(history.origins, moments[is_new]),
        births=np.append(history.births, history.births[originals]),
    )
    return history, subject


def _entries(extract: Extract, history: History) -> Floats:
    """Each subject's time of entry, if the data has one; else 0."""
    entries, table = np.zeros(history.subjects), extract.table
    if table is not None and (column := table.find("entry")):
        subject, ids = read_ids(table, table.require("subject_id"))
        times, position = read_times(table, column), locate(ids, extract.ids)[subject]
        unit = DAYS_IN[history.reading.settings.duration_unit or "d"] if history.reading.dated else 1.0
        values = (times.values - history.origins[position]) / DAY if times.dated else times.values * unit
        np.fmax.at(entries, position[position >= 0], values[position >= 0])
    return entries


def _from_cohort(cohort: Cohort, asked: Asked, reading: Reading) -> Queries:
    reading.check_clock(cohort.reading.dated)
    if cohort.reading.settings.origin != reading.settings.origin:
        raise SurvflowError("The cohort counts time from another origin than the model. Give the raw data.")
    reading.check_index_dates(cohort.reading.indexed)
    check_cohort_is_whole(cohort, reading)
    keys = given_ids = ids = pd.Index(cohort.outcomes.subject_id)
    if asked.ids is not None and asked.subject is not None:
        position = locate(asked.ids, ids)
        _check_some_match(position, asked.ids)
        keys = given_ids = asked.ids.take(asked.subject)
        if (asked.ids.dtype.kind in "iu") != (ids.dtype.kind in "iu"):
            if (position < 0).any():
                raise SurvflowError("`at` and the cohort must both have their ids as text, or as integers.")
            keys = ids.take(position[asked.subject])
    origins = np.full(len(keys), np.nan if reading.dated else 0.0)
    if cohort.origins is not None:
        origins = from_dates(pd.DatetimeIndex(cohort.origins.reindex(keys)))
    asked, last_visits = asked.for_points(len(keys)), None
    if asked.moments is not None:
        origins = np.where(np.isnan(origins), asked.moments, origins)
    if asked.time is None:
        latest = cohort.records.groupby("subject_id").time.max().reindex(ids)
        entries = cohort.outcomes.entry.to_numpy() if "entry" in cohort.outcomes else 0.0
        last_visits = latest.where(latest.notna(), entries).reindex(keys).to_numpy()
    return Queries(cohort.records, _points(keys, given_ids, origins, last_visits, asked, reading))


def _points(
    keys: pd.Index[Any],
    given_ids: pd.Index[Any],
    origins: Floats,
    last_visits: Floats | None,
    asked: Asked,
    reading: Reading,
) -> pd.DataFrame:
    unit, moments = DAY if reading.dated else 1.0, asked.moments
    time: Any = asked.time if moments is None else (moments - origins) / unit
    if last_visits is not None:
        time = np.fmax(last_visits, 0.0)
    shown: Any = origins + time * unit if moments is None else moments
    if reading.dated:  # a table's times come back as the kind that it gave
        shown = time if asked.from_origin and asked.ids is not None else to_dates(shown)
    # With static facts alone there is no last visit, and the default time does not depend on the future.
    landmark = time if last_visits is None or reading.static else np.full(len(time), np.nan)
    return pd.DataFrame(
        {
            "subject_id": keys,
            "time": time,
            "given_id": given_ids,
            "prediction_time": shown,
            "landmark": landmark,
        }
    )
