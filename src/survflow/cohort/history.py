"""The rules that training and prediction share: which records a model may see, and from what origin."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats
from ..errors import SurvflowError
from .codes import AGE, DEATH, GIVE_AWAYS, matching
from .flow import Step
from .formats.extract import Extract, Periods
from .reading import Reading
from .records import Records
from .times import DAY, REST_OF_DAY, YEAR, from_dates


@dataclass(frozen=True)
class History:
    """An extract with what describes the subjects set apart from what describes their outcomes."""

    reading: Reading
    records: Records  # the features, in order, on the data's own clock
    endings: Records  # outcomes, deaths and marks of censoring, each at the time when it happened
    births: Floats  # by subject, like the two below
    first_seen: Floats
    origins: Floats  # NaN where there is none
    periods: Periods | None
    steps: list[Step]

    @property
    def subjects(self) -> int:
        return len(self.origins)

    @property
    def unit(self) -> float:
        """One unit of a cohort's time, on the data's own clock."""
        return DAY if self.reading.dated else 1.0

    def span(self, value: float | str) -> float:
        return self.reading.duration(value) * self.unit

    def before_origin(self, time: Floats, origins: Floats) -> Bools:
        """Something dated on the origin's own day is not before it, though it counts from midnight."""
        before: Bools = time < origins
        if self.reading.dated:
            before &= time != np.floor(origins / DAY) * DAY
        return before

    def observed(self, origins: Floats) -> tuple[Floats, Floats]:
        """When each subject's observation starts and ends: in the first period not over by their origin."""
        if self.periods is None:
            return self.first_seen, np.full(self.subjects, np.inf)
        subject, start, end = self.periods
        end = end + REST_OF_DAY * self.reading.mixed_precision
        first, last = np.full((2, self.subjects), np.nan)
        is_open = end >= origins[subject]
        np.fmin.at(first, subject[is_open], start[is_open])
        np.fmin.at(last, subject[is_open], end[is_open])
        return first, last

    def ending_with(self, patterns: tuple[str, ...]) -> Records:
        return self.endings.take(
            matching(self.endings.codes, self.reading.family(patterns))[self.endings.code]
        )

    def first_events(self, origins: Floats) -> Floats:
        """(causes, subjects): when each cause first ends follow-up. An undeclared death is the last cause."""
        settings = self.reading.settings
        times = []
        for patterns in (settings.outcome_codes or (DEATH,), *settings.competing_codes):
            events = self.ending_with(patterns)
            times.append(events.take(~self.before_origin(events.time, origins[events.subject])))
        return np.array([events.earliest(self.subjects) for events in (*times, self.ending_with((DEATH,)))])

    def exclusions(self, origins: Floats) -> dict[str, Bools]:
        """Who is outside the cohort, by rule, judged on what was known at their origin."""
        settings = self.reading.settings
        rules = {}
        if len(self.endings):
            rules["died before the origin"] = self._had((DEATH,), origins)
            if settings.exclude_prior_outcome:
                rules["had the outcome before the origin"] = self._had(settings.outcome_codes, origins)
        if settings.min_history:
            enough = origins - self.observed(origins)[0] >= self.span(settings.min_history)
            rules["too little history before the origin"] = ~enough
        return rules

    def _had(self, patterns: tuple[str, ...], origins: Floats) -> Bools:
        events = self.ending_with(patterns)
        undated = replace(events, time=np.fmax(events.time, -np.inf))  # a static fact was so from the start
        return self.before_origin(undated.earliest(self.subjects), origins)

    def from_origins(self, records: Records, origins: Floats, births: Floats) -> Records:
        """Ordered records with their times counted from the origins, and with ages filled in."""
        if origins.any() or self.reading.dated:
            time = records.time - origins[records.subject]
            time /= self.unit
            records = replace(records, time=time)
        if not np.isnan(births).all():
            rows = np.flatnonzero(records.code == records.codes.index(AGE))
            rows = rows[np.isnan(records.value[rows])]
            value = records.value.copy()
            value[rows] = ((origins - births) / YEAR)[records.subject[rows]]
            records = replace(records, value=value)
            if len(unborn := rows[~(value[rows] > -DAY / YEAR)]):
                records = records.take(np.delete(np.arange(len(records)), unborn))
        return records

    def in_visits(self, records: Records) -> Records:
        """Move each record to the end of its window of `resolution`, so that none is seen early."""
        resolution = self.reading.duration(self.reading.settings.resolution or 0)
        if not resolution:
            return records
        windows = np.ceil(np.round(records.time / resolution, 9))
        return replace(records, time=np.round(windows * resolution, 12) + 0.0).in_order()


