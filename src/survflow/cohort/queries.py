"""New data and the moments at which to score it, read as the model's own data was."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..errors import SurvflowError
from .at import Asked, At, read_at
from .cohort import Cohort
from .files import Source
from .flow import log
from .formats.extract import Extract
from .formats.recognise import read_extract
from .history import History, take_history
from .ids import locate, read_ids
from .reading import Reading
from .records import Records
from .table import Habits
from .times import DAY, from_dates, read_times, to_dates


class Queries(NamedTuple):
    """records: as in a `Cohort`, but not cut at any outcome.

    points: `subject_id`, which finds the point's records; `time`, from the origin; and for users to see,
    `given_id`, `prediction_time` and `landmark` (NaN at a last visit). The two ids are equal unless a subject is
    asked about both before and after their first record, which gives them two origins.
    """

    records: pd.DataFrame
    points: pd.DataFrame


def read_queries(data: Source | Cohort, at: At, reading: Reading) -> Queries:
    habits = Habits(reading.day_first)
    asked = read_at(at, reading, habits)
    if isinstance(data, Cohort):
        return _from_cohort(data, asked, reading)
    extract = read_extract(data, reading.settings, habits, reading)
    reading.check_clock(extract.dated)
    extract, subject = _with_asked_subjects(extract, asked)
    reading.check_index_dates(extract.index_dates is not None)
    history = take_history(extract, reading)
    records, origins, births, keys = history.records, history.origins, history.births, extract.ids

    # A subject with no record yet has their origin now, whatever their later records say.
    moment = None if asked.time is None or asked.from_origin else np.broadcast_to(asked.time, subject.shape)
    is_new = _floating_origins(extract, reading)[subject]
    is_new &= np.isnan(origins[subject]) if moment is None else ~(origins[subject] <= moment)
    is_scored = _scored(history, subject, moment, asked, is_new)
    subject, is_new, moment = (
        subject[is_scored],
        is_new[is_scored],
        None if moment is None else moment[is_scored],
    )
    given_ids, own = extract.ids.take(subject), subject
    if moment is not None and is_new.any():
        records, subject = _with_copies(records, subject, is_new, history.subjects)
        origins, births = np.append(origins, moment[is_new]), np.append(births, births[own[is_new]])
        keys = pd.RangeIndex(len(origins))
    records = history.in_visits(history.from_origins(records, origins, births))

    if moment is not None:
        time = (moment - origins[subject]) / history.unit
    elif asked.time is not None:
        time = np.broadcast_to(asked.time, is_scored.shape)[is_scored]
    else:
        time = records.latest(len(keys))[subject]
        time = np.where(np.isnan(time), _entries(extract, history)[own], time)
        time = np.maximum(time, 0.0)
    points = _points(keys.take(subject), given_ids, time, origins[subject], moment, asked, reading)
    return Queries(records.to_frame(keys), points)


def _locate_asked(asked_ids: pd.Index[Any], ids: pd.Index[Any]) -> Ints:
    position = locate(ids, asked_ids)
    if len(ids) and (position < 0).all():
        raise SurvflowError(
            f"None of the {len(asked_ids):,} subject ids in `at` matches any of the data's {len(ids):,}. Check that "
            "both use the same ids; to score only subjects with no records, give data with no rows."
        )
    return position


def _with_asked_subjects(extract: Extract, asked: Asked) -> tuple[Extract, Ints]:
    """The extract of the subjects in `at`, under the ids given there; and the subject of each point."""
    if asked.ids is None or asked.subject is None:
        if not len(extract.ids):
            raise SurvflowError(
                "The data is empty, so there is nothing to predict. Name the subjects in `at`."
            )
        return extract, np.arange(len(extract.ids))
    position = _locate_asked(asked.ids, extract.ids)
    index_dates = asked.index_dates
    if extract.index_dates is not None:
        own = np.full(len(asked.ids), np.nan)
        own[position[position >= 0]] = extract.index_dates[position >= 0]
        index_dates = own if index_dates is None else np.where(np.isnan(index_dates), own, index_dates)
    subject, periods = position[extract.records.subject], extract.periods
    rows = subject >= 0
    if periods is not None:
        wanted = position[periods.subject] >= 0
        periods = type(periods)(position[periods.subject][wanted], periods.start[wanted], periods.end[wanted])
    extract = replace(
        extract,
        ids=asked.ids,
        records=replace(extract.records, subject=subject).take(rows),
        happened=None if extract.happened is None else extract.happened[rows],
        day_only=None if extract.day_only is None else extract.day_only[rows],
        index_dates=index_dates,
        periods=periods,
    )
    return extract, asked.subject


def _floating_origins(extract: Extract, reading: Reading) -> Bools:
    """Whose origin is simply their first record."""
    settings = reading.settings
    declared = settings.origin_codes or settings.origin_is_on_the_calendar or reading.indexed
    if declared or not reading.dated:
        return np.zeros(len(extract.ids), bool)
    return np.ones(len(extract.ids), bool) if extract.index_dates is None else np.isnan(extract.index_dates)


def _scored(history: History, subject: Ints, moment: Floats | None, asked: Asked, is_new: Bools) -> Bools:
    """Which points the question covers. A subject whom a table names is scored, or the call is refused."""
    origins = history.origins
    no_origin = np.isnan(origins[subject])
    if moment is not None and history.reading.settings.origin_codes:
        no_origin |= origins[subject] > moment
    rules = {"no origin yet": no_origin & ~is_new}
    if asked.ids is None:
        if history.reading.dated and moment is not None:
            rules["no origin yet"] |= (origins[subject] > moment) & ~is_new
        rules |= {rule: subjects[subject] & ~is_new for rule, subjects in history.exclusions(origins).items()}
        if len(history.endings):
            now = (
                np.inf
                if asked.time is None
                else origins + asked.time * history.unit
                if moment is None
                else moment
            )
            rules["outcome already reached"] = (history.first_events(origins) <= now).any(axis=0)
    scored, counts = np.ones(len(subject), bool), []
    for rule, points in rules.items():
        if count := int((points & scored).sum()):
            counts.append(f"{rule}: {count:,}")
        scored &= ~points
    if counts and (asked.ids is not None or not scored.any()):
        raise SurvflowError(
            f"Some subjects cannot be scored ({'; '.join(counts)}). If the data does not reach back to their "
            "origins, add the column `index_date` to it or to `at`."
        )
    if counts:
        log.warning("Subjects outside the model's cohort are not scored (%s).", "; ".join(counts))
    return scored


def _with_copies(records: Records, subject: Ints, is_new: Bools, subjects: int) -> tuple[Records, Ints]:
    """A subject of its own for each new point, holding only the static facts."""
    facts = records.take(np.isnan(records.time))
    first, last = (np.searchsorted(facts.subject, subject[is_new], side) for side in ("left", "right"))
    counts, copy = last - first, subjects + np.arange(is_new.sum())
    rows = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    copies = replace(facts.take(rows), subject=np.repeat(copy, counts))
    subject = subject.copy()
    subject[is_new] = copy
    return Records.join([records, copies]), subject


def _entries(extract: Extract, history: History) -> Floats:
    """Each subject's time of entry, if the data has one; else 0."""
    entries, table = np.zeros(history.subjects), extract.table
    if table is not None and (column := table.find("entry")):
        subject, ids = read_ids(table, table.require("subject_id"))
        times, position = read_times(table, column), locate(ids, extract.ids)[subject]
        values = (times.values - history.origins[position]) / DAY if times.dated else times.values
        np.fmax.at(entries, position[position >= 0], values[position >= 0])
    return entries


