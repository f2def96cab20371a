"""Weights for the members, from their out-of-fold likelihoods."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats


def blend_weights(likelihoods: Floats, families: Sequence[str]) -> Floats:
    """`likelihoods` are (members, rows), NaN where a member has no held-out risk."""
    known = ~np.isnan(likelihoods)
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(100):
        shares = np.nan_to_num(likelihoods) * weights[:, None]
        earned = (shares / shares.sum(axis=0)).sum(axis=1)
        weights = earned / (known / (weights @ known)).sum(axis=1)
        weights /= weights.sum()
    weights[weights < 0.02 * weights.max()] = 0
    return weights / weights.sum()


def mix(risks: Sequence[Floats], weights: Floats) -> Floats:
    """The weighted mean of the members that have risks in each row."""
    total = sum(weight * np.nan_to_num(part) for weight, part in zip(weights, risks, strict=True))
    share = sum(weight * ~np.isnan(part) for weight, part in zip(weights, risks, strict=True))
    with np.errstate(invalid="ignore"):
        return np.asarray(total / share)
