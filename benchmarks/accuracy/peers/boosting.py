"""XGBoost Cox, and SurvivalBoost from hazardous."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xgboost
from hazardous import SurvivalBoost
from sklearn.ensemble import HistGradientBoostingClassifier

from ..protocol import CAUSE
from .columns import XGB, screen
from .problem import INNER, Problem, bag, breslow, signed


def xgb(p: Problem) -> np.ndarray:
    """Cause-specific XGBoost Cox with a Breslow baseline, stopped early and bagged."""
    grid, x = p.grid(30), p.x[:, screen(p, 200)]

    def fit(config, train, valid, seed):
        new, everyone = np.r_[valid, p.test], xgboost.DMatrix(x, nthread=1)
        settings = (
            XGB
            | {
                "seed": seed,
                "eta": 0.05,
                "colsample_bynode": 0.4 if x.shape[1] < 60 else 0.2,
                "reg_lambda": 10,
            }
            | config["trees"]
        )

        def hazard(cause, stop):
            y = signed(p, cause, stop)
            score = np.zeros(len(x))
            if (y[train] > 0).any() and (y[valid] > 0).any():
                fitting, checking = (xgboost.DMatrix(x[r], y[r], nthread=1) for r in (train, valid))
                model = xgboost.Booster(settings, [fitting, checking])
                best, rounds = np.inf, 0
                for i in range(600):  # xgboost.train's callbacks cost more than these small trees
                    model.update(fitting, i)
                    if i % 5 == 4:
                        loss = float(model.eval(checking).rsplit(":", 1)[1])
                        best, rounds = (loss, i + 1) if loss < best else (best, rounds)
                        if i - rounds >= 34:
                            break
                score = model.predict(
                    everyone, output_margin=True, iteration_range=(0, max(rounds, 1))
                ).astype(float)
            return np.exp(score[new, None]) * breslow(p, p.train, cause, score[: p.n, None], grid)

        others = [hazard(cause, max(config["stops"])) for cause in p.causes[1:]]
        risks = {stop: p.incidence(grid, [hazard(CAUSE, stop), *others]) for stop in set(config["stops"])}
        return np.column_stack([risks[stop][:, j] for j, stop in enumerate(config["stops"])])

    shapes = [
        {"max_depth": 1, "eta": 0.15},
        {"max_depth": 2, "eta": 0.07},
        {"max_depth": 4, "eta": 0.04, "min_child_weight": 8},
    ]
    shapes.append({"max_depth": 6, "eta": 0.04, "min_child_weight": 3, "reg_lambda": 40})
    configs = [{"trees": shape, "stops": [p.cap] * len(p.horizons)} for shape in shapes]
    middle = {"max_depth": 3, "min_child_weight": 4}
    configs.append({"trees": middle, "stops": [*p.horizons[:-1], p.cap]})
    if p.static:
        configs.append({"trees": middle, "stops": [np.inf] * len(p.horizons)})
    return bag(p, fit, configs, trial_folds=2 if p.big else INNER, keep=3)


class BinOnce(HistGradientBoostingClassifier):
    """Keeps its first bins. Stock SurvivalBoost recomputes weighted quantiles at every round."""

    def _bin_data(self, X, sample_weight, is_training_data):
        if not hasattr(self, "_first_bins"):
            self._first_bins = self._bin_mapper.fit(X)
        self._bin_mapper = self._first_bins
        return self._bin_mapper.transform(X)


class QuickSurvivalBoost(SurvivalBoost):
    """SurvivalBoost with bins kept, and the seed and regularisation that it does not pass on."""

    def _build_base_estimator(self):
        extra = {
            "early_stopping": False,
            "max_bins": 63,
            "l2_regularization": 5.0,
            "max_features": 0.5,
            "random_state": self.random_state,
        }
        return BinOnce(**super()._build_base_estimator().get_params() | extra)


def survivalboost(p: Problem) -> np.ndarray:
    """SurvivalBoost on a quantile time axis; tree size and rounds are tuned, then it is refitted."""
    x, grid = p.x[:, screen(p, 50)], np.r_[0, p.grid(30)]

    def warp(t):
        return np.interp(t, grid, np.arange(len(grid)))  # it draws its horizons uniformly

    event = np.where(p.time <= p.cap, p.event, 0)
    event = np.where(event == CAUSE, 1, 2 * (event > 0))
    y = pd.DataFrame({"event": event, "duration": warp(p.time)})

    def fit(config, rows, seed):
        model = QuickSurvivalBoost(
            hard_zero_fraction=0.02,
            ipcw_strategy="kaplan-meier",
            show_progressbar=False,
            random_state=seed,
            n_horizons_per_observation=1 if p.big else 3,
            **config,
        )
        return model.fit(x[rows], y.iloc[rows])

    def curve(config, train, valid):
        booster = fit(config, train, 0).estimator_
        stages = [
            list(booster.staged_predict_proba(np.c_[np.full(len(valid), t), x[valid]]))
            for t in warp(p.horizons)
        ]
        return p.loss(valid, np.array(stages)[..., 1].transpose(1, 2, 0)).sum(1)

    configs = [
        {"max_leaf_nodes": 4, "min_samples_leaf": 30, "learning_rate": 0.12, "n_iter": 100 if p.big else 70},
        {"max_leaf_nodes": 12, "min_samples_leaf": 60, "learning_rate": 0.08, "n_iter": 90 if p.big else 50},
    ]
    results = []
    for config in configs:
        losses = sum(curve(config, *p.split(k)) for k in range(1 if p.big else 2))
        losses = pd.Series(losses).rolling(9, center=True, min_periods=1).mean().to_numpy()
        results.append((losses.min(), config | {"n_iter": int(1.25 * max(losses.argmin() + 1, 15))}))
    best = min(results, key=lambda result: result[0])[1]
    models = [fit(best, p.train, seed) for seed in range(3 if p.big else 2)]
    return np.mean(
        [m.predict_cumulative_incidence(x[p.test], warp(p.horizons))[:, 1] for m in models], axis=0
    )