def _from_cohort(cohort: Cohort, asked: Asked, reading: Reading) -> Queries:
    reading.check_clock(cohort.reading.dated)
    ids = pd.Index(cohort.outcomes.subject_id)
    keys = given_ids = ids
    if asked.ids is not None and asked.subject is not None:
        _locate_asked(asked.ids, ids)
        position = locate(asked.ids, ids)
        if (position < 0).any():
            raise SurvflowError(
                f"{(position < 0).sum():,} subjects in `at` are not in the cohort. Give the raw data."
            )
        keys, given_ids = ids.take(position[asked.subject]), asked.ids.take(asked.subject)
    origins = np.full(len(keys), np.nan if reading.dated else 0.0)
    if cohort.origins is not None:
        origins = from_dates(pd.DatetimeIndex(cohort.origins.reindex(keys)))
    moment = None
    if asked.time is None:
        time = cohort.records.groupby("subject_id").time.max().reindex(ids)
        entry = cohort.outcomes.entry.to_numpy() if "entry" in cohort.outcomes else 0.0
        times = np.maximum(time.where(time.notna(), entry).reindex(keys).to_numpy(), 0.0)
    elif asked.from_origin:
        times = np.broadcast_to(asked.time, len(keys))
    else:
        moment = np.broadcast_to(asked.time, len(keys))
        times = (moment - origins) / (DAY if reading.dated else 1.0)
    return Queries(cohort.records, _points(keys, given_ids, times, origins, moment, asked, reading))


def _points(
    keys: pd.Index[Any],
    given_ids: pd.Index[Any],
    time: Floats,
    origins: Floats,
    moment: Floats | None,
    asked: Asked,
    reading: Reading,
) -> pd.DataFrame:
    shown: Any = origins + time * (DAY if reading.dated else 1.0) if moment is None else moment
    if reading.dated:
        shown = time if asked.from_origin and asked.ids is not None else to_dates(shown)
    landmark = np.full(len(time), np.nan) if asked.time is None else time
    columns = {
        "subject_id": keys,
        "time": time,
        "given_id": given_ids,
        "prediction_time": shown,
        "landmark": landmark,
    }
    return pd.DataFrame(columns)
