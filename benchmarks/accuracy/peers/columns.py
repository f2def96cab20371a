"""Scaling, binning and screening of a problem's columns."""

from __future__ import annotations

import numpy as np
import xgboost
from scipy.stats import skew

from ..protocol import CAUSE
from .features import distinct
from .problem import Problem, signed

XGB = {
    "objective": "survival:cox",
    "tree_method": "hist",
    "nthread": 1,
    "subsample": 0.7,
    "max_bin": 64,
    "base_score": 1.0,
}


def scaled(p: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Imputed, logged where skewed, winsorised and standardised columns, then missing flags;
    and which of them are continuous, and which are core."""
    columns, continuous = [], []
    for column in p.x.T:
        seen = column[: p.n][~np.isnan(column[: p.n])]
        column = np.where(np.isnan(column), np.median(seen), column)
        levels = len(np.unique(seen))
        if levels > 2:
            if seen.min() >= 0 and skew(seen) > 1:
                column = np.log(np.maximum(column, 0) + np.quantile(seen[seen > 0], 0.05))
            column = np.clip(column, *np.quantile(column[: p.n], [0.002, 0.998]))
            column = np.clip((column - column[: p.n].mean()) / max(column[: p.n].std(), 1e-9), -5, 5)
        else:
            column = 1.5 * ((column == seen.max()) - np.mean(column[: p.n] == seen.max()))
        columns.append(column)
        continuous.append(levels > 6)
    missing = np.isnan(p.x).astype(float)
    flagged = distinct(missing[: p.n])
    missing = missing[:, flagged]
    x = np.column_stack([*columns, missing - missing[: p.n].mean(0)])
    return x, np.r_[continuous, np.zeros(len(flagged))].astype(bool), np.r_[p.core, p.core[flagged]]


def binned(p: Problem, columns: np.ndarray, bins: int) -> np.ndarray:
    """Quantile bins, which leave the forest fewer splits to try."""
    x = p.x[:, columns].copy()
    for column in x.T:
        seen = column[: p.n][~np.isnan(column[: p.n])]
        edges = np.unique(seen)
        edges = edges if len(edges) <= bins else np.unique(np.quantile(seen, np.arange(1, bins) / bins))
        column[:] = np.where(np.isnan(column), np.nan, np.searchsorted(edges, column))
    return x


def screen(p: Problem, keep: int) -> np.ndarray:
    """The columns a quick boosted Cox model gains most from, for peers too slow for all of them."""
    if p.x.shape[1] <= keep:
        return np.arange(p.x.shape[1])
    settings = XGB | {
        "eta": 0.1,
        "max_depth": 3,
        "min_child_weight": 5,
        "colsample_bynode": 0.3,
        "max_bin": 32,
    }
    model = xgboost.train(settings, xgboost.DMatrix(p.x[: p.n], signed(p, CAUSE, p.cap), nthread=1), 80)
    gain = model.get_score(importance_type="total_gain")
    return np.sort(np.argsort([-gain.get(f"f{j}", 0) for j in range(p.x.shape[1])], kind="stable")[:keep])
