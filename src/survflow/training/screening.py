"""Selection among codes: which summaries are worth a dense column."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from ..arrays import Bools, Floats, Ints
from ..features.design import Design, Inputs, informative
from ..features.histories import Histories
from ..features.points import FollowUp

FREE_COLUMNS, FREE_CODES = 1000, 100  # a design this small needs no screening
COMMON_CODES = 16  # of a larger one, these are kept untested
MOST_CODES = 60  # screened in, for each fold
FALSE_DISCOVERIES = 0.25
MOST_POINTS = 80_000
TESTED = ("seen", "current", "count_medium", "last", "slope")


def choose_columns(
    design: Design,
    histories: Histories,
    subject: Ints,
    time: Floats,
    follow_up: FollowUp,
    fold: Ints,
    horizon: float,
    *,
    plain: bool,
) -> tuple[Design, Inputs, Bools]:
    """The narrowed design, its inputs, and which columns each fold may use: (folds, columns).

    A fold's choice never sees its own outcomes, so out-of-fold scores stay honest.
    """
    sample = np.flatnonzero(subject % (1 + len(subject) // MOST_POINTS) == 0)
    code = np.array([code for code, _ in design.columns], int)
    allowed = np.ones((fold.max() + 1, len(design.vocabulary) + 2), bool)
    if len(code) > FREE_COLUMNS or (len(np.unique(code)) > FREE_CODES and time.any()):
        points = Inputs(histories, subject[sample], time[sample], np.empty((len(sample), 0)), design.span)
        allowed = _screen(design, points, follow_up.take(sample), fold[sample], horizon)
        design = design.keep(np.flatnonzero(allowed.any(axis=0)[code]))

    inputs = design.inputs(histories, subject, time)
    table = inputs.summaries[sample[:: 1 + len(sample) // 20_000], :-1]
    kept = _independent(table, design) if plain else informative(table, least=5)
    design = design.keep(kept)
    summaries = inputs.summaries.take(np.r_[kept, -1], axis=1)
    inputs = Inputs(histories, subject, time, summaries, design.span)
    return design, inputs, allowed[:, [*(code for code, _ in design.columns), -1]]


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


def _screen(design: Design, points: Inputs, follow_up: FollowUp, fold: Ints, horizon: float) -> Bools:
    """(folds, codes): the common codes, and the others that explain what those leave unexplained."""
    code = np.array([code for code, _ in design.columns])
    tested = np.array([statistic in TESTED for _, statistic in design.columns])
    common = np.zeros(len(design.vocabulary) + 2, bool)
    common[:COMMON_CODES] = common[-1] = True
    at = (points.histories, points.subject, points.time)
    base = design.keep(np.flatnonzero(common[code] & (tested | (code == len(common) - 1)))).inputs(*at)
    columns = np.flatnonzero(tested & ~common[code])
    rest = design.keep(columns).sparse(*at)

    exposure = np.maximum(np.minimum(follow_up.time, horizon) - follow_up.entry, 0) + 1e-9 * horizon
    event = np.where(follow_up.time <= horizon, follow_up.event, 0)
    by_subject = csr_array((np.ones(len(points), np.float32), (points.subject, np.arange(len(points)))))
    chance = np.ones((fold.max() + 1, len(common)))
    for held_out in range(len(chance)):
        for cause in np.unique(event[event > 0]):
            observed = ((event == cause) & (fold != held_out)).astype(np.float32)
            expected = _poisson(base.summaries, observed, exposure * (fold != held_out))
            p_values = _score_tests(rest, observed, expected, by_subject)
            np.minimum.at(chance[held_out], code[columns], p_values * 2 * event.max())
    return common | np.array([_discoveries(row, len(np.unique(code[columns]))) for row in chance])


def _poisson(table: Floats, observed: Floats, exposure: Floats) -> Floats:
    """Expected counts under a ridge Poisson regression."""
    table = np.column_stack([np.ones(len(table), np.float32), table - table.mean(axis=0)])
    base = (exposure * (observed.sum() + 0.1) / exposure.sum()).astype(np.float32)
    ridge, beta = np.r_[1e-3, np.full(table.shape[1] - 1, 20.0)], np.zeros(table.shape[1])
    expected = base
    for _ in range(5):
        weighted = table * np.sqrt(expected)[:, None]
        step = np.linalg.solve(
            weighted.T @ weighted + np.diag(ridge), (observed - expected) @ table - ridge * beta
        )
        beta += step / max(np.abs(table @ step.astype(np.float32)).max() / 3, 1)
        expected = base * np.exp(table @ beta.astype(np.float32))
    return expected


def _score_tests(
    table: csr_array[np.float32], observed: Floats, expected: Floats, by_subject: csr_array[np.float32]
) -> Floats:
    """Two-sided p-values. A subject's points overlap, so variances are summed by subject.

    The empirical variance is too small where a rare code has no event, and the model's where it has one
    by chance, so the larger counts.
    """
    residual = observed - expected
    each = (by_subject * residual) @ table
    empirical = each.power(2).sum(axis=0)
    overlap = np.sum((by_subject @ residual) ** 2) / max(expected.sum(), 1e-9)
    modelled = overlap * (expected @ table.power(2) - (expected @ table) ** 2 / max(expected.sum(), 1e-9))
    return 2 * ndtr(-np.abs(each.sum(axis=0)) / np.sqrt(np.maximum(empirical, modelled) + 1e-9))


def _discoveries(p_values: Floats, tests: int) -> Bools:
    """Benjamini and Hochberg's rule."""
    order = np.argsort(p_values, kind="stable")[:MOST_CODES]
    passed = np.flatnonzero(p_values[order] <= FALSE_DISCOVERIES * np.arange(1, len(order) + 1) / tests)
    found = np.zeros(len(p_values), bool)
    found[order[: passed.max(initial=-1) + 1]] = True
    return found
