"""From any format to a `Cohort`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from ..arrays import Floats, Ints
from ..errors import SurvflowError
from .codes import matching
from .cohort import Cohort
from .files import Source, open_table
from .flow import Flow, log
from .follow_up import FollowUp, declared_follow_up, stated_follow_up
from .formats.extract import Extract
from .formats.recognise import read_extract
from .history import History, take_history
from .ids import locate
from .outcomes import Stated, read_outcomes, read_start_stop
from .reading import Reading
from .settings import DataSettings
from .table import Habits, Table, plain_name
from .times import DAY, to_dates


def read_cohort(
    data: Source,
    outcomes: Source | None = None,
    *,
    settings: DataSettings | None = None,
    reading: Reading | None = None,
    **options: Any,
) -> Cohort:
    """Read a table, or a MEDS, OMOP or Synthea folder. `options` are fields of `DataSettings`.

    With a model's `reading`, the data is read as that model's own was.
    """
    settings = _with_options(settings or (reading or Reading()).settings, options)
    habits = Habits(reading.day_first if reading else None)
    extract = read_extract(data, settings, habits, reading)
    outcome_table = None if outcomes is None else open_table(outcomes, settings, habits, label="outcomes")
    if not len(extract.ids):
        source = data if extract.table is None else extract.table.name
        raise SurvflowError(f"{source} is empty: it has a header and no rows. Export it again.")
    if reading is None:
        _check_names(
            settings, extract, [table for table in (extract.table, outcome_table) if table is not None]
        )
    stated = _stated_outcomes(extract, outcome_table, settings)
    row = np.zeros(len(extract.ids), int)
    if stated is not None:
        extract, row = _with_subjects_of(stated, extract)
    own = _reading(extract, stated, settings, habits)
    reading = own if reading is None else reading.model_copy(update={"settings": settings})
    reading.check_clock(own.dated)
    reading.check_index_dates(own.indexed)
    history = take_history(
        extract,
        reading,
    )
    extract = replace(extract, records=history.records)  # frees the unordered copy

    flow = Flow(history.steps + (stated.steps if stated else []), history.records.subject, len(extract.ids))
    flow.remove("subjects with records but no outcome", row < 0)
    flow.remove("subjects with no record or date to serve as origin", np.isnan(history.origins))
    for rule, subjects in history.exclusions(history.origins).items():
        flow.remove(rule, subjects)
    follow_up = (
        declared_follow_up(history, flow) if stated is None else stated_follow_up(stated, row, history, flow)
    )
    flow.remove(
        "follow-up over by the time of entry", (follow_up.entry > 0) & (follow_up.entry >= follow_up.time)
    )
    if unmatched := int((row < 0).sum()):
        log.warning("%d subjects have records but no outcome, and are left out.", unmatched)
    return _assemble(extract, history, follow_up, flow)


def _with_options(settings: DataSettings, options: dict[str, Any]) -> DataSettings:
    try:
        return DataSettings(**{**dict(settings), **options}) if options else settings
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    raise SurvflowError(f"Bad option for read_cohort. {faults}.")


def _check_names(settings: DataSettings, extract: Extract, tables: list[Table]) -> None:
    """A misspelt name must not pass for a rule that had nothing to do."""
    codes, columns = (
        extract.records.codes,
        [plain_name(column) for table in tables for column in table.columns],
    )
    named = [(f"columns.{role}", name) for role, name in settings.columns if name]
    for setting, name in (*named, *(("categorical", name) for name in settings.categorical)):
        if plain_name(name) not in columns:
            raise SurvflowError(
                f"`cohort.{setting}` names the column `{name}`, which no table has. Check its spelling."
            )
    for name in settings.leave_out:
        family = (name, *extract.descendants.get(name, ()))
        if not (matching(codes, family).any() or matching(columns, [plain_name(name)]).any()):
            raise SurvflowError(
                f"`cohort.leave_out` names `{name}`, which is no code or column. Check its spelling."
            )
    for setting in ("origin_codes", "outcome_codes", "censoring_codes"):
        patterns = [
            code for name in getattr(settings, setting) for code in (name, *extract.descendants.get(name, ()))
        ]
        if patterns and not matching(codes, patterns).any():
            raise SurvflowError(
                f"No record has any of `cohort.{setting}`. Check them against the data's codes."
            )


def _stated_outcomes(extract: Extract, outcomes: Table | None, settings: DataSettings) -> Stated | None:
    """The outcomes that a table gives; None where the question declares them."""
    table = extract.table
    if outcomes is not None:
        return read_outcomes(outcomes)
    if table is None or settings.outcome_codes:
        return None
    if extract.format == "start_stop":
        return read_start_stop(table)
    if table.find("event"):
        return read_outcomes(table, holds_records=extract.format != "subjects" or not table.find("duration"))
    if extract.format == "long" and (settings.export_date is not None or settings.window):
        return None
    raise SurvflowError(
        f"{table.name} has no column `event`, and no outcomes were given. Give a table of outcomes, name the "
        "columns in `cohort.columns.duration` and `cohort.columns.event`, or declare `cohort.outcome_codes`."
    )


def _with_subjects_of(stated: Stated, extract: Extract) -> tuple[Extract, Ints]:
    """Add the subjects who have only an outcome. Also gives each subject's position in `stated`, or -1."""
    row = locate(extract.ids, stated.ids)
    if (row < 0).all():
        raise SurvflowError(
            f"None of the data's {len(row):,} subject ids is among the outcomes' {len(stated.ids):,}. "
            "Check that both tables use the same ids."
        )
    unseen = np.setdiff1d(np.arange(len(stated.ids)), row)
    if len(unseen):
        own, added = extract.ids, stated.ids[unseen]
        if own.dtype.kind != added.dtype.kind:
            own, added = own.astype("str"), added.astype("str")
        ids, order = own.append(added).sort_values(return_indexer=True)
        position = np.argsort(order).astype(np.int32)
        periods, index_dates = extract.periods, extract.index_dates
        extract = replace(
            extract,
            ids=ids,
            records=replace(extract.records, subject=position[extract.records.subject]),
            periods=periods and periods._replace(subject=position[periods.subject]),
            index_dates=None
            if index_dates is None
            else np.append(index_dates, np.full(len(added), np.nan))[order],
        )
        row = np.append(row, unseen)[order]
    if stated.index_dates is not None:
        extract = replace(extract, index_dates=np.where(row < 0, np.nan, stated.index_dates[row]))
    return extract, row


