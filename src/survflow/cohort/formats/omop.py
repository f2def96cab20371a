"""OMOP CDM 5.3 and 5.4. End dates, eras and discharge destinations tell the future, and are not features."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...errors import SurvflowError
from ..cells import read_levels, read_numbers
from ..codes import BIRTH, DEATH, LEVEL_MARK
from ..flow import Step
from ..ids import locate, read_ids
from ..table import FILL, Table
from ..times import DAY, Times, from_dates, midnight, read_dates
from .extract import Extract, Periods
from .folder import Folder, Labels, Part, constant, gather, part, prefixed, suffixed
from .omop_vocabulary import describe, find_descendants

# Each table's stem for its concept columns, and for its time columns.
_EVENTS = {
    "visit_occurrence": ("visit", "visit_start"),
    "condition_occurrence": ("condition", "condition_start"),
    "drug_exposure": ("drug", "drug_exposure_start"),
    "procedure_occurrence": ("procedure", "procedure"),
    "device_exposure": ("device", "device_exposure_start"),
    "measurement": ("measurement", "measurement"),
    "observation": ("observation", "observation"),
}
_FACTS = {
    "gender": "gender_concept_id",
    "race": "race_concept_id",
    "ethnicity": "ethnicity_concept_id",
    "site": "care_site_id",
}
_BIRTH_PARTS = ("year_of_birth", "month_of_birth", "day_of_birth")
_VALUES = ("value_as_number", "value_as_concept_id", "unit_concept_id")


def read_omop(folder: Folder, *, with_vocabulary: bool) -> Extract:
    persons = folder.tables("person", ("person_id", "birth_datetime", *_BIRTH_PARTS, *_FACTS.values()))
    people = [piece for table in persons for piece in _persons(table)]
    if not people:
        raise SurvflowError(f"{folder.path} has no people in a `person` table. Export it again.")
    events, rows, stays = [], 0, _stays(folder)
    for name, (stem, moment) in _EVENTS.items():
        own = (f"{stem}_concept_id", f"{stem}_source_concept_id", *_time_columns(moment))
        for table in folder.tables(name, ("person_id", "visit_occurrence_id", *own, *_VALUES)):
            events.append(_events(table, stem, _times(table, moment), stays if stem == "condition" else None))
            rows += len(table)
    unmapped = rows - sum(len(piece.records) for piece in events)
    steps = [Step(rule="records with no concept", records=unmapped)] if unmapped else []
    for table in folder.tables("death", ("person_id", "cause_concept_id", *_time_columns("death"))):
        codes = suffixed(
            constant(table, DEATH), _concepts(table, "cause_concept_id"), np.ones(len(table), bool), "//"
        )
        events.append(part(table, table.require("person_id"), codes, _times(table, "death")))

    extract = gather("omop", people, events, steps)
    extract = replace(extract, periods=_periods(folder, extract.ids))
    if not with_vocabulary:
        return extract
    return replace(
        extract, descriptions=describe(folder, extract.records.codes), descendants=find_descendants(folder)
    )


def _persons(table: Table) -> list[Part]:
    ids = table.require("person_id")
    facts = [
        part(table, ids, prefixed(fact + LEVEL_MARK, _concepts(table, name))) for fact, name in _FACTS.items()
    ]
    year, month, day = (_numbers(table, name) for name in _BIRTH_PARTS)
    known = pd.DataFrame({"year": year, "month": month, "day": day}).replace(0, np.nan)
    births = from_dates(
        pd.DatetimeIndex(pd.to_datetime(known.fillna({"month": 7, "day": 1}), errors="coerce"))
    )
    if column := table.named("birth_datetime"):
        exact = read_dates(table, column).values
        births = np.where(np.isnan(exact), births, exact)
    return [*facts, part(table, ids, constant(table, BIRTH), Times(births, True))]


def _events(table: Table, stem: str, times: Times, stays: pd.DataFrame | None) -> Part:
    standard, source = (
        _concepts(table, table.require(f"{stem}_concept_id")),
        _concepts(table, f"{stem}_source_concept_id"),
    )
    positions = np.where(
        standard[0] >= 0, standard[0], np.where(source[0] >= 0, source[0] + len(standard[1]), -1)
    )
    codes = prefixed(f"{stem.upper()}//", (positions, standard[1] + source[1]))
    value = _numbers(table, "value_as_number")
    if stem in ("measurement", "observation"):
        codes = suffixed(
            codes, _concepts(table, "unit_concept_id"), ~np.isnan(value), "//"
        )  # units do not mix
        codes = suffixed(codes, _concepts(table, "value_as_concept_id"), np.isnan(value))
    known = times if stays is None else _at_discharge(table, times, stays)
    return part(table, table.require("person_id"), codes, known, value, happened=times.values)


def _concepts(table: Table, name: str) -> Labels:
    """An optional column of concept ids, in which 0 means none."""
    column = table.named(name)
    if column is None:
        return np.full(len(table), -1), []
    positions, concepts = read_levels(table, column)
    return np.where(
        positions == concepts.index("0"), -1, positions
    ) if "0" in concepts else positions, concepts


def _numbers(table: Table, name: str) -> Floats:
    column = table.named(name)
    return read_numbers(table, column) if column else np.full(len(table), np.nan)


def _time_columns(moment: str) -> tuple[str, str]:
    return f"{moment}_date", f"{moment}_datetime"


def _times(table: Table, moment: str, *, required: bool = True) -> Times:
    """The timestamp where there is one, else the date. Midnight means that the time of day is unknown."""
    values = np.full(len(table), np.nan)
    for column in filter(None, map(table.named, _time_columns(moment))):
        finer = read_dates(table, column).values
        values = np.where(np.isnan(finer), values, finer)
    if required:
        remedy = FILL
        table.check(table.require(*_time_columns(moment)), np.isnan(values), "the date is missing", remedy)
    return Times(values, True, values % DAY == 0)


def _visit_keys(table: Table) -> pd.MultiIndex:
    columns = (read_levels(table, table.require(name)) for name in ("person_id", "visit_occurrence_id"))
    return pd.MultiIndex.from_arrays(
        [pd.Categorical.from_codes(rows, pd.Index(texts)) for rows, texts in columns]
    )


def _stays(folder: Folder) -> pd.DataFrame | None:
    """The first day and the end of each visit that lasts past its first day."""
    stays = []
    columns = ("person_id", "visit_occurrence_id", *_time_columns("visit_start"), *_time_columns("visit_end"))
    for table in folder.tables("visit_occurrence", columns):
        if table.named("visit_occurrence_id"):
            day = _times(table, "visit_start").values // DAY
            end = _times(table, "visit_end", required=False).values
            stays.append(pd.DataFrame({"day": day, "end": end}, _visit_keys(table))[end // DAY > day])
    return pd.concat(stays).groupby(level=[0, 1], observed=True).max() if stays else None


def _at_discharge(table: Table, times: Times, stays: pd.DataFrame) -> Times:
    """A diagnosis stamped on the day of admission was, for all we can tell, known only at discharge."""
    if stays.empty or not table.named("visit_occurrence_id"):
        return times
    stay = stays.reindex(_visit_keys(table))
    values = np.where(times.values // DAY == stay.day.to_numpy(), stay.end.to_numpy(), times.values)
    return Times(values, True, values % DAY == 0)


def _periods(folder: Folder, ids: pd.Index[Any]) -> Periods | None:
    """Each listed person's observation periods, with those that touch made one."""
    bounds = ("observation_period_start", "observation_period_end")
    pieces = []
    for table in folder.tables("observation_period", ("person_id", *(f"{bound}_date" for bound in bounds))):
        subject, own_ids = read_ids(table, table.require("person_id"))
        start, end = (midnight(_times(table, bound).values) for bound in bounds)
        pieces.append(pd.DataFrame({"subject": locate(own_ids, ids)[subject], "start": start, "end": end}))
    if not pieces:
        return None
    periods = pd.concat(pieces, ignore_index=True).sort_values(["subject", "start"])
    periods = periods[periods.subject >= 0]
    reached = periods.groupby("subject").end.cummax().groupby(periods.subject).shift()
    merged = periods.groupby((~(periods.start <= reached + DAY)).cumsum()).agg(
        {"subject": "min", "start": "min", "end": "max"}
    )
    return Periods(merged.subject.to_numpy(), merged.start.to_numpy(), merged.end.to_numpy())
