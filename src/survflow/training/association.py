"""Score tests of many sparse columns against the outcome, given a few dense ones."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from ..arrays import Bools, Floats, Ints

RIDGE = 20.0


class Association:
    """What each column of `sparse` adds to a Poisson regression on `dense`. Unexposed points sit out."""

    def __init__(
        self, dense: Floats, sparse: csr_array[np.float32], subject: Ints, observed: Bools, exposure: Floats
    ) -> None:
        dense = np.column_stack([np.ones(len(dense), np.float32), dense - dense.mean(axis=0)])
        expected, curvature = _poisson(dense, observed, exposure)
        residual = observed - expected
        # A subject's points overlap, so variances are summed by subject.
        by_subject = csr_array((residual, (subject, np.arange(len(subject)))))
        self.sparse, self.subject, self.shares = sparse, subject, by_subject @ sparse
        self.dispersion = np.sum(by_subject.sum(axis=1) ** 2) / max(expected.sum(), 1e-9) + 1e-9
        self.score: Floats = self.shares.sum(axis=0)
        whole = expected @ sparse.power(2) + 1e-9
        overlap = np.asarray(sparse.T @ (dense * expected[:, None]), float)
        explained = np.sum(overlap * np.linalg.solve(curvature.astype(float), overlap.T).T, axis=1)
        self.information = np.maximum(whole - explained, 0.01 * whole)
        # The observed variance is too small where a rare code has no event, and the model's where it has one
        # by chance, so the larger counts.
        self.variance = self.information * np.maximum(
            self.shares.power(2).sum(axis=0) / whole, self.dispersion
        )

    @property
    def p_values(self) -> Floats:
        return np.asarray(2 * ndtr(-np.abs(self.score) / np.sqrt(self.variance)))

    def pool(self, among: Bools) -> tuple[Floats, Floats] | None:
        """Shrunken effects of these columns, if together they stand out from chance, though none does alone.

        Second comes each point's own subject's part in its pooled effect. Training must take that off, or the
        pool would give the outcome away.
        """
        excess = (self.score**2 / (self.dispersion * self.information) - 1)[among]
        precision = (self.information / self.dispersion)[among]
        weight = precision / (precision + np.mean(precision)) if len(excess) else excess
        if weight @ excess <= 2.5 * np.sqrt(2 * weight @ weight):
            return None
        spread = (weight @ excess) / (weight @ precision)
        shrinkage = among * spread / (spread * self.information + self.dispersion)
        return shrinkage * self.score, self.sparse.multiply(self.shares[self.subject]) @ shrinkage


def _poisson(table: Floats, observed: Bools, exposure: Floats) -> tuple[Floats, Floats]:
    """Expected counts under a ridge regression, and its curvature."""
    base = (exposure * (observed.sum() + 0.1) / exposure.sum()).astype(np.float32)
    ridge, beta = np.r_[1e-3, np.full(table.shape[1] - 1, RIDGE)], np.zeros(table.shape[1])
    expected = base
    for _ in range(6):
        weighted = table * np.sqrt(expected)[:, None]
        curvature = weighted.T @ weighted + np.diag(ridge)
        step = np.linalg.solve(curvature, (observed - expected) @ table - ridge * beta)
        beta += step / max(np.quantile(np.abs(table @ step.astype(np.float32)), 0.99) / 2, 1)
        expected = base * np.exp(np.minimum(table @ beta.astype(np.float32), 12))
    return expected, curvature
