"""Poisson regression whose penalties set themselves, by maximising the evidence (MacKay, 1992).

A term's prior variance is the product of learnt factors, one for each group that it is in. So a whole
code, or a whole kind of summary, fades when the data gives it no support.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ..arrays import Bools, Floats, Ints
from .candidate import Diverged

LEAST_ROWS = 8000  # for the curvature, which need only be roughly right
MOST_VARIANCE = 25.0  # of a coefficient


@dataclass
class Prior:
    start: Floats  # (terms,) variances before any learning
    groups: tuple[Ints, ...]  # each term's group, for each factor
    stiffness: tuple[float, ...]  # how many terms' worth of belief holds each factor at 1
    factors: Floats  # (factors, terms)

    @property
    def variance(self) -> Floats:
        return np.asarray(np.minimum(self.start * self.factors.prod(axis=0), MOST_VARIANCE))

    def update(self, beta: Floats, determined: Floats) -> None:
        for factor, group, stiffness in zip(self.factors, self.groups, self.stiffness, strict=True):
            size = np.bincount(group, beta**2 / (self.start * self.factors.prod(axis=0)) * factor)
            factor[:] = ((size + stiffness) / (np.bincount(group, determined) + stiffness))[group]


class Regression:
    """log rate(point, interval) = base + slope × (steady terms' score) + drift × (drifting terms' score).

    The slope lets every effect fade along the horizon together.
    """

    def __init__(self, counts: Floats, exposure: Floats, weight: Floats, information: float) -> None:
        """`weight` is by interval. `information` is one count's worth, below 1 where points overlap."""
        self.counts, self.exposure, self.weight, self.information = counts, exposure, weight, information
        self.events = counts.sum(axis=0)
        position = np.linspace(-1, 1, len(weight))
        bends = np.stack([position, position**2])
        self.bends = bends - np.average(bends, axis=1, weights=self.events * weight + 1e-6)[:, None]
        self.bend = np.zeros(2)
        self.scores = np.zeros((2, len(counts)), np.float32)
        self._refit_base()

    @property
    def shapes(self) -> Floats:
        return np.stack([1 + self.bend @ self.bends, self.bends[0]]).astype(np.float32)

    def _refit_base(self) -> float:
        """Profile out the base rates; the log-likelihood."""
        log_rate = np.minimum(self.scores.T @ self.shapes, 30)
        rate = np.exp(log_rate) * self.exposure
        total = rate.sum(axis=0, dtype=float)
        self.base = np.log((self.events + 0.02) / (total + 1e-4 * total.mean() + 1e-9)).astype(np.float32)
        self.expected = rate * np.exp(self.base)
        fit = (self.counts * log_rate).sum(axis=0, dtype=float) + self.events * self.base
        return float(self.information * fit @ self.weight)

    def step(
        self, values: Floats, drifts: Bools, beta: Floats, prior: Prior, rounds: int
    ) -> tuple[Floats, Floats]:
        """One Newton step, with so many rounds of learning the prior on the quadratic approximation.

        `values` are (terms, points), the drifting terms last. Returns the coefficients and how well each is
        determined by the data, from 0 to 1.
        """
        gradient, curvature = self._derivatives(values, int((~drifts).sum()))
        target = curvature @ beta + gradient
        for round in range(rounds + 1):
            new, determined = _posterior(curvature, target, prior.variance)
            if round < rounds:
                prior.update(new, determined)

        def objective(coefficients: Floats, scores: Floats) -> float:
            self.scores = scores
            return self._refit_base() - 0.5 * float(coefficients**2 @ (1 / prior.variance))

        old, ahead = (np.stack([b * ~drifts, b * drifts]).astype(np.float32) @ values for b in (beta, new))
        floor = objective(beta, old)
        for share in (1, 0.5, 0.25, 0.1, 0):
            if objective(beta + share * (new - beta), old + share * (ahead - old)) >= floor:
                break
        self._refit_slope()
        return beta + share * (new - beta), determined

    def _derivatives(self, values: Floats, steady: int) -> tuple[Floats, Floats]:
        shapes = self.shapes * np.float32(self.information) * self.weight
        residual = shapes @ (self.counts - self.expected).T
        level, cross, drift = (shapes[[0, 0, 1]] * self.shapes[[0, 1, 1]]) @ self.expected.T
        rows, chance = np.arange(len(level)), np.ones_like(level)
        if len(level) > 1.5 * LEAST_ROWS:  # sample the rows in proportion to their weight
            chance = np.minimum(level * np.float32(max(LEAST_ROWS, len(level) / 6) / level.sum()), 1)
            rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance, dtype=float)), prepend=0))

        gradient, diagonal = np.empty((2, len(values)))
        sample = np.empty((len(values), len(rows)), np.float32)
        shares = [weight / max(weight.sum(), 1e-20) for weight in (level, drift)]
        for term, row in enumerate(values):
            shape = int(term >= steady)
            centred = row - row @ shares[shape]  # which profiles out the base rates
            gradient[term], sample[term] = centred @ residual[shape], centred.take(rows)
            diagonal[term] = np.square(centred) @ (drift if shape else level)

        level, cross, drift = (part[rows] / chance[rows] for part in (level, cross, drift))
        first, second = sample[:steady], sample[steady:]
        mixed = first @ (second * cross).T
        first *= np.sqrt(level)
        second *= np.sqrt(drift)
        curvature = np.block([[first @ first.T, mixed], [mixed.T, second @ second.T]]).astype(float)
        # A sample can miss a rare term, whose step would then have no bound.
        missed = np.flatnonzero(curvature.diagonal() < 0.7 * diagonal)
        curvature[missed, missed] = diagonal[missed]
        return gradient, curvature

    def _refit_slope(self) -> None:
        score, weight = self.scores[0], self.information * self.weight
        total = self.expected.sum(axis=0) + 1e-20
        mean = score @ self.expected / total
        gradient = weight * (score @ self.counts - self.events * mean)
        curvature = weight * np.maximum(score**2 @ self.expected - total * mean**2, 0)
        ridge = np.array([10.0, 30.0])
        matrix = self.bends * curvature @ self.bends.T + np.diag(ridge)
        self.bend += np.clip(np.linalg.solve(matrix, self.bends @ gradient - ridge * self.bend), -0.2, 0.2)
        self._refit_base()


def _posterior(curvature: Floats, target: Floats, variance: Floats) -> tuple[Floats, Floats]:
    if not len(variance):
        return variance, variance
    deviation = np.sqrt(variance)
    matrix = curvature * deviation[:, None] * deviation
    matrix.flat[:: len(matrix) + 1] = matrix.diagonal() * (1 + 1e-5) + 1  # the sums are single precision
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        raise Diverged
    inverse = lapack.dtrtri(factor, overwrite_c=True)[0]
    beta = deviation * (inverse @ (inverse.T @ (deviation * target)))
    return beta, np.maximum(1 - np.einsum("ij,ij->i", inverse, inverse), 0)
