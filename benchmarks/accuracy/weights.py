"""Write a cohort's censoring weights, which depend on each subject's history and which no method may read.

    PEERS_PYTHON -m benchmarks.accuracy.weights FOLDER ...

Where features predict censoring (the year of entry often does), Kaplan-Meier weights reward a
wrong risk. Here boosted trees, cross-fitted by subject, multiply the marginal censoring hazard.
"""

from __future__ import annotations

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from .peers.features import features
from .protocol import Task, ask, load

BINS = 12
LEAST_FOLLOW_UP = 0.25  # a subject less likely than this to be followed to a horizon is not scored there
TREES = {
    "objective": "poisson",
    "poisson_max_delta_step": 0.3,
    "learning_rate": 0.1,
    "num_leaves": 8,
    "min_data_in_leaf": 50,
    "lambda_l2": 5,
    "feature_fraction": 0.7,
    "num_threads": 1,
    "verbose": -1,
}


def marginal_hazard(remaining: np.ndarray, event: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Cumulative censoring hazard at each edge, stopped at each subject's exit: (subjects, edges)."""
    times, index = np.unique(remaining, return_inverse=True)
    leaving, censored = np.bincount(index), np.bincount(index, event == 0)
    exposed = len(remaining) - np.cumsum(leaving) + censored
    total = np.r_[0, -np.log(np.clip(1 - censored / np.maximum(exposed, 1), 1e-9, 1)).cumsum()]
    at_exit = total[index + (event == 0)]
    return np.minimum(total[np.searchsorted(times, edges, side="right")], at_exit[:, None])


def weigh(task: Task) -> pd.DataFrame:
    """One weight for each subject, landmark and horizon."""
    history, queries = ask(task, task.outcomes)
    numeric = task.data.drop(columns="time", errors="ignore").select_dtypes("number").groupby("subject_id")
    varying = list(numeric.nunique().max().loc[lambda n: n > 1].index)
    x = pd.get_dummies(features(history, queries.set_index("query_id").prediction_time, varying)).to_numpy(
        float
    )
    remaining, event = (queries.outcome_time - queries.prediction_time).to_numpy(), queries.event.to_numpy()
    edges = np.unique(np.r_[np.linspace(0, max(task.horizons), BINS + 1), task.horizons])
    lived, whole = np.zeros((2, len(queries), len(edges) - 1))
    for landmark in task.landmarks:
        rows = (queries.prediction_time == landmark).to_numpy()
        hazard = marginal_hazard(remaining[rows], event[rows], edges)
        lived[rows], whole[rows] = np.diff(hazard), np.diff(hazard.max(0))

    left = (event == 0)[:, None] & (remaining[:, None] > edges[:-1]) & (remaining[:, None] <= edges[1:])
    who, step = np.indices(lived.shape).reshape(2, -1)
    fold, ratio = pd.factorize(queries.subject_id)[0][who] % 10, np.ones(lived.size)

    def rows(keep):
        return np.c_[x[who[keep]], step[keep]]

    def part(keep):
        return lightgbm.Dataset(rows(keep), left.ravel()[keep], init_score=np.log(lived.ravel()[keep]))

    for k in range(10 if left.any(1).mean() > 0.02 else 0):
        usable, stop = (lived.ravel() > 0) & (fold != k), np.isin(fold, [(k + 1) % 10, (k + 2) % 10])
        trees = lightgbm.train(
            TREES,
            part(usable & ~stop),
            400,
            [part(usable & stop)],
            callbacks=[lightgbm.early_stopping(20, verbose=False)],
        )
        ratio[fold == k] = np.exp(trees.predict(rows(fold == k), raw_score=True))
    ratio = ratio.reshape(lived.shape)

    parts = []
    for horizon in task.horizons:
        bins = edges[1:] <= horizon
        scored = ((remaining > horizon) | (event > 0)) & (
            np.exp(-(whole * ratio)[:, bins].sum(1)) >= LEAST_FOLLOW_UP
        )
        weight = np.where(scored, np.exp((lived * ratio)[:, bins].sum(1)), 0)
        parts.append(
            queries[["subject_id", "prediction_time"]].assign(horizon=horizon, weight=weight.round(4))
        )
    return pd.concat(parts).sort_values(["subject_id", "prediction_time", "horizon"])


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        weigh(load(folder)).to_csv(folder / "weights.csv.gz", index=False)