def take_history(extract: Extract, reading: Reading) -> History:
    settings, records, subjects = reading.settings, extract.records, len(extract.ids)
    endings_named = reading.family((DEATH, *settings.ending_codes))
    is_ending = matching(records.codes, endings_named)
    is_birth = matching(records.codes, settings.birth_codes if reading.dated else ())
    happened = records if extract.happened is None else replace(records, time=extract.happened)
    endings, births = (happened.take(marks[records.code]) for marks in (is_ending, is_birth))

    if reading.mixed_precision and extract.day_only is not None:
        records = replace(records, time=records.time + REST_OF_DAY * extract.day_only)
    origin_records = records.take(
        matching(records.codes, reading.family(settings.origin_codes))[records.code]
    )
    if len(births):
        records = _with_ages_for_births(records, is_birth)

    steps = list(extract.steps)
    counts = np.bincount(records.code, minlength=len(records.codes))
    is_feature = np.ones(len(records.codes), bool)
    for rule, marks in (
        ("records of an outcome, which are never features", matching(records.codes, endings_named)),
        ("records that give the outcome away", matching(records.codes, GIVE_AWAYS)),
        ("records left out as asked", matching(records.codes, reading.family(settings.leave_out))),
    ):
        if removed := int(counts[marks & is_feature].sum()):
            steps.append(Step(rule=rule, records=removed))
        is_feature &= ~marks
    features = records.in_order(None if is_feature.all() else is_feature[records.code])
    if repeats := int(counts[is_feature].sum()) - len(features):
        steps.append(Step(rule="repeated records", records=repeats))

    born, first_seen = births.earliest(subjects), features.earliest(subjects)
    origins = _declared_origins(reading, origin_records.earliest(subjects), born, first_seen)
    if reading.dated and (index_dates := extract.index_dates) is not None:
        origins = index_dates if reading.indexed else np.where(np.isnan(index_dates), origins, index_dates)
    periods = extract.periods if settings.observation_periods else None
    return History(reading, features, endings, born, first_seen, origins, periods, steps)


def _with_ages_for_births(records: Records, is_birth: Bools) -> Records:
    """A birth becomes a static age, whose value waits for the origin."""
    rows = is_birth[records.code]
    codes = [AGE if marked else code for code, marked in zip(records.codes, is_birth, strict=True)]
    time, value = np.where(rows, np.nan, records.time), np.where(rows, np.nan, records.value)
    return Records.join([Records(records.subject, time, records.code, value, codes)])


def _declared_origins(reading: Reading, first_coded: Floats, births: Floats, first_seen: Floats) -> Floats:
    settings = reading.settings
    if settings.origin_codes:
        return first_coded
    if not settings.origin_is_on_the_calendar:
        return first_seen if reading.dated else np.zeros(len(births))
    if not reading.dated:
        raise SurvflowError(
            "`cohort.origin_age` and `cohort.origin_date` need dates, but the times are numbers."
        )
    if settings.origin_age is not None:
        return births + np.round(settings.origin_age * YEAR / DAY) * DAY
    return np.repeat(from_dates(pd.DatetimeIndex([settings.origin_date])), len(births))
