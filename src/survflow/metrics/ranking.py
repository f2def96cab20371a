"""Discrimination: how often the subject whose event comes first was given the higher risk.

Equal risks count one half. An event comes before a censoring at the same time, and two events of one cause
at the same time are not compared, as in R's `survival`. Subjects who had another cause are controls for
every case (Wolbers et al., 2014).
"""

from __future__ import annotations

from functools import reduce
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Bools, Floats, Ints
from ..errors import SurvflowError
from .cell import Cell
from .estimate import Estimate, NotEstimableError
from .follow_up import checked_numbers, checked_outcomes
from .pairs import Pairs, count_pairs, stages, total_pairs

NO_PAIRS = "no pair of subjects can be compared: that takes an event, and someone who outlasted it"


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike, *, cause: int | None = None) -> float:
    """Harrell's C over all of follow-up. `event` is 0 or a cause; `risk` is any score, higher if riskier.

    The cause is 1 unless named.
    """
    times, events = checked_outcomes(time, event)
    scores = checked_numbers(risk, "risk")
    if len(scores) != len(times):
        raise SurvflowError(
            f"`time` has {len(times)} values and `risk` {len(scores)}; give one for each subject."
        )
    if cause is None and len(events) and 0 < events.min() < events.max():
        raise SurvflowError(
            "`event` has several values but no 0, so it is ambiguous whether one means censored. "
            "Code censoring as 0, or name a `cause`."
        )
    case = events == (1 if cause is None else cause)
    if not case.any():
        raise NotEstimableError(NO_PAIRS)
    stage = _stages(times, case, (events > 0) & ~case)
    concordant, comparable = total_pairs(scores, stage, case)
    if not comparable:
        raise NotEstimableError(NO_PAIRS)
    return concordant / comparable


def harrell_c(cell: Cell, risk: Floats) -> Estimate:
    """Harrell's C, with follow-up cut at the horizon. It is unweighted, so it drifts with censoring."""
    cell.require_cases()
    return _unweighted(cell, count_pairs(risk, _cell_stages(cell), cell.case * 1.0, np.ones(len(cell))))


def antolini_c(cell: Cell, times: Floats, curves: Floats) -> Estimate:
    """Harrell's pairs, ranked by the risks at the case's own time (Antolini et al., 2005).

    curves: (subjects, times), the cause's incidence. A case is read at the first of `times` not before it.
    """
    cell.require_cases()
    stage, step = _cell_stages(cell), np.searchsorted(times, cell.follow_up.time)
    by_step = (
        count_pairs(
            np.ascontiguousarray(curves[:, k]), stage, cell.case * (step == k) * 1.0, np.ones(len(cell))
        )
        for k in np.unique(step[cell.case])
    )
    return _unweighted(cell, reduce(add, by_step))


def uno_c(cell: Cell, risk: Floats) -> Estimate:
    """The C that there would be with no censoring, for events up to the horizon (Uno et al., 2011).

    A case at T weighs 1 / G(T-)² against all who outlasted it. Where G depends on the history, each pair
    would need a weight of its own; so only cases and controls are paired, each with their own weight.
    """
    cell.require_cases()
    case_weight, competing = cell.case * cell.weight, cell.ended & ~cell.case
    if cell.follow_up.depends_on_history:
        return _weighted(cell, count_pairs(risk, _cell_stages(cell), case_weight, cell.weight))
    stage = stages(cell.follow_up.time, cell.case, ~cell.ended)
    pairs = outlasting = count_pairs(risk, stage, case_weight**2, np.ones(len(cell)))
    if competing.any():  # those whose other cause came first, or at the same time
        reversed_stage = stage.max() - stage + competing
        pairs += count_pairs(risk, reversed_stage, case_weight, competing * cell.weight)
    value, influence = _ratio(pairs)
    as_case, as_control = (outlasting.concordant - value * outlasting.comparable) / pairs.comparable[0].sum()
    # In these pairs the case's weight enters twice, and the other subject's not at all.
    return cell.estimate(value, influence, "share", sensitivity=influence + as_case - as_control)


def auc(cell: Cell, risk: Floats) -> Estimate:
    """The weighted chance that a case's risk exceeds a control's: the cumulative/dynamic AUC."""
    cell.require_cases()
    stage = (~cell.case).astype(np.int32)
    return _weighted(cell, count_pairs(risk, stage, cell.case * cell.weight, stage * cell.weight))


def _stages(time: Floats, case: Bools, competing: Bools) -> Ints:
    stage = stages(time, case, ~case)
    stage[competing] = stage.max() + 1
    return stage


def _cell_stages(cell: Cell) -> Ints:
    return _stages(cell.follow_up.time, cell.case, cell.ended & ~cell.case)


def _ratio(pairs: Pairs) -> tuple[float, Floats]:
    total = pairs.comparable[0].sum()
    value = float(pairs.concordant[0].sum() / total)
    return value, (pairs.concordant - value * pairs.comparable).sum(axis=0) / total


def _weighted(cell: Cell, pairs: Pairs) -> Estimate:
    return cell.estimate(*_ratio(pairs), "share")


def _unweighted(cell: Cell, pairs: Pairs) -> Estimate:
    return Estimate.from_influence(*_ratio(pairs), support=cell.support, scale="share")
