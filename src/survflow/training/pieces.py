"""Cutting the summaries that matter into pieces, so that a network learns a bend as easily as a line."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ..arrays import Bools, Floats
from ..models.specs import Piece

MOST_COLUMNS, MOST_PIECES = 40, 240  # for each fold
LEAST_RELEVANCE = 0.1  # as a share of the greatest


def choose_pieces(summaries: Floats, relevance: Floats, each: int) -> tuple[tuple[Piece, ...], Bools]:
    """So many pieces of each column, between its quantiles; and (folds, pieces), which ones a fold chose.

    `relevance` is (folds, columns). A fold must not use another's choice, which has seen its outcomes.
    """
    if each < 2:
        return (), np.zeros((len(relevance), 0), bool)
    sample = np.sort(summaries[:: 1 + len(summaries) // 3000], axis=0)
    is_continuous = np.count_nonzero(np.diff(sample, axis=0), axis=0) > 3
    eligible = is_continuous & (relevance >= LEAST_RELEVANCE * relevance.max(axis=1, keepdims=True))
    rank = np.argsort(np.argsort(-relevance * eligible, axis=1, kind="stable"), axis=1)
    chosen = eligible & (rank < min(MOST_COLUMNS, MOST_PIECES // each))
    pieces = []
    for column in np.flatnonzero(chosen.any(axis=0)).tolist():
        values = sample[:, column].astype(float)
        knots = np.quantile(values[values != 0], np.linspace(0.01, 0.99, each + 1)).round(2)
        pieces += [Piece(column, low, high) for low, high in pairwise(np.unique(knots).tolist())]
    return tuple(pieces), chosen[:, [piece.column for piece in pieces]]
