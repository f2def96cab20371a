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
    "HOSPITAL_DISCHARGE//DIED",  # MIMIC in MEDS
    "ENCOUNTER//308646001",  # Synthea's death certification
    "OBSERVATION//69453-9",  # cause of death
    "OBSERVATION//DALY",  # Synthea's lifetime scores, which count the years lost
    "OBSERVATION//QALY",
    "OBSERVATION//QOLS",
    "OBSERVATION//4306655",  # death, as an OMOP concept
    "CONDITION//4306655",
    "OBSERVATION//4216643",  # patient died
)

_JOINT = re.compile(rf"//|{LEVEL_MARK}")


def matching(codes: Sequence[str], patterns: Sequence[str]) -> Bools:
    """Which codes a pattern names: whole, up to a `//` or `=`, with `*` for any text, or by their last number."""
    if not patterns:
        return np.zeros(len(codes), bool)
    names = set(patterns)
    starred = "|".join(".*".join(map(re.escape, name.split("*"))) for name in patterns if "*" in name)

    def matches(code: str) -> bool:
        if code in names or (starred and re.fullmatch(starred, code)):
            return True
        if "//" not in code:
            return code.partition(LEVEL_MARK)[0] in names
        last = code.partition(LEVEL_MARK)[0].rpartition("//")[2]
        return (last in names and last.isdigit()) or any(
            code[: at.start()] in names for at in _JOINT.finditer(code)
        )

    return np.fromiter(map(matches, codes), bool, len(codes))
