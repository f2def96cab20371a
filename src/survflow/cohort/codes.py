"""Codes with a fixed meaning, and how a declared code matches those in the data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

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
_PARTS = re.compile(r"\s*(//|=)\s*")
_LETTERS = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")  # not those within H33z or HbA1c
_SHORTEST_WORD = 3


def plain_spelling(code: str) -> str:
    """One spelling for all that surely mean the same.

    Only words lose their case, since it sets apart genotypes (`Aa`, `AA`) and Read codes (`H33z`, `H33Z`).
    """
    return "".join(map(_plain_part, _PARTS.split(" ".join(code.split()))))


def _plain_part(part: str) -> str:
    def is_plain(letters: str) -> bool:
        return letters.islower() or letters.isupper() or letters.istitle()

    has_word = any(len(word) >= _SHORTEST_WORD and is_plain(word) for word in _LETTERS.findall(part))
    if has_word or len(part) == 1 or part.casefold() == "no":
        return _LETTERS.sub(lambda word: word[0].casefold() if is_plain(word[0]) else word[0], part)
    return part


def matching(codes: Sequence[str], patterns: Sequence[str]) -> Bools:
    """Which codes are named: whole, up to a `//` or `=`, with `*` for any text, or by the id in KIND//id."""
    if not patterns:
        return np.zeros(len(codes), bool)
    concepts = {name for name in patterns if name.isdecimal()}  # an OMOP family can have thousands
    names = [name for name in patterns if name not in concepts]
    exact, plain = _any_of(names), _any_of(map(plain_spelling, names))
    in_any_case = re.compile(exact.pattern, re.IGNORECASE)  # spares most codes their respelling

    def matches(code: str) -> bool:
        if in_any_case.match(code) and (exact.match(code) or plain.match(plain_spelling(code))):
            return True
        return bool((concept := _CONCEPT.match(code)) and concept[1] in concepts)

    return np.fromiter(map(matches, codes), bool, len(codes))


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    wild = (".*".join(map(re.escape, name.split("*"))) for name in names)
    return re.compile(f"(?:{'|'.join(wild) or '(?!)'}){_PART_END}")
