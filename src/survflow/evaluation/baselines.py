"""What a model has to beat: one risk for everyone, and a Cox model. Both learn from training subjects."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from ..arrays import Bools, Floats, Ints
from ..cohort.cohort import Cohort
from ..features.design import summary_table
from ..metrics import FollowUp, aalen_johansen
from .forecasts import Forecast
from .risk_sets import RiskSet, at_risk, split_points, stacked_points
from .sampling import sample_cohort

MOST_POINTS = 20_000  # to fit the Cox model on
FEWEST_EVENTS = 10  # with fewer of a cause, the Cox model gives it no covariates
PENALTY_FOLDS = 3
STEPS = 40  # on which the causes' hazards are combined


def kaplan_meier(
    train: Cohort, risk_sets: Sequence[RiskSet], horizons: Sequence[float], causes: Sequence[int]
) -> list[Forecast]:
    """Everyone gets the training subjects' incidence: Aalen-Johansen's, where causes compete."""
    forecasts = []
    for scored, learnt in zip(
        risk_sets, at_risk(train.outcomes, (s.landmark for s in risk_sets)), strict=True
    ):
        time, event = learnt.follow_up.time, learnt.follow_up.event
        incidence = np.array([aalen_johansen(time, event, horizons, cause=cause) for cause in causes])
        forecasts.append(_at_horizons(np.tile(incidence, (len(scored), 1, 1)), horizons, causes))
    return forecasts


def cox(
    train: Cohort,
    test: Cohort,
    risk_sets: Sequence[RiskSet],
    horizons: Sequence[float],
    causes: Sequence[int],
) -> list[Forecast]:
    """scikit-survival's elastic-net Cox model on history summaries, for each cause.

    The landmarks share its coefficients, and each has its own Breslow baseline.
    """
    train = sample_cohort(train, MOST_POINTS // len(risk_sets))
    learnt = at_risk(train.outcomes, (risk_set.landmark for risk_set in risk_sets))
    summaries = summary_table(train.records, train.outcomes)
    known = summaries.transform(train.records, stacked_points(learnt)).astype(np.float64)
    time = np.concatenate([s.follow_up.time for s in learnt])
    event = np.concatenate([s.follow_up.event for s in learnt]) * (time <= max(horizons))
    fold = np.concatenate([s.rows for s in learnt]) % PENALTY_FOLDS
    coefficients = np.column_stack([_coefficients(known, time, event == cause, fold) for cause in causes])

    asked = summaries.transform(test.records, stacked_points(risk_sets))
    known_ratios = np.split(np.exp(known @ coefficients), split_points(learnt))
    asked_ratios = np.split(np.exp(asked @ coefficients), split_points(risk_sets))
    return [
        _at_horizons(_incidence(s.follow_up, old, new, horizons, causes), horizons, causes)
        for s, old, new in zip(learnt, known_ratios, asked_ratios, strict=True)
    ]


def _at_horizons(incidence: Floats, horizons: Sequence[float], causes: Sequence[int]) -> Forecast:
    return Forecast.from_incidence(incidence, causes, {horizon: [horizon] for horizon in horizons})


def _coefficients(summaries: Floats, time: Floats, case: Bools, fold: Ints) -> Floats:
    """At the penalty with the best cross-validated partial likelihood."""
    none = np.zeros(summaries.shape[1])
    if case.sum() < FEWEST_EVENTS or min(case[fold != k].sum() for k in range(PENALTY_FOLDS)) < 2:
        return none
    if not np.ptp(summaries, axis=0).any():
        return none
    outcome = Surv.from_arrays(case, time)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "all coefficients are zero|Optimization terminated early")
        whole = _path(summaries, outcome)
        fit = np.zeros(len(whole.alphas_))
        for k in range(PENALTY_FOLDS):
            path = _path(summaries[fold != k], outcome[fold != k], whole.alphas_).coef_
            held_out = fold == k
            fit[: path.shape[1]] += _partial_likelihood(
                summaries[held_out] @ path, time[held_out], case[held_out]
            )
            fit[path.shape[1] :] = -np.inf  # a path stops early once it has little more to gain
    return np.asarray(whole.coef_[:, np.nanargmax(fit)])


def _path(summaries: Floats, outcome: np.ndarray, penalties: Floats | None = None) -> CoxnetSurvivalAnalysis:
    model = CoxnetSurvivalAnalysis(
        l1_ratio=0.5, alphas=penalties, n_alphas=15, alpha_min_ratio=0.01, tol=1e-4, max_iter=5000
    )
    return model.fit(summaries, outcome)


def _risk_set_sums(ratios: Floats, time: Floats) -> Floats:
    """For each subject, the sum of `ratios` (subjects, columns) over all who were at risk at their time."""
    order = np.argsort(-time)
    return ratios[order].cumsum(axis=0)[np.searchsorted(-time[order], -time, side="right") - 1]


def _partial_likelihood(log_ratios: Floats, time: Floats, case: Bools) -> Floats:
    return np.asarray((log_ratios - np.log(_risk_set_sums(np.exp(log_ratios), time)))[case].sum(axis=0))


def _incidence(
    learnt: FollowUp, known: Floats, asked: Floats, horizons: Sequence[float], causes: Sequence[int]
) -> Floats:
    """The integral of S dΛ, shaped (subjects, causes, horizons), from hazard ratios (subjects, causes)."""
    ends = np.unique(np.r_[np.linspace(0, max(horizons), STEPS + 1)[1:], horizons])
    jumps = (learnt.event[:, None] == np.array(causes)) / _risk_set_sums(known, learnt.time)
    baseline = np.zeros((len(ends) + 1, len(causes)))
    np.add.at(baseline, np.searchsorted(ends, learnt.time), jumps)
    incidence, found = np.zeros(asked.shape), []
    for end, step in zip(ends, baseline[:-1], strict=True):
        hazards = asked * step
        total = hazards.sum(axis=1, keepdims=True)
        ending = (1 - incidence.sum(axis=1, keepdims=True)) * -np.expm1(-total)
        incidence = incidence + np.divide(hazards * ending, total, out=np.zeros(asked.shape), where=total > 0)
        if end in horizons:
            found.append(incidence)
    return np.stack(found, axis=-1)
