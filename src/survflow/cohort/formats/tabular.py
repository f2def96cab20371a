"""One table: long records, wide visits, one row per subject, or start-stop rows."""

from __future__ import annotations

import numpy as np

from ...arrays import Floats, Ints
from ...errors import SurvflowError
from ..cells import read_levels
from ..codes import BIRTH, matching
from ..flow import Step, log
from ..ids import read_ids
from ..reading import Kind, Reading
from ..records import Records
from ..settings import Format
from ..spellings import refuse_doubtful_spellings
from ..table import FILL, Table, plain_name
from ..times import (
    Times,
    read_dates,
    read_filled_times,
    read_times,
    refuse_serial_dates,
    refuse_stand_in_dates,
)
from .extract import Extract
from .long import long_records
from .wide import AS_ASKED, choose_kinds, melt, numbers_among_levels

_NEVER_FEATURES = ("subject_id", "time", "duration", "event", "entry", "index_date", "birth_date")
_OWN_COLUMNS = {"long": ("code", "numeric_value", "text_value"), "start_stop": ("start", "stop")}
_COLUMN_FORMATS = ("wide", "subjects", "start_stop")
_REPEATED_VISITS = 0.1  # the share of rows; more than slips of data entry would give


def read_tabular(table: Table, trained: Reading | None) -> Extract:
    """With a model's reading, nothing is guessed that the model's own data settled."""
    subject, ids = read_ids(table, table.require("subject_id"))
    layout = _layout(table, subject, trained)
    times = _record_times(table, layout)
    day_only = times.day_only
    is_settled = trained is not None and (trained.kinds or layout == "long")
    kinds, steps = (trained.kinds, []) if trained and is_settled else _features(table, layout, subject)
    if (
        trained
        and trained.format not in _COLUMN_FORMATS
        and layout != "long"
        and not kinds
        and table.find("event")
    ):
        raise SurvflowError(f"{table.name} holds outcomes and no records. Give the records as the data.")
    if layout == "long":
        if trained and trained.valued and len(table):
            table.require("numeric_value")
        records, row = long_records(table, subject, times.values), None
    else:
        records, row = melt(table, kinds, subject, times.values)
        day_only = None if day_only is None else day_only[row]
    if trained is None:
        _refuse_doubtful_spellings(table, layout, kinds, records)
    if trained is None and times.dated is not None:
        _refuse_false_times(table, layout, times, records)
        if layout == "wide":
            _refuse_unnamed_codes(table, kinds, subject, times.values)
        steps += _check_lost_times(table, records, len(ids), row)
    if layout == "subjects":
        _refuse_differing_rows(table, subject, list(kinds))
    return Extract(
        layout,
        ids,
        Records.join([records]),
        times.dated,
        day_only=day_only,
        index_dates=dates_by_subject(table, "index_date", subject, len(ids)),
        birth_dates=dates_by_subject(table, "birth_date", subject, len(ids)),
        table=table,
        kinds=kinds,
        steps=steps,
    )


def _features(table: Table, layout: Format, subject: Ints) -> tuple[dict[str, Kind], list[Step]]:
    """The columns that have no role and can be features; and a step for each that cannot."""
    roles = (*_NEVER_FEATURES, *_OWN_COLUMNS.get(layout, ()))
    taken = {column for role in roles for column in table.candidates(role)}
    others = [column for column in table.columns if column not in taken]
    left_out = dict.fromkeys(table.candidates("subject_id"), "because it is named like an id")
    del left_out[table.require("subject_id")]
    kinds: dict[str, Kind] = {}
    if layout == "long":
        left_out |= dict.fromkeys(others, "because a long table has only codes and values")
    else:
        kinds, unfit = choose_kinds(table, others, subject)
        left_out |= unfit
    if unasked := [column for column, why in left_out.items() if why != AS_ASKED]:
        log.warning("%s: not used as features: %s.", table.name, ", ".join(unasked))
    steps = [Step(rule=f"column `{column}` left out {why}") for column, why in left_out.items()]
    for column in numbers_among_levels(table, kinds):
        steps.append(Step(rule=f"column `{column}` mixes numbers with text, and is read as categories"))
        log.warning("%s: %s.", table.name, steps[-1])
    return kinds, steps


def dates_by_subject(table: Table, role: str, subject: Ints, subjects: int) -> Floats | None:
    """Each subject's one date in the column of this role, if the table has it."""
    column = table.find(role)
    if column is None:
        return None
    dates = read_dates(table, column).values
    first = np.full(subjects, np.nan)
    np.fmin.at(first, subject, dates)
    table.check(
        column, dates > first[subject], "differs from another row of the same subject", "Keep one date."
    )
    return first


