"""One fixed protocol for every method.

Five folds are fixed by subject id. A method sees the training subjects whole, and each test subject only
up to the landmark, under a fresh id: to be asked about at a later landmark would give away their survival.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

FOLDS = 5
CAUSE = 1


@dataclass(frozen=True)
class Task:
    """A cohort and the questions asked of it."""

    data: pd.DataFrame  # subject_id, [time], then features or code and numeric_value
    outcomes: pd.DataFrame  # subject_id, time, event
    landmarks: list[float]
    horizons: list[float]
    weights: pd.DataFrame | None = None  # for scoring alone; see weights.py


# (training task, test histories, queries) -> subject_id, horizon, risk of cause 1
Method = Callable[[Task, pd.DataFrame, pd.DataFrame], pd.DataFrame]


def load(folder: Path) -> Task:
    """Read a cohort's folder."""
    asked = json.loads((folder / "task.json").read_text())
    data = pd.read_csv(next(folder.glob("data.csv*")))
    if (folder / "outcomes.csv").exists():
        outcomes = pd.read_csv(folder / "outcomes.csv")[["subject_id", "time", "event"]]
    else:
        outcomes = data[["subject_id", "duration", "event"]].rename(columns={"duration": "time"})
        data = data.drop(columns=["duration", "event"])
    weights = next(map(pd.read_csv, folder.glob("weights.csv.gz")), None)
    return Task(data, outcomes, asked["landmarks"], asked["horizons"], weights)


def ask(task: Task, outcomes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One fresh subject per (subject, landmark) at risk, with only the history up to then."""
    parts = [outcomes[outcomes.time > s].assign(prediction_time=s) for s in task.landmarks]
    queries = pd.concat(parts).rename(columns={"time": "outcome_time"})
    queries = queries.sample(frac=1, random_state=0, ignore_index=True)  # some files are sorted by outcome
    queries["query_id"] = np.arange(len(queries))
    history = task.data.merge(queries[["subject_id", "query_id", "prediction_time"]])
    if "time" in history:
        history = history[~(history.time > history.prediction_time)]
    history = history.assign(subject_id=history.query_id)[task.data.columns]
    return history.reset_index(drop=True), queries


def folds(task: Task) -> Iterator[tuple[Task, pd.DataFrame, pd.DataFrame]]:
    """Yield each fold's training task, test histories and queries."""
    fold = task.outcomes.subject_id.map(lambda i: zlib.crc32(str(i).encode()) % FOLDS)
    for k in range(FOLDS):
        kept = task.outcomes[fold != k]
        data = task.data[task.data.subject_id.isin(kept.subject_id)]
        yield Task(data, kept, task.landmarks, task.horizons), *ask(task, task.outcomes[fold == k])


def answer(method: Method, train: Task, history: pd.DataFrame, queries: pd.DataFrame) -> pd.DataFrame:
    """The method's risks beside the outcomes, which it never sees."""
    at = queries[["query_id", "prediction_time"]].rename(columns={"query_id": "subject_id"})
    risks = method(train, history, at)[["subject_id", "horizon", "risk"]]
    risks = risks.rename(columns={"subject_id": "query_id"}).astype({"query_id": int})
    if len(risks) != len(queries) * len(train.horizons) or not risks.risk.between(0, 1).all():
        raise ValueError("expected one risk in [0, 1] for each query and horizon")
    return queries.merge(risks)


def censoring_weights(remaining: np.ndarray, event: np.ndarray, horizon: float) -> np.ndarray:
    """Inverse Kaplan-Meier weights; at a tie, events come before censorings."""
    times, index = np.unique(remaining, return_inverse=True)
    leaving, censored = np.bincount(index), np.bincount(index, event == 0)
    exposed = len(remaining) - np.cumsum(leaving) + censored
    uncensored = np.r_[1.0, np.cumprod(1 - censored / np.maximum(exposed, 1))]
    at_horizon = uncensored[np.searchsorted(times, horizon, side="right")]
    return np.where(remaining > horizon, 1 / at_horizon, (event > 0) / uncensored[index])


def score(answers: pd.DataFrame) -> dict[str, float]:
    """Mean AUC and Brier score over landmarks and horizons, and the Brier skill."""
    cells = []
    for (landmark, horizon), cell in answers.groupby(["prediction_time", "horizon"]):
        remaining, event = cell.outcome_time.to_numpy() - landmark, cell.event.to_numpy()
        weight = cell.weight if "weight" in cell else censoring_weights(remaining, event, horizon)
        case = (remaining <= horizon) & (event == CAUSE)
        base_rate = np.average(case, weights=weight)
        brier = np.average((case - cell.risk) ** 2, weights=weight)
        auc = roc_auc_score(case, cell.risk, sample_weight=weight)
        cells.append((auc, brier, base_rate * (1 - base_rate)))
    auc, brier, null = np.mean(cells, axis=0)
    return {"auc": float(auc), "brier": float(brier), "skill": float(1 - brier / null)}


def cross_validate(method: Method, task: Task) -> pd.DataFrame:
    """Out-of-fold answers for every subject."""
    answers = pd.concat([answer(method, *fold) for fold in folds(task)], ignore_index=True)
    return answers if task.weights is None else answers.merge(task.weights)
