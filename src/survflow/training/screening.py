"""Selection among codes: which are worth columns of their own, and which only count together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..features.design import Design, Inputs, Pools, informative
from ..features.histories import Histories
from ..features.points import Spells
from ..features.summaries import PRESENCE
from .association import Association

FREE_COLUMNS, FREE_CODES = 1000, 100  # a design this small needs no screening
COMMON_CODES = 16  # of a larger one, these are kept untested
MOST_CODES = 250  # screened in, for each fold
RICH_CODES = 24  # of those, the strongest keep all their summaries, and the rest the lean ones
FALSE_DISCOVERIES = 0.3
MOST_POINTS = 60_000
TESTED = (*PRESENCE, "count_medium", "last", "slope")
LEAN = (*PRESENCE, "count_long", "last")


class Pool(NamedTuple):
    fold: int
    effects: Floats  # by tested column
    own_part: Floats  # by point


def choose_columns(
    design: Design,
    histories: Histories,
    subject: Ints,
    time: Floats,
    follow_up: Spells,
    fold: Ints,
    horizon: float,
    *,
    plain: bool,
) -> tuple[Design, Inputs, Bools]:
    """The narrowed design, its inputs, and which columns each fold may use: (folds, columns).

    A fold's choice never sees its own outcomes, so out-of-fold scores stay honest.
    """
    sample = np.flatnonzero(subject % -(-len(subject) // MOST_POINTS) == 0)
    at = (histories, subject[sample], time[sample])
    design = design.with_usual_levels(*at)
    rank, pools = np.zeros((fold.max() + 1, len(design.vocabulary) + 2)), list[Pool]()
    tested = design.keep(j for j, (_, statistic) in enumerate(design.columns) if statistic in TESTED)
    if len(design.columns) > FREE_COLUMNS or (len(design.vocabulary) > FREE_CODES and time.any()):
        rank, pools = _screen(design, tested, at, follow_up.take(sample), fold[sample], horizon)
        design = design.keep(np.flatnonzero(_allowed(design, rank).any(axis=0)))

    few = slice(None, None, 1 + len(sample) // 15_000)
    table = design.inputs(histories, subject[sample[few]], time[sample[few]]).summaries[:, :-1]
    design = design.keep(_independent(table, design) if plain else informative(table, least=5))
    pools = [] if plain else pools
    if pools:
        effects = np.array([pool.effects for pool in pools]).round(4)
        used = np.flatnonzero(effects.any(axis=0))
        design = design.with_pools(
            Pools(columns=tested.keep(used).columns, effects=effects[:, used].tolist())
        )
    inputs = design.inputs(histories, subject, time)
    for column, pool in enumerate(pools, len(design.columns)):
        inputs.summaries[sample, column] -= Pools.GAIN * pool.own_part
    own_pools = np.arange(len(rank))[:, None] == np.array([pool.fold for pool in pools])
    return design, inputs, np.column_stack([_allowed(design, rank), own_pools, np.ones(len(rank), bool)])


def _allowed(design: Design, rank: Floats) -> Bools:
    is_lean = np.array([statistic in LEAN for _, statistic in design.columns], bool)
    return rank[:, design.codes] <= np.where(is_lean, MOST_CODES, RICH_CODES)


def _independent(table: Floats, design: Design) -> Ints:
    """Columns of full rank. Of a text column's levels, the first by name is left out as the reference."""
    names, centred = design.names, table - table.mean(axis=0, dtype=float)
    gram, kept = centred.T @ centred, []
    size = np.diag(gram).copy()
    for column in sorted(range(len(gram)), key=lambda j: ("(last)" in names[j], names[j]), reverse=True):
        if gram[column, column] > 1e-8 * size[column] + 1e-6:
            kept.append(column)
            gram -= np.outer(gram[column], gram[column] / gram[column, column])
    return np.sort(np.array(kept, int))


def _screen(
    design: Design,
    tested: Design,
    at: tuple[Histories, Ints, Floats],
    follow_up: Spells,
    fold: Ints,
    horizon: float,
) -> tuple[Floats, list[Pool]]:
    """(folds, codes) ranks, 0 if common and from 1 if found by a test; and the pools of the rest."""
    code, sparse = tested.codes, tested.sparse(*at)
    visits = design.keep(np.flatnonzero(design.codes > len(design.vocabulary))).inputs(*at).summaries
    by_column = sparse.tocsc()
    is_presence = np.array([statistic in PRESENCE for _, statistic in tested.columns])
    exposure = np.maximum(np.minimum(follow_up.time, horizon) - follow_up.entry, 0) + 1e-9 * horizon
    event = np.where(follow_up.time <= horizon, follow_up.event, 0)
    causes = np.unique(event[event > 0])

    ranks, pools = np.full((fold.max() + 1, len(design.vocabulary) + 2), np.inf), []
    ranks[:, :COMMON_CODES] = ranks[:, -1] = 0
    for held_out, rank in enumerate(ranks):
        trains = fold != held_out
        for _ in range(3):  # some codes stand out only once the first finds are accounted for
            chosen = np.isfinite(rank)
            dense = np.column_stack([by_column[:, _allowed(tested, rank[None])[0]].toarray(), visits])
            rest = np.flatnonzero(~chosen[code])
            others = by_column[:, rest].tocsr()
            tests = [
                Association(dense, others, at[1], (event == k) & trains, exposure * trains) for k in causes
            ]
            chance = np.ones(len(chosen))
            for test in tests:
                np.minimum.at(chance, code[rest], test.p_values * 1.5 * len(causes))
            found = _discoveries(chance, len(design.vocabulary), MOST_CODES - int(rank[chosen].max()))
            rank[found] = rank[chosen].max() + 1 + np.arange(len(found))
            if not len(found):
                break
        for test in tests:
            if pooled := test.pool(is_presence[rest] & np.isinf(rank[code[rest]])):
                effects = np.zeros(len(code))
                effects[rest] = pooled[0]
                pools.append(Pool(held_out, effects, pooled[1]))
    return ranks, pools


def _discoveries(p_values: Floats, tests: int, most: int) -> Ints:
    """Benjamini and Hochberg's rule."""
    order = np.argsort(p_values, kind="stable")[: max(most, 0)]
    passed = np.flatnonzero(p_values[order] <= FALSE_DISCOVERIES * np.arange(1, len(order) + 1) / tests)
    return order[: passed.max(initial=-1) + 1]