def _layout(table: Table, subject: Ints, trained: Reading | None) -> Format:
    has_codes = table.find("code") is not None
    if trained is not None and trained.kinds:
        is_long = has_codes and not all(table.named(name) for name in trained.kinds)
        if is_long or (trained.format == "start_stop" and not table.find("start")):
            return "long" if is_long else "wide"
        return trained.format
    if trained is None and table.settings.format:
        return table.settings.format
    has_values = table.find("numeric_value") is not None
    if (has_codes and has_values) or (trained and (has_codes or has_values)):
        return "long"
    if table.find("start") and table.find("stop"):
        return "start_stop"
    time = table.find("time")
    if time is None:
        return "subjects"
    if trained is None and table.find("event") and not table.find("duration"):
        distinct_times = table[time].groupby(subject).nunique()
        if (distinct_times <= 1).all():
            return "subjects"
    return "long" if has_codes else "wide"


def _record_times(table: Table, layout: Format) -> Times:
    if layout == "subjects" or not len(table):
        return Times(np.full(len(table), np.nan), None)
    if layout == "start_stop":
        return read_filled_times(table, table.require("start"))
    return read_times(table, table.require("time"))


def _refuse_doubtful_spellings(
    table: Table, layout: Format, kinds: dict[str, Kind], records: Records
) -> None:
    if layout == "long":
        refuse_doubtful_spellings(table, table.require("code"), records.code, records.codes)
    for column, kind in kinds.items():
        if kind == "level":
            refuse_doubtful_spellings(table, column, *read_levels(table, column))


def _refuse_false_times(table: Table, layout: Format, times: Times, records: Records) -> None:
    if layout == "start_stop":
        return
    column = table.require("time")
    refuse_serial_dates(table, column, times)
    if times.dated:
        births = (BIRTH, *table.settings.birth_codes)  # someone may really have been born in 1900
        is_birth = matching(records.codes, births)[records.code] if layout == "long" else False
        refuse_stand_in_dates(table, column, np.where(is_birth, np.nan, times.values))


def _refuse_unnamed_codes(table: Table, kinds: dict[str, Kind], subject: Ints, time: Floats) -> None:
    """Read as wide, a long table with its own name for the codes would pool all its measurements."""
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    if table.settings.format or len(numbers) != 1 or len(kinds) == 1:
        return
    rows = table.frame[list(kinds)].set_index([subject, time]).reset_index(allow_duplicates=True)
    visits = rows.drop_duplicates().iloc[:, :2].dropna()
    if visits.duplicated().mean() > _REPEATED_VISITS or plain_name(numbers[0]) == plain_name("numeric_value"):
        raise SurvflowError(
            f"{table.name} has no column `code`, but `{numbers[0]}` seems to hold the values of different "
            "measurements. Name both in `cohort.columns.code` and `cohort.columns.numeric_value`, or set "
            "`cohort.format` to wide."
        )


def _check_lost_times(table: Table, records: Records, subjects: int, row: Ints | None) -> list[Step]:
    """Find records with no time whose code mostly has one: as static facts, they may be the future.

    `row` is where each record of a wide table came from. A long table may mean them as static facts.
    """
    is_static = np.isnan(records.time)
    static, total = (
        np.bincount(code, minlength=len(records.codes)) for code in (records.code[is_static], records.code)
    )
    is_lost = is_static & (2 * static < np.minimum(subjects, total))[records.code]
    if not is_lost.any():
        return []
    if row is not None:
        fault = "a visit with no time, whose values would count as known from the start"
        rows = np.isin(np.arange(len(table)), row[is_lost])
        table.refuse(table.require("time"), rows, fault, FILL)
    remark = f"{is_lost.sum():,} records with no time count as static, though their codes mostly have one"
    log.warning("%s: %s. Remove any whose time was lost.", table.name, remark)
    return [Step(rule=remark)]


def _refuse_differing_rows(table: Table, subject: Ints, features: list[str]) -> None:
    """Visits with no times would all count as known from the start."""
    if len(subject) > subject.max(initial=-1) + 1:
        rows = table.frame[[table.named(name) for name in features]].set_index(subject)
        differing = rows.index.duplicated() & ~rows.reset_index(allow_duplicates=True).duplicated().to_numpy()
        remedy = "Keep one row for each subject, or name the column of visit times in `cohort.columns.time`."
        table.check(table.require("subject_id"), differing, "a second, different row for a subject", remedy)
