"""The random survival forest, from scikit-survival."""

from __future__ import annotations

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

from .columns import binned, screen
from .features import distinct
from .problem import Problem


def rsf(p: Problem) -> np.ndarray:
    """Cause-specific random survival forests on coarse times; leaf size and mtry are tuned."""
    x, grid = binned(p, screen(p, 50), 32), p.grid(24)
    missing = np.isnan(x)
    x = np.c_[
        np.where(missing, np.nanmedian(x[: p.n], axis=0), x), missing[:, distinct(missing[: p.n] * 1.0)]
    ]

    def fit(config, train, new, trees):
        hazards = []
        for cause in p.causes:
            index, event = p.coarse(grid, cause)
            rows, survival = train[index[train] >= 0], np.ones((len(new), len(grid)))
            if event[rows].any():
                forest = RandomSurvivalForest(
                    trees, max_samples=min(0.7, 4000 / len(rows)), n_jobs=1, random_state=0, **config
                )
                forest.fit(x[rows], Surv.from_arrays(event[rows] > 0, index[rows] + 1.0))
                known = np.c_[np.ones(len(new)), forest.predict_survival_function(x[new], return_array=True)]
                survival = known[
                    :, np.searchsorted(forest.unique_times_, np.arange(len(grid)) + 1, side="right")
                ]
            hazards.append(-np.log(np.maximum(survival, 1e-9)))
        return p.incidence(grid, hazards)

    trees, splits = 30, [p.split(k) for k in range(1 if p.big else 3)]

    def validate(config):
        return sum(p.loss(valid, fit(config, train, valid, trees)).sum() for train, valid in splits)

    configs = [
        {"min_samples_leaf": leaf, "max_features": 0.3}
        for leaf in ((8, 20, 50) if p.big else (5, 12, 30, 70))
    ]
    losses = [validate(config) for config in configs]
    configs.append(configs[np.argmin(losses)] | {"max_features": 0.6 if x.shape[1] < 30 else 0.12})
    losses.append(validate(configs[-1]))
    return fit(configs[np.argmin(losses)], p.train, p.test, 150 if p.big else 300)
