"""Censoring weights that depend on the history, wherever it predicts censoring.

Kaplan-Meier weights reward wrong risks when it does, as the year of entry often will. Boosted trees,
cross-fitted by subject, multiply the censoring hazard that all subjects share.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import lightgbm
import numpy as np

from ..arrays import Floats, Ints
from ..cohort.cohort import Cohort
from ..features.design import summary_table
from ..metrics import FollowUp
from .risk_sets import RiskSet, split_points, stacked_points
from .sampling import sample_cohort, shuffled_places

PERIODS = 8
FOLDS = 5
FEWEST_CENSORED = 20
MOST_SUBJECTS = 10_000  # to learn from
CONVINCING = 2.0  # standard errors by which the trees must beat Kaplan-Meier, out of fold
CHUNK = 20_000
TREES = {
    "objective": "poisson",
    "poisson_max_delta_step": 0.3,
    "learning_rate": 0.15,
    "num_leaves": 8,
    "min_data_in_leaf": 50,
    "lambda_l2": 5,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


def weigh_by_history(cohort: Cohort, risk_sets: Sequence[RiskSet], horizon: float) -> list[RiskSet]:
    """The risk sets with weights up to `horizon` that depend on the history, or else unchanged."""
    ends = np.linspace(0, horizon, PERIODS + 1)[1:]
    ends[-1] = horizon
    by_landmark = [_censorings(risk_set.follow_up, ends) for risk_set in risk_sets]
    censored, expected = (np.concatenate(part) for part in zip(*by_landmark, strict=True))
    subject = np.concatenate([risk_set.rows for risk_set in risk_sets])
    place = shuffled_places(cohort.outcomes["subject_id"])[subject]
    fold, learning = place % FOLDS, place < MOST_SUBJECTS
    # Where a study closes for everyone at once, no censoring is expected, and there is none to explain.
    telling = learning & (censored * expected).any(axis=1)
    is_exposed = learning & expected.any(axis=1)
    if len(np.unique(subject[telling])) < FEWEST_CENSORED or len(np.unique(fold[is_exposed])) < FOLDS:
        return list(risk_sets)

    sample = sample_cohort(cohort, MOST_SUBJECTS)
    summaries = summary_table(sample.records, sample.outcomes)
    points = stacked_points(risk_sets)
    times = points["time"].to_numpy()

    point, period = np.nonzero((expected > 0) & learning[:, None])
    history = summaries.transform(sample.records, points[learning])[learning.cumsum()[point] - 1]
    rows = _rows(history, times[point], ends[period])
    boosters = _fit(rows, censored[point, period], expected[point, period], fold[point])
    log_ratio = _predict(boosters, rows, fold[point])
    gain = censored[point, period] * log_ratio - expected[point, period] * np.expm1(log_ratio)
    gain_by_subject = np.bincount(subject[point], gain)
    if gain.sum() <= CONVINCING * np.linalg.norm(gain_by_subject):
        return list(risk_sets)

    history, ratios = summaries.transform(cohort.records, points), np.empty(expected.shape)
    for start in range(0, len(points), CHUNK):
        chunk = slice(start, start + CHUNK)
        for k, end in enumerate(ends):
            ratios[chunk, k] = np.exp(
                _predict(boosters, _rows(history[chunk], times[chunk], end), fold[chunk])
            )
    return [
        replace(s, follow_up=FollowUp(s.follow_up.time, s.follow_up.event, ratios=part, edges=ends[:-1]))
        for s, part in zip(risk_sets, np.split(ratios, split_points(risk_sets)), strict=True)
    ]


def _censorings(follow_up: FollowUp, ends: Floats) -> tuple[Floats, Floats]:
    """Observed censorings, and those expected if all were alike. Both have shape (subjects, periods)."""
    period = np.searchsorted(ends, follow_up.time)
    censored = (period[:, None] == np.arange(len(ends))) * (follow_up.event == 0)[:, None] * 1.0
    met = np.diff(np.column_stack([follow_up.hazard_met(end) for end in ends]), prepend=0.0)
    total = met.sum(axis=0)
    return censored, met * np.divide(censored.sum(axis=0), total, out=np.zeros(len(ends)), where=total > 0)


def _rows(history: Floats, landmark: Floats, end: Floats | float) -> Floats:
    """A study's closing date acts on time from the origin, so the trees see that, too."""
    return np.column_stack([history, landmark, landmark + end]).astype(np.float32)


def _fit(rows: Floats, censored: Floats, expected: Floats, fold: Ints) -> lightgbm.CVBooster:
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]
    fitted = lightgbm.cv(
        TREES,
        lightgbm.Dataset(rows, censored, init_score=np.log(expected), params=TREES),
        num_boost_round=200,
        folds=splits,
        callbacks=[lightgbm.early_stopping(8, verbose=False)],
        return_cvbooster=True,
    )["cvbooster"]
    assert isinstance(fitted, lightgbm.CVBooster)
    return fitted


def _predict(fitted: lightgbm.CVBooster, rows: Floats, fold: Ints) -> Floats:
    """Each row's log ratio, from the trees that did not see its subject."""
    log_ratio = np.empty(len(rows))
    for k in np.unique(fold):
        log_ratio[fold == k] = fitted.boosters[k].predict(rows[fold == k], raw_score=True, num_threads=1)
    return log_ratio
