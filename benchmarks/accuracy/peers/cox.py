"""Spline Cox, from scikit-survival."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.preprocessing import SplineTransformer
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from ..protocol import CAUSE
from .columns import scaled, screen
from .problem import INNER, Problem, breslow, signed


def cox(p: Problem) -> np.ndarray:
    """Cause-specific ridge Cox; penalty, splines, history and where follow-up stops are tuned."""
    x, continuous, core = scaled(p)
    bent = np.intersect1d(np.flatnonzero(continuous & core), screen(p, 100))
    curves = []
    for j in bent:  # what a cubic spline adds to the straight line
        knots = np.unique(np.quantile(x[: p.n, j], [0, 0.33, 0.67, 1]))
        if len(knots) > 1:
            basis = SplineTransformer(knots=knots[:, None]).fit_transform(x[:, [j]])
            line = np.c_[np.ones(len(x)), x[:, j]]
            basis -= line @ np.linalg.lstsq(line[: p.n], basis[: p.n], rcond=None)[0]
            _, size, axes = np.linalg.svd(basis[: p.n], full_matrices=False)
            curves.append(basis @ axes[:3].T / size[0] * np.sqrt(p.n) * 0.5)
    designs = [x] if core.all() else [x * np.where(core, 1, 0.4), x[:, core]]  # history is penalised more
    designs += [np.column_stack([design, *curves]) for design in designs if curves]
    alphas, grid = np.geomspace(3, 3e-4, 9), p.grid(30)

    def path(design, stop, train, new, last=alphas.size):
        hazards = []
        for cause in p.causes:
            y = signed(p, cause, stop if cause == CAUSE else max(stop, p.cap))[train]
            beta = np.zeros((design.shape[1], last))
            if (y > 0).sum() >= 3:
                model = CoxnetSurvivalAnalysis(l1_ratio=0.01, alphas=alphas[:last], tol=1e-5, max_iter=2000)
                try:
                    found = model.fit(design[train], Surv.from_arrays(y > 0, abs(y))).coef_
                    beta = found[:, np.minimum(np.arange(last), found.shape[1] - 1)]  # the path may end early
                except ArithmeticError:
                    warnings.warn("Coxnet diverged; stopping its path earlier", stacklevel=2)
                    return path(design, stop, train, new, last - 2)[np.minimum(np.arange(last), last - 3)]
            baseline = breslow(p, train, cause, design[train] @ beta, grid)
            hazards.append(np.exp(design[new] @ beta).T[:, :, None] * baseline[:, None, :])
        return p.incidence(grid, hazards)

    splits = [p.split(k) for k in range(INNER if not p.big else 3 if p.n * x.shape[1] < 1e6 else 1)]

    def validate(design, stop):
        return sum(p.loss(valid, path(design, stop, train, valid)) for train, valid in splits)

    losses = [validate(design, p.cap) for design in designs]
    chosen = int(np.argmin([loss.sum(1).min() for loss in losses]))
    design, count = designs[chosen], len(p.horizons)
    table = {p.cap: losses[chosen]} | {h: validate(design, h) for h in p.horizons[:-1]}
    plans = [[p.cap] * count, [*p.horizons[:-1], p.cap]]
    if p.static:
        table[np.inf] = validate(design, np.inf)
        plans.append([np.inf] * count)
    totals = np.array([sum(table[stop][:, j] for j, stop in enumerate(plan)) for plan in plans])
    plan, alpha = np.unravel_index(totals.argmin(), totals.shape)
    risks = {stop: path(design, stop, p.train, p.test, alpha + 1)[alpha] for stop in set(plans[plan])}
    return np.column_stack([risks[stop][:, j] for j, stop in enumerate(plans[plan])])
