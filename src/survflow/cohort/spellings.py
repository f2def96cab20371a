"""Codes and levels that differ only in letter case or spacing, as `Male` and `male` do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..arrays import Ints
from .codes import plain_spelling
from .table import Table


def commonest_spellings(texts: Sequence[str], positions: Ints) -> list[str]:
    """Each text, spelt as most rows spell it. `positions` is each row's place among the texts, or -1."""
    groups = _look_alikes(texts)
    spelt = list(texts)
    if not groups:
        return spelt
    counts = np.bincount(positions + 1, minlength=len(texts) + 1)[1:]
    for group in groups:
        chosen: dict[str, str] = {}
        for i in sorted(group, key=lambda i: (-counts[i], texts[i])):
            spelt[i] = chosen.setdefault(plain_spelling(texts[i]), texts[i])
    return spelt


def refuse_doubtful_spellings(table: Table, column: str, positions: Ints, texts: Sequence[str]) -> None:
    """Where only letter case sets two texts apart, and it may mean something. An export's codes are exact."""
    if table.settings.match_case:
        return
    for group in _look_alikes(texts):
        plain = {plain_spelling(texts[i]) for i in group}
        if "//" not in texts[group[0]] and len({text.casefold() for text in plain}) < len(plain):
            rarest = min(group, key=lambda i: np.count_nonzero(positions == i))
            fault = "ambiguous, since only letter case sets it apart from another value of the column"
            remedy = "Spell them one way, or set `cohort.match_case` to true if they differ in meaning."
            table.refuse(column, positions == rarest, fault, remedy)


def _look_alikes(texts: Sequence[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for i, text in enumerate(texts):
        groups["".join(text.casefold().split())].append(i)
    return [group for group in groups.values() if len(group) > 1]
