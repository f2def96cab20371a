"""One fold as a table of stacked landmarks, with what the peers share in fitting it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..protocol import CAUSE, Task, ask, censoring_weights
from .features import encode, features

INNER = 5


@dataclass
class Problem:
    """Stacked training rows followed by the test rows, and what every peer needs of them."""

    x: np.ndarray
    core: np.ndarray  # by column
    time: np.ndarray  # from the landmark
    event: np.ndarray
    fold: np.ndarray  # inner fold, by subject
    horizons: np.ndarray
    case: np.ndarray  # rows by horizons
    weight: np.ndarray
    static: bool

    def __post_init__(self):
        self.n = len(self.time)
        self.train, self.test = np.arange(self.n), np.arange(self.n, len(self.x))
        self.causes = [CAUSE, *sorted(set(self.event) - {0, CAUSE})]
        self.cap = 1.15 * self.horizons.max()
        self.big = self.n > 4000

    def split(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        return np.flatnonzero(self.fold != k), np.flatnonzero(self.fold == k)

    def loss(self, rows: np.ndarray, risk: np.ndarray) -> np.ndarray:
        """The weighted squared error at each horizon, summed over the rows."""
        return (self.weight[rows] * (self.case[rows] - np.nan_to_num(risk, nan=1.0)) ** 2).sum(axis=-2)

    def grid(self, size: int) -> np.ndarray:
        """The horizons, the cap and quantiles of the event times."""
        times = self.time[(self.event > 0) & (self.time <= self.cap)]
        cuts = np.quantile(times, np.arange(1, size - 3) / (size - 3), method="lower")
        return np.unique(np.r_[cuts, self.horizons, self.cap])

    def coarse(self, grid: np.ndarray, cause: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Last interval at risk (-1: none) and event; events round up, censorings to the nearest."""
        event = np.where(self.time <= grid[-1], self.event, 0)
        event = event if cause is None else (event == cause).astype(int)
        middles = (np.r_[0, grid[:-1]] + grid) / 2
        censored = np.searchsorted(middles, self.time, side="right") - 1
        return np.where(event > 0, np.searchsorted(grid, self.time), censored), event

    def incidence(self, grid: np.ndarray, hazards: list[np.ndarray]) -> np.ndarray:
        """Risk of the first cause at the horizons from each cause's cumulative hazard on the grid."""
        steps = [np.diff(hazard, axis=-1, prepend=0) for hazard in hazards]
        leaving = -np.diff(np.exp(-sum(hazards)), axis=-1, prepend=1)
        risk = np.cumsum(leaving * steps[0] / np.maximum(sum(steps), 1e-300), axis=-1)
        return risk[..., np.searchsorted(grid, self.horizons)]


_last: list = []


def prepare(train: Task, history: pd.DataFrame, at: pd.DataFrame) -> Problem:
    """Stack the landmarks and build the features; peers given the same fold share the result."""
    if _last and _last[0] is train and _last[1] is history and _last[2].equals(at):
        return _last[3]
    data, landmarks = train.data, np.array(sorted(train.landmarks), float)
    static = "time" not in data
    if not static and len(landmarks) > 1 and len(train.outcomes) < 1500:
        half = np.diff(landmarks) / 2
        around = [max(landmarks[0] - half[0], 0), landmarks[-1] + half[-1]]
        landmarks = np.unique(np.r_[landmarks, landmarks[:-1] + half, around])
    varying = []
    if not static and "code" not in data:
        changes = data.drop(columns="time").groupby("subject_id").nunique().max() > 1
        varying = [c for c in changes.index[changes] if pd.api.types.is_numeric_dtype(data[c])]
    past, rows = ask(replace(train, landmarks=list(landmarks)), train.outcomes)
    x, core = encode(
        features(past, rows.set_index("query_id").prediction_time, varying),
        features(history, at.set_index("subject_id").prediction_time, varying),
    )
    time, event = (rows.outcome_time - rows.prediction_time).to_numpy(float), rows.event.to_numpy(int)
    horizons = np.array(sorted(train.horizons), float)
    weight = np.zeros((len(rows), len(horizons)))
    for cell in rows.groupby("prediction_time").indices.values():
        with np.errstate(divide="ignore", invalid="ignore"):
            weight[cell] = np.column_stack([censoring_weights(time[cell], event[cell], h) for h in horizons])
    order = train.outcomes.sample(frac=1, random_state=0).sort_values("event", kind="stable").subject_id
    fold = rows.subject_id.map(pd.Series(np.arange(len(order)) % INNER, order)).to_numpy()
    case = (time[:, None] <= horizons) & (event[:, None] == CAUSE)
    _last[:] = train, history, at, Problem(x, core, time, event, fold, horizons, case, weight, static)
    return _last[3]


def signed(p: Problem, cause: int, stop: float) -> np.ndarray:
    """Follow-up stopped at `stop`, negative unless it ends in this cause."""
    return np.where((p.event == cause) & (p.time <= stop), p.time, -np.minimum(p.time, stop))


def breslow(p: Problem, rows: np.ndarray, cause: int, score: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Cumulative baseline hazard on the grid, for log relative hazards (rows by models)."""
    order = np.argsort(p.time[rows], kind="stable")
    time, event = p.time[rows][order], p.event[rows][order] == cause
    at_risk = np.cumsum(np.exp(score[order])[::-1], axis=0)[::-1][np.searchsorted(time, time)]
    hazard = np.vstack([np.zeros(score.shape[1]), np.cumsum(event[:, None] / at_risk, axis=0)])
    return hazard[np.searchsorted(time, grid, side="right")].T


def bag(
    p: Problem, fit, configs: list[dict], trial_folds: int, keep: int = 1, folds: int = INNER
) -> np.ndarray:
    """Try each config on some inner folds, run the best on the rest, and average those models.

    `fit(config, train, valid, seed)` stops early on `valid`; it returns risks for valid, then test."""

    def run(i, k):
        train, valid = p.split(k % INNER)
        risk = fit(configs[i], train, valid, 100 * i + k)
        return p.loss(valid, risk[: len(valid)]).sum(), risk[len(valid) :]

    trials = [[run(i, k) for k in range(trial_folds)] for i in range(len(configs))]
    best = np.argsort([sum(loss for loss, _ in trial) for trial in trials])[:keep]
    risks = [risk for i in best for _, risk in trials[i]]
    risks += [run(best[k % len(best)], k)[1] for k in range(trial_folds, folds)]
    return np.mean(risks, axis=0)
