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
from .times import DAY, REST_OF_DAY, YEAR, from_dates, midnight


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
        return before & (time != midnight(origins)) if self.reading.dated else before

    def observed(self) -> tuple[Floats, Floats]:
        """When each subject's observation starts and ends: in the first period not over by their origin."""
        if self.periods is None:
            return self.first_seen, np.full(self.subjects, np.inf)
        subject, start, end = self.periods
        end = end + REST_OF_DAY * self.reading.mixed_precision
        first, last = np.full((2, self.subjects), np.nan)
        is_open = end >= self.origins[subject]
        np.fmin.at(first, subject[is_open], start[is_open])
        np.fmin.at(last, subject[is_open], end[is_open])
        return first, last

    def first_since_origin(self, patterns: tuple[str, ...]) -> Floats:
        """When each subject first has one of these ending codes, from the origin on."""
        events = _occurrences(self.endings, self.reading.family(patterns))
        events = events.take(~self.before_origin(events.time, self.origins[events.subject]))
        return events.earliest(self.subjects)

    def first_events(self) -> Floats:
        """(causes, subjects): when each cause first occurs. An undeclared death is the last cause."""
        settings = self.reading.settings
        causes = (settings.outcome_codes or (DEATH,), *settings.competing_codes, (DEATH,))
        return np.array([self.first_since_origin(patterns) for patterns in causes])

    def exclusions(self) -> dict[str, Bools]:
        """Who is outside the cohort, by rule, judged on what was known at their origin."""
        settings = self.reading.settings
        rules = {}
        if len(self.endings):
            rules["died before the origin"] = self._had((DEATH,))
            if settings.exclude_prior_outcome:
                rules["had the outcome before the origin"] = self._had(settings.outcome_codes)
        if settings.min_history:
            enough = self.origins - self.observed()[0] >= self.span(settings.min_history)
            rules["too little history before the origin"] = ~enough
        return rules

    def _had(self, patterns: tuple[str, ...]) -> Bools:
        events = _occurrences(self.endings, self.reading.family(patterns))
        events = replace(events, time=np.fmax(events.time, -np.inf))  # a static fact was always so
        return self.before_origin(events.earliest(self.subjects), self.origins)

    def from_origins(self) -> Records:
        """The records with their times counted from the origins, and with ages filled in."""
        records = self.records
        if self.reading.dated or self.origins.any():
            time = records.time - self.origins[records.subject]
            time /= self.unit
            records = replace(records, time=time)
        if not self.reading.dated or AGE not in records.codes:
            return records
        rows = np.flatnonzero(records.code == records.codes.index(AGE))
        rows = rows[np.isnan(records.value[rows])]
        value = records.value.copy()
        value[rows] = ((self.origins - self.births) / YEAR)[records.subject[rows]]
        has_age = np.ones(len(records), bool)
        has_age[rows] = value[rows] > -DAY / YEAR
        return replace(records, value=value).take(has_age)

    def in_visits(self, records: Records) -> Records:
        """Move each record to the end of its window of `resolution`, so that none is seen early."""
        resolution = self.reading.duration(self.reading.settings.resolution or 0)
        if not resolution:
            return records
        windows = np.ceil(np.round(records.time / resolution, 9))
        return replace(records, time=np.round(windows * resolution, 12) + 0.0).in_order()  # + 0.0: never -0.0


