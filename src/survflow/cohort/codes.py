"""Codes with a fixed meaning, and how a declared code matches those in the data."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Bools

LEVEL_MARK = "="  # a text column's level becomes the code `column=level`
AGE = "age_at_origin"  # in years
BIRTH, DEATH = "MEDS_BIRTH", "MEDS_DEATH"

GIVE_AWAYS = (
    # MIMIC in MEDS
    "HOSPITAL_DISCHARGE//DIED",
    "DRG//*EXPIRED*",
    # Synthea: the death certificate, its cause, and lifetime scores that count the years lost
    "ENCOUNTER//308646001",
    "OBSERVATION//69409-1",
    "OBSERVATION//69453-9",
    "OBSERVATION//DALY",
    "OBSERVATION//QALY",
    "OBSERVATION//QOLS",
    # OMOP concepts for dying, for the death certificate and for its cause
    *("4306655", "4216643", "4317150", "4321590", "4205519", "40771926", "40771960"),
)

_PART_END = rf"(?:$|//|{LEVEL_MARK})"
_CONCEPT = re.compile(rf"(?:[A-Z_]+//)?(\d+){_PART_END}")


def matching(codes: Sequence[str], patterns: Sequence[str]) -> Bools:
    """Which codes are named: whole, up to a `//` or `=`, with `*` for any text, or by the id in KIND//id."""
    if not patterns:
        return np.zeros(len(codes), bool)
    concepts = {name for name in patterns if name.isdecimal()}  # an OMOP family can have thousands
    wild = (".*".join(map(re.escape, name.split("*"))) for name in patterns if name not in concepts)
    others = re.compile(f"(?:{'|'.join(wild) or '(?!)'}){_PART_END}")

    def matches(code: str) -> bool:
        return bool(others.match(code) or ((concept := _CONCEPT.match(code)) and concept[1] in concepts))

    return np.fromiter(map(matches, codes), bool, len(codes))
