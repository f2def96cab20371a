"""From any format to a `Cohort`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..errors import SurvflowError
from ..settings import checked
from .codes import LEVEL_MARK
from .cohort import Cohort
from .facts import usual_facts
from .files import Source, open_table
from .flow import Flow, log
from .follow_up import Outcomes, declared_follow_up, stated_follow_up
from .formats.extract import Extract
from .formats.recognise import read_extract
from .history import History, take_history
from .ids import locate, unite
from .late_extracts import first_month
from .names import check_names
from .outcomes import Stated, stated_outcomes
from .reading import Reading
from .records import Records
from .settings import DataSettings
from .table import Habits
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

    With a model's `reading`, the data is read as that model's own was, but for the settings given.
    """
    settings = (reading or Reading()).settings.changed_by(settings or DataSettings())
    settings = checked(DataSettings, dict(settings) | options)
    habits = Habits(reading.day_first if reading else None)
    extract = read_extract(data, settings, habits, reading)
    if not len(extract.ids):
        source = data if extract.table is None else extract.table.name
        raise SurvflowError(f"{source} is empty: it has no rows. Export it again.")
    outcome_table = None if outcomes is None else open_table(outcomes, settings, habits, label="outcomes")
    if reading is None:
        check_names(settings, extract, outcome_table)
    stated = stated_outcomes(extract, outcome_table, settings)
    extract, row = _with_subjects_of(stated, extract)
    history = take_history(extract, _reading(extract, stated, settings, habits, reading))
    extract = replace(extract, records=history.records)  # frees the unordered records
    if reading is None:
        seen = {
            "first_month": first_month(history),
            "usual_facts": usual_facts(history),
        }
        history = replace(history, reading=history.reading.model_copy(update=seen))

    flow = Flow(history.steps + (stated.steps if stated else []), history.records.counts(history.subjects))
    flow.remove("subjects with records but no outcome", row < 0, unasked=True)
    no_origin = "subjects with no origin (no first record, code or `index_date`)"
    flow.remove(no_origin, np.isnan(history.origins), unasked=settings.origin is None)
    for rule, subjects in history.exclusions().items():
        flow.remove(rule, subjects)
    follow_up = stated_follow_up(stated, row, history, flow) if stated else declared_follow_up(history, flow)
    flow.remove("follow-up over by entry", (follow_up.entry > 0) & (follow_up.entry >= follow_up.time))
    return _assemble(extract, history, follow_up, flow)


def _with_subjects_of(stated: Stated | None, extract: Extract) -> tuple[Extract, Ints]:
    """Add the subjects who have only an outcome. Also gives each subject's position in `stated`, or -1."""
    if stated is None:
        return extract, np.zeros(len(extract.ids), int)
    row = locate(extract.ids, stated.ids)
    if (row < 0).all():
        raise SurvflowError(
            f"None of the data's {len(row):,} subject ids is among the outcomes' {len(stated.ids):,}. "
            "Check that both tables use the same ids."
        )
    if len(without_records := stated.ids.delete(row[row >= 0])):
        ids = unite([extract.ids, without_records])
        extract, row = extract.with_subjects(ids, locate(extract.ids, ids)), locate(ids, stated.ids)
    if stated.index_dates is not None:
        extract = replace(extract, index_dates=np.where(row < 0, np.nan, stated.index_dates[row]))
    return extract, row


def _reading(
    extract: Extract, stated: Stated | None, settings: DataSettings, habits: Habits, trained: Reading | None
) -> Reading:
    has_dated_outcomes = stated is not None and stated.dated
    if has_dated_outcomes and extract.dated is False:
        raise SurvflowError(
            "The outcomes have dates, but the records' times are numbers. Use one kind in both."
        )
    has_index_dates = extract.index_dates is not None
    dated = extract.dated
    if dated is None:
        dated = has_dated_outcomes or (has_index_dates and settings.duration_unit is not None)
    if trained is not None:
        trained.check_clock(dated)
        trained.check_index_dates(has_index_dates)
        return trained.model_copy(update={"settings": settings})
    has_plain_dates = extract.day_only is not None and bool(extract.day_only.any())
    return Reading(
        dated=dated,
        format=extract.format,
        settings=settings,
        descendants=extract.descendants,
        kinds=extract.kinds,
        valued=extract.format in ("long", "meds") and not np.isnan(extract.records.value).all(),
        static=extract.dated is None,
        indexed=dated and has_index_dates,
        mixed_precision=has_plain_dates and bool((extract.records.time % DAY > 0).any()),
        day_first=habits.day_first,
    )


def _assemble(extract: Extract, history: History, follow_up: Outcomes, flow: Flow) -> Cohort:
    records = _within_follow_up(history, follow_up, flow).to_frame(extract.ids)
    kept = flow.kept
    ids = extract.ids[kept].rename("subject_id")
    outcomes = pd.DataFrame({"subject_id": ids, "time": follow_up.time[kept], "event": follow_up.event[kept]})
    if follow_up.entry[kept].any():
        outcomes["entry"] = follow_up.entry[kept]
    return Cohort(
        records,
        outcomes,
        history.reading,
        tuple(flow.steps),
        pd.Series(to_dates(history.origins[kept]), ids, name="origin") if history.reading.dated else None,
        _descriptions(records.code.cat.categories, extract.descriptions),
        None if extract.splits is None else extract.splits.reindex(ids),
    )


def _descriptions(codes: Iterable[str], described: dict[str, str]) -> dict[str, str]:
    """A level with no description has that of its code."""
    found = {code: described.get(code) or described.get(code.partition(LEVEL_MARK)[0]) for code in codes}
    return {code: text for code, text in found.items() if text}


def _within_follow_up(history: History, follow_up: Outcomes, flow: Flow) -> Records:
    records = history.from_origins()
    in_cohort = flow.kept[records.subject]
    end = follow_up.time[records.subject]
    if (records.time == end).any() and not (records.time < end).any():
        raise SurvflowError(
            "No record comes before its subject's outcome, so the column `time` seems to hold the outcome's "
            "time. Remove it from the data, or name it in `cohort.columns.duration`."
        )
    is_late = in_cohort & (records.time > end)
    del end
    flow.drop_records("records after the end of follow-up", int(is_late.sum()))
    records = records.take(in_cohort & ~is_late)
    if history.reading.settings.resolution:
        visits = history.in_visits(records)
        visits = visits.take(~(visits.time > follow_up.time[visits.subject]))
        flow.drop_records("records repeated in a visit, or in one cut short", len(records) - len(visits))
        records = visits
    if empty := int((flow.kept & (records.counts(history.subjects) == 0)).sum()):
        flow.note(f"{empty:,} subjects with no records kept")
    if not len(records):
        log.warning("The cohort has no records, so a model of it can only give everyone the same risk.")
    return records
