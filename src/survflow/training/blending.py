"""Weights for the members, from their out-of-fold likelihoods."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from ..arrays import Floats

LEAST_WEIGHT = 0.03  # a lighter member is not worth its prediction time


def blend_weights(likelihoods: Floats, events: int) -> Floats:
    """Maximise the blend's likelihood, under a Dirichlet prior that keeps a small cohort's weights even.

    `likelihoods` are (members, rows), NaN where a member has no held-out risk.
    """
    evenness = float(np.clip(600 / events, 0.5, 3))  # in log-likelihood a member
    rows = ~np.isnan(likelihoods).all(axis=0)
    known, values = 1.0 * ~np.isnan(likelihoods[:, rows]), np.nan_to_num(likelihoods[:, rows])

    def loss(logits: Floats) -> tuple[float, Floats]:
        weights = softmax(logits)
        blended, present = weights @ values, weights @ known
        value = np.log(blended / present).sum() + evenness * np.log(weights).sum()
        gradient = weights * (values @ (1 / blended) - known @ (1 / present))
        return -value, -gradient - evenness * (1 - len(weights) * weights)

    start = np.zeros(len(likelihoods))
    weights = softmax(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-15, 15)] * len(start)).x)
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return np.asarray(weights / weights.sum())


def mix(risks: Sequence[Floats], weights: Floats) -> Floats:
    """The weighted mean of the members that have risks in each row."""
    total = sum(weight * np.nan_to_num(part) for weight, part in zip(weights, risks, strict=True))
    share = sum(weight * ~np.isnan(part) for weight, part in zip(weights, risks, strict=True))
    with np.errstate(invalid="ignore"):
        return np.asarray(total / share)