def take_history(extract: Extract, reading: Reading) -> History:
    settings, records, subjects = reading.settings, extract.records, len(extract.ids)
    happened = records if extract.happened is None else replace(records, time=extract.happened)
    endings = _occurrences(happened, reading.family((DEATH, *settings.ending_codes)))
    if reading.mixed_precision and extract.day_only is not None:
        records = replace(records, time=records.time + REST_OF_DAY * extract.day_only)
    first_coded = _occurrences(records, reading.family(settings.origin_codes)).earliest(subjects)
    births = _coded(happened, matching(happened.codes, reading.birth_codes)).earliest(subjects)
    records = _with_ages_for_births(records, reading)
    if extract.birth_dates is not None:
        births = np.fmin(births, extract.birth_dates)
        records = Records.join([records, _ages_from_column(extract, extract.birth_dates, reading)])
    features, steps = _features(records, reading)
    first_seen = features.earliest(subjects)
    origins = _origins(reading, first_coded, births, first_seen)
    if reading.dated and (index_dates := extract.index_dates) is not None:
        origins = index_dates if reading.indexed else np.where(np.isnan(index_dates), origins, index_dates)
    periods = extract.periods if settings.observation_periods else None
    return History(reading, features, endings, births, first_seen, origins, periods, extract.steps + steps)


def _occurrences(records: Records, patterns: tuple[str, ...]) -> Records:
    """The records with these codes, but for those that say no, as a wide table's 0 or `mi=no` does."""
    named = matching(records.codes, patterns)
    for i in np.flatnonzero(named):
        named[i] = not records.codes[i].casefold().endswith(("=no", "=n", "=false", "=0"))
    found = _coded(records, named)
    return found.take(found.value != 0)


def _coded(records: Records, wanted_codes: Bools) -> Records:
    return records.take(np.flatnonzero(wanted_codes[records.code]) if wanted_codes.any() else slice(0))


def _with_ages_for_births(records: Records, reading: Reading) -> Records:
    """A record of birth becomes a static age, whose value waits for the origin."""
    is_birth = matching(records.codes, reading.birth_codes)
    if not is_birth.any():
        return records
    rows, time, value = np.flatnonzero(is_birth[records.code]), records.time.copy(), records.value.copy()
    time[rows] = value[rows] = np.nan
    codes = [AGE if marked else code for code, marked in zip(records.codes, is_birth, strict=True)]
    return Records.join([replace(records, time=time, value=value, codes=codes)])


def _ages_from_column(extract: Extract, birth_dates: Floats, reading: Reading) -> Records:
    """With dates, an age waits for the origin. With numeric times, only an index date can give it."""
    ages = np.full(len(birth_dates), np.nan)
    if not reading.dated and extract.index_dates is not None:
        ages = (extract.index_dates - birth_dates) / YEAR
    born = np.flatnonzero(~np.isnan(birth_dates if reading.dated else ages))
    return Records(born, np.full(len(born), np.nan), np.zeros_like(born), ages[born], [AGE])


def _features(records: Records, reading: Reading) -> tuple[Records, list[Step]]:
    """What a model may see, in order; and how many records each rule kept from it."""
    settings = reading.settings
    rules = {
        "records of an outcome, which are never features": (DEATH, *settings.ending_codes),
        "records that give the outcome away": GIVE_AWAYS,
        "records left out as asked": settings.leave_out,
    }
    counts = np.bincount(records.code, minlength=len(records.codes))
    is_feature, removed = np.ones(len(counts), bool), {}
    for rule, patterns in rules.items():
        named = matching(records.codes, reading.family(patterns))
        removed[rule] = int(counts[named & is_feature].sum())
        is_feature &= ~named
    features = records.in_order(None if is_feature.all() else is_feature)
    removed["repeated records"] = int(counts[is_feature].sum()) - len(features)
    return features, [Step(rule=rule, records=count) for rule, count in removed.items() if count]


def _origins(reading: Reading, first_coded: Floats, births: Floats, first_seen: Floats) -> Floats:
    settings = reading.settings
    if settings.origin_codes:
        return first_coded
    if not settings.origin_is_on_the_calendar:
        return first_seen if reading.dated else np.zeros(len(births))
    if not reading.dated:
        raise SurvflowError("`cohort.origin_age` and `cohort.origin_date` need dates, not numeric times.")
    if settings.origin_age is not None:
        return births + round(settings.origin_age * YEAR / DAY) * DAY
    return np.repeat(from_dates(pd.DatetimeIndex([settings.origin_date])), len(births))
