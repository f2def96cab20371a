"""Outcomes that a table states: one row for each subject, or start-stop rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import SurvflowError
from .cells import read_events
from .codes import DEATH, matching
from .flow import Step
from .formats.extract import Extract
from .formats.tabular import dates_by_subject
from .ids import read_ids
from .settings import DataSettings
from .table import Table
from .times import Times, midnight, read_filled_times, refuse_serial_dates


@dataclass(frozen=True)
class Stated:
    """One outcome for each id, on the table's own clock."""

    ids: pd.Index[Any]
    time: Floats
    event: Ints
    entry: Floats | None
    dated: bool
    index_dates: Floats | None
    steps: list[Step]


def stated_outcomes(extract: Extract, outcomes: Table | None, settings: DataSettings) -> Stated | None:
    """The outcomes that a table gives; None where they are to be found among the records."""
    table = extract.table
    if outcomes is not None:
        return read_outcomes(outcomes)
    if table is None or settings.outcome_codes:
        return None
    if extract.format == "start_stop":
        return read_start_stop(table)
    if table.find("event"):
        return read_outcomes(table, holds_visits=extract.format != "subjects")
    if matching(extract.records.codes, [DEATH]).any():
        return None
    raise SurvflowError(
        f"{table.name} has no column `event`, and no outcomes were given. Give a table of outcomes, name the "
        "columns in `cohort.columns.duration` and `cohort.columns.event`, or declare `cohort.outcome_codes`."
    )


def read_outcomes(table: Table, *, holds_visits: bool = False) -> Stated:
    """Rows that repeat an outcome count once; rows that disagree are refused."""
    if not table.find("duration", "time") and table.find("start") and table.find("stop"):
        return read_start_stop(table)
    subject, ids = _subjects(table)
    time_column, event_column = table.require("duration", "time"), table.require("event")
    times, event = _filled_times(table, time_column), read_events(table, event_column)
    refuse_serial_dates(table, time_column, times)
    time, dated = times.values, bool(times.dated)
    index_dates = dates_by_subject(table, "index_date", subject, len(ids))
    origin = 0.0 if not dated else np.nan if index_dates is None else midnight(index_dates[subject])
    remedy = "Correct it, or remove the subject."
    table.check(time_column, time < origin, "a negative time: the outcome precedes the origin", remedy)
    columns: dict[str, Any] = {time_column: time, event_column: event}
    entry = None
    if entry_column := table.find("entry"):
        entry = columns[entry_column] = _filled_times(table, entry_column, like=times).values
        table.check(entry_column, entry > time, "entry comes after the outcome", remedy)

    first = np.unique(subject, return_index=True)[1]
    remedy = "Keep one outcome for each subject."
    if holds_visits:
        remedy += " If the rows are visits, give the outcomes apart, or name `cohort.columns.duration`."
    for column, values in columns.items():
        table.check(
            column, values != values[first][subject], "a duplicate subject with another outcome", remedy
        )
    repeats = 0 if holds_visits else len(table) - len(ids)
    steps = [Step(rule=f"{repeats:,} duplicate outcome rows counted once")] if repeats else []
    return Stated(
        ids, time[first], event[first], None if entry is None else entry[first], dated, index_dates, steps
    )


def read_start_stop(table: Table) -> Stated:
    """Follow-up runs from the first start to the first event, gap or last stop."""
    subject, ids = _subjects(table)
    start_column, stop_column = table.require("start"), table.require("stop")
    starts = _filled_times(table, start_column)
    stops = _filled_times(table, stop_column, like=starts)
    events = read_events(table, table.require("event"))
    remedy = "Correct it, or remove the row."
    table.check(stop_column, stops.values < starts.values, "the interval stops before it starts", remedy)

    rows = pd.DataFrame({"subject": subject, "start": starts.values, "stop": stops.values, "event": events})
    rows = rows.drop_duplicates().sort_values(list(rows.columns))
    next_start = rows.groupby("subject").start.shift(-1)
    table.check(
        stop_column,
        np.isin(np.arange(len(table)), rows.index[next_start < rows.stop]),
        "intervals overlap",
        remedy,
    )
    last = rows[(rows.event > 0) | (next_start != rows.stop)].drop_duplicates("subject")
    if not starts.dated:
        table.check(
            stop_column, np.isin(np.arange(len(table)), last.index[last.stop < 0]), "a negative time", remedy
        )
    gaps = int(((last.event == 0) & next_start[last.index].notna()).sum())
    return Stated(
        ids,
        last.stop.to_numpy(),
        last.event.to_numpy(),
        rows.groupby("subject").start.min().to_numpy(),
        bool(starts.dated),
        None,
        [Step(rule=f"{gaps:,} subjects censored at a gap between their intervals")] if gaps else [],
    )


def _subjects(table: Table) -> tuple[Ints, pd.Index[Any]]:
    if not len(table):
        raise SurvflowError(f"{table.name} is empty: it has a header and no rows. Export it again.")
    return read_ids(table, table.require("subject_id"))


def _filled_times(table: Table, column: str, like: Times | None = None) -> Times:
    times = read_filled_times(table, column)
    if like is not None and like.dated != times.dated:
        fault = "dates beside numeric times" if times.dated else "numbers beside dates"
        table.refuse(column, np.ones(len(table), bool), fault, "Use one kind of time in both columns.")
    return times
