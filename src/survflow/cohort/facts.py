"""Static facts that everyone had in training. A model has learnt nothing of their absence.

A wide table shows the loss of a feature by a missing column. Long records and births are lost unseen.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import SurvflowError
from .codes import AGE, LEVEL_MARK, plain_spelling
from .history import History

_NEARLY_ALL = 0.99
_ENOUGH_SUBJECTS = 20  # fewer may all lack a fact by chance


def usual_facts(history: History) -> tuple[str, ...]:
    holders = _holders(history)
    least = max(_NEARLY_ALL * history.subjects, _ENOUGH_SUBJECTS)
    columns = history.reading.kinds  # which may be empty, on purpose
    return tuple(sorted(fact for fact, count in holders.items() if count >= least and fact not in columns))


def check_usual_facts(history: History) -> None:
    usual = history.reading.usual_facts
    if (
        not usual
        or (subjects := np.count_nonzero(history.records.counts(history.subjects))) < _ENOUGH_SUBJECTS
    ):
        return
    # A fact that is given with a time is not lost.
    given = {plain_spelling(_fact(code)) for code in history.records.codes}
    if absent := [fact for fact in usual if plain_spelling(fact) not in given]:
        names = ", ".join(
            "a birth" if fact == AGE and history.reading.dated else f"`{fact}`" for fact in absent
        )
        raise SurvflowError(
            f"None of the {subjects:,} subjects has {names}, which everyone had in training. Add those "
            "records; a filter on time drops births and the facts that have no time. To predict without "
            "them, train with them under `cohort.leave_out`."
        )


def _fact(code: str) -> str:
    return code.partition(LEVEL_MARK)[0]


def _holders(history: History) -> dict[str, int]:
    """How many subjects have each static fact, in any of its levels."""
    static = history.records.take(np.isnan(history.records.time))
    fact, facts = pd.factorize(pd.Index([_fact(code) for code in static.codes]))
    pairs = pd.unique(fact[static.code] * history.subjects + static.subject)
    return dict(
        zip(
            facts.tolist(), np.bincount(pairs // history.subjects, minlength=len(facts)).tolist(), strict=True
        )
    )