def _reading(extract: Extract, stated: Stated | None, settings: DataSettings, habits: Habits) -> Reading:
    if stated is not None and stated.dated and extract.dated is False:
        raise SurvflowError(
            "The outcomes have dates, but the records' times are numbers. Use one kind in both."
        )
    dated = bool(extract.dated or (stated is not None and stated.dated))
    day_only = extract.day_only
    return Reading(
        dated=dated,
        format=extract.format,
        settings=settings,
        descendants=extract.descendants,
        kinds=extract.kinds,
        indexed=dated and extract.index_dates is not None,
        mixed_precision=day_only is not None
        and bool(day_only.any() and _has_times_of_day(extract.records.time)),
        day_first=habits.day_first,
    )


def _has_times_of_day(time: Floats) -> bool:
    return bool((time % DAY > 0).any())


def _assemble(extract: Extract, history: History, follow_up: FollowUp, flow: Flow) -> Cohort:
    kept, ids = flow.kept, extract.ids
    records = history.from_origins(history.records, history.origins, history.births)
    in_cohort = kept[records.subject]
    is_late = in_cohort & (records.time > follow_up.time[records.subject])
    if is_late.any():
        flow.note("records after the end of follow-up", int(is_late.sum()))
    records = records.take(in_cohort & ~is_late)
    if history.reading.settings.resolution:
        visits = history.in_visits(records)
        visits = visits.take(~(visits.time > follow_up.time[visits.subject]))
        flow.note(
            "records repeated in a visit, or in one that follow-up cut short", len(records) - len(visits)
        )
        records = visits
    has_records = np.zeros(len(ids), bool)
    has_records[records.subject] = True
    if empty := int((kept & ~has_records).sum()):
        flow.note(f"{empty:,} subjects with no records kept")

    outcomes = pd.DataFrame(
        {"subject_id": ids[kept], "time": follow_up.time[kept], "event": follow_up.event[kept]}
    )
    if follow_up.entry[kept].any():
        outcomes["entry"] = follow_up.entry[kept]
    subjects = pd.Index(ids[kept], name="subject_id")
    origins = (
        pd.Series(to_dates(history.origins[kept]), subjects, name="origin") if history.reading.dated else None
    )
    frame = records.to_frame(ids)
    described = extract.descriptions
    return Cohort(
        frame,
        outcomes,
        history.reading,
        tuple(flow.steps),
        origins,
        {code: described[code] for code in frame.code.cat.categories if code in described},
        None if extract.splits is None else extract.splits.reindex(subjects),
    )
