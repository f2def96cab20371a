"""What an OMOP export's vocabulary tables, if it has them, say about its concepts."""

from __future__ import annotations

import re

import numpy as np

from ..cells import read_numbers
from .folder import Folder

_CONCEPT = re.compile(r"(?<!site=)\b\d+")


def describe(folder: Folder, codes: list[str]) -> dict[str, str]:
    """Each code in words: the names of its concept, and of its unit or value."""
    concepts = {code: [int(digits) for digits in _CONCEPT.findall(code)] for code in codes}
    wanted = [concept for own in concepts.values() for concept in own]
    names: dict[int, str] = {}
    for table in folder.tables("concept", ("concept_id", "concept_name")):
        ids, texts = read_numbers(table, table.require("concept_id")), table[table.require("concept_name")]
        rows = np.isin(ids, wanted) & texts.notna().to_numpy()
        names.update(zip(ids[rows].astype(int).tolist(), texts[rows].astype(str), strict=True))
    return {
        code: ": ".join(names[concept] for concept in own if concept in names)
        for code, own in concepts.items()
        if own and own[0] in names
    }


def find_descendants(folder: Folder) -> dict[str, tuple[str, ...]]:
    """The descendants of each concept that the settings name, as `192671` or `CONDITION//192671`."""
    declared = {name: name.rpartition("//")[2] for name in folder.settings.declared_codes}
    concepts = {name: int(digits) for name, digits in declared.items() if digits.isdecimal()}
    found: dict[str, tuple[str, ...]] = {}
    columns = ("ancestor_concept_id", "descendant_concept_id")
    for table in folder.tables("concept_ancestor", columns) if concepts else ():
        ancestor, descendant = (read_numbers(table, table.require(column)) for column in columns)
        for name, concept in concepts.items():
            below = np.unique(descendant[(ancestor == concept) & (descendant != concept)])
            found[name] = (*found.get(name, ()), *(f"{number:.0f}" for number in below))
    return found
