"""A misspelt column or code in the settings must not pass for a rule that had nothing to do."""

from __future__ import annotations

from ..errors import SurvflowError
from .codes import matching
from .flow import log
from .formats.extract import Extract
from .reading import with_descendants
from .settings import DataSettings
from .table import Table, plain_name


def check_names(settings: DataSettings, extract: Extract, outcomes: Table | None) -> None:
    tables = [table for table in (extract.table, outcomes) if table is not None]
    columns = [plain_name(column) for table in tables for column in table.columns]

    def is_recorded(*names: str) -> bool:
        return bool(matching(extract.records.codes, with_descendants(names, extract.descendants)).any())

    named = [(f"columns.{role}", name) for role, name in settings.columns if name]
    for setting, name in (*named, *(("categorical", name) for name in settings.categorical)):
        if plain_name(name) not in columns:
            raise SurvflowError(f"`cohort.{setting}` names `{name}`, which is no column. Check its spelling.")
    for name in settings.leave_out:
        if not (is_recorded(name) or matching(columns, [plain_name(name)]).any()):
            raise SurvflowError(
                f"`cohort.leave_out` names `{name}`, which is no code or column. Check its spelling."
            )
    for setting in ("origin_codes", "outcome_codes", "censoring_codes"):
        if (names := getattr(settings, setting)) and not is_recorded(*names):
            raise SurvflowError(f"No record has any of `cohort.{setting}`. Check them against the data.")
    # A small export may rightly lack some codes of a list, or a rare competing event.
    if unused := [name for name in (*settings.origin_codes, *settings.ending_codes) if not is_recorded(name)]:
        log.warning("No record has these declared codes: %s.", ", ".join(unused))
    codes, declared = extract.records.codes, settings.declared_codes
    if (matching(codes, [f"{name}.*" for name in declared]) & ~matching(codes, declared)).any():
        log.warning(
            "A declared code has subcodes in the data that it does not match, as I21 does not match I21.0. "
            "End it with `*` to include them."
        )
