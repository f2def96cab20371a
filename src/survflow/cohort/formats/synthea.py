"""Synthea's CSV export. Stop dates, dispense counts, costs and marital status tell the future: not read."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...errors import SurvflowError
from ..cells import parse_numbers, read_levels
from ..codes import BIRTH, DEATH, LEVEL_MARK, matching
from ..flow import Step
from ..table import Table
from ..times import midnight, read_dates
from .extract import Extract, Periods
from .folder import Folder, Part, constant, gather, part, prefixed, suffixed

_EVENTS = {
    "encounters": "ENCOUNTER",
    "conditions": "CONDITION",
    "medications": "MEDICATION",
    "procedures": "PROCEDURE",
    "observations": "OBSERVATION",
    "immunizations": "IMMUNIZATION",
    "allergies": "ALLERGY",
    "careplans": "CAREPLAN",
    "devices": "DEVICE",
}
_FACTS = ("gender", "race", "ethnicity")
_ADDRESS = "OBSERVATION//56799-0"  # a questionnaire's free text, which names a home


def read_synthea(folder: Folder) -> Extract:
    patients = folder.tables("patients", ("id", "birthdate", "deathdate", *_FACTS))
    people = [piece for table in patients for piece in _patients(table)]
    if not people:
        raise SurvflowError(f"{folder.path} has no patients in a `patients` table. Export it again.")
    events, rows = [], 0
    descriptions: dict[str, str] = {}
    for name, prefix in _EVENTS.items():
        for table in folder.tables(name, ("patient", "start", "date", "code", "description", "value")):
            events.append(_events(table, f"{prefix}//"))
            descriptions |= _descriptions(table, f"{prefix}//")
            rows += len(table)
    unusable = rows - sum(len(piece.records) for piece in events)
    steps = [Step(rule="records with no code or no date", records=unusable)] if unusable else []
    extract = gather("synthea", people, events, steps)
    return replace(extract, periods=_lifetimes(extract), descriptions=descriptions)


def _patients(table: Table) -> list[Part]:
    ids = table.require("id")
    facts = [
        part(table, ids, prefixed(fact + LEVEL_MARK, read_levels(table, column)))
        for fact in _FACTS
        if (column := table.named(fact))
    ]
    return facts + [
        part(table, ids, constant(table, code), read_dates(table, table.require(name)))
        for code, name in ((BIRTH, "birthdate"), (DEATH, "deathdate"))
    ]


def _events(table: Table, prefix: str) -> Part:
    codes, value = prefixed(prefix, read_levels(table, table.require("code"))), None
    if column := table.named("value"):
        value, is_text = parse_numbers(table, column, {})
        is_address = np.append(matching(codes[1], [_ADDRESS]), False)[codes[0]]
        codes = suffixed(codes, read_levels(table, column), is_text & ~is_address)
    return part(
        table, table.require("patient"), codes, read_dates(table, table.require("date", "start")), value
    )


def _descriptions(table: Table, prefix: str) -> dict[str, str]:
    column = table.named("description")
    if column is None:
        return {}
    code, codes = read_levels(table, table.require("code"))
    texts = table[column].groupby(code).min().dropna()
    return {prefix + codes[i]: str(text) for i, text in zip(texts.index, texts, strict=True) if i >= 0}


def _lifetimes(extract: Extract) -> Periods:
    """Synthea follows everyone from birth to the day of the export, which the latest record shows."""
    records = extract.records
    births = records.take(matching(records.codes, [BIRTH])[records.code])
    last_day = midnight(np.fmax.reduce(records.time, initial=-np.inf))
    return Periods(births.subject, births.time, np.full(len(births), last_day))
