"""Fitting the additive member: straight lines, then bends, then interactions among what matters."""

from __future__ import annotations

import time
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..models.additive import Additive
from ..models.parallel import cores, in_parallel
from ..models.specs import AdditiveSpec
from ..models.terms import Form, Terms
from .candidate import Candidate, Monitor
from .evidence import Regression
from .exposure import Exposure
from .problem import Problem
from .proposals import FACTORS, Proposals

STAGES = ((0, 0, 1), (3, 2), (3, 2))  # for each Newton step of a stage, its rounds of learning the prior
MOST_POINTS = 200_000


class AdditiveOptions(NamedTuple):
    trust: float  # multiplies the information that a point is taken to carry
    stiffness: float  # low lets a few codes take all the weight; high spreads it
    tail: float  # the weight of follow-up past the last horizon


@dataclass(frozen=True)
class AdditiveFit(Candidate):
    member: Additive
    relevance: Floats  # (copies, columns) how far each summary moves the log hazard


class _Fit(NamedTuple):
    """Of one fold and cause."""

    terms: Terms
    beta: Floats
    shapes: Floats
    base: Floats
    relevance: Floats


class AdditiveFitter:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.exposure = problem, Exposure.of(problem, bins=20)
        self.proposals = Proposals(problem.design, problem.inputs.summaries.T)
        self.seconds_a_round = 0.0  # of as many folds as there are cores

    def fit(
        self, options: AdditiveOptions, folds: int, monitor: Monitor, most: float = MOST_POINTS
    ) -> AdditiveFit:
        """As many of the folds as time allows, each on at most so many points."""
        problem, fits = self.problem, list[_Fit]()
        rounds = [range(first, min(first + cores(), folds)) for first in range(0, folds, cores())]
        monitor.check_time(self.seconds_a_round * len(rounds))

        def fit_fold(fold: int) -> list[_Fit]:
            points = problem.training_points(fold, int(min(most, MOST_POINTS)))
            return [self._fit_one(options, points, fold, k + 1) for k in range(len(problem.causes))]

        for together in rounds:
            began = time.monotonic()
            if fits and began + self.seconds_a_round > monitor.deadline:
                break
            fits += chain(*in_parallel(fit_fold, together))
            self.seconds_a_round = time.monotonic() - began
        member = self._gather(fits)
        risks = problem.held_out_risks(member.hazard, np.arange(len(member.base)), self.exposure.edges)
        monitor.record(problem.scorer.score(risks))
        relevance = np.array([fit.relevance for fit in fits]).reshape(*member.base.shape[:2], -1)
        return AdditiveFit(member, risks, relevance.max(axis=1))

    def _fit_one(self, options: AdditiveOptions, points: Ints, fold: int, cause: int) -> _Fit:
        exposure, counts = self.exposure, self.exposure.counts(cause, points)
        weight = exposure.asked + np.float32(options.tail) * (1 - exposure.asked)
        # One event shows in each of its subject's points, and must not count as that many.
        shown = np.bincount(self.problem.inputs.subject[points], counts @ weight)
        information = options.trust * min((shown.sum() + 1) / (shown @ shown + 1), 1)
        regression = Regression(counts, exposure.exposure[points], weight, information)

        beta: Floats
        terms, beta, factors = Terms.of(Form.LINEAR, np.arange(0)), np.zeros(0), np.ones((FACTORS, 0))
        summaries = self.problem.inputs.summaries
        relevance = np.zeros(summaries.shape[1])
        for stage, steps in enumerate(STAGES):
            added = self.proposals.terms(stage, self.problem.allowed[fold], relevance)
            terms, beta = Terms.join(terms, added), np.pad(beta, (0, len(added.form)))
            factors = np.pad(factors, ((0, 0), (0, len(added.form))), constant_values=1)
            prior, values = (
                self.proposals.prior(terms, factors, options.stiffness),
                terms.expand(summaries, points),
            )
            for rounds in steps:
                beta, determined = regression.step(values, terms.form == Form.DRIFT, beta, prior, rounds)
            spread = values[:, :: 1 + len(points) // 4000].var(axis=1)
            moved = spread * (beta**2 + prior.variance * determined * (1 - determined))
            is_pair = np.isin(terms.form, (Form.PRODUCT, Form.EXCEEDS))
            both = np.bincount(
                np.r_[terms.first, terms.second], np.r_[moved, moved * is_pair], len(relevance)
            )
            relevance = np.sqrt(both)
            if stage == 1:  # terms that the data says nothing about would only slow the last stage
                kept = np.flatnonzero((determined > 0.02) | (spread * beta**2 > 1e-5))
                terms, beta, factors = terms.take(kept), beta[kept], factors[:, kept]
        return _Fit(terms, beta, regression.shapes, regression.base, relevance)

    def _gather(self, fits: list[_Fit]) -> Additive:
        """One member over the union of the fits' terms."""
        every = Terms.join(*(fit.terms for fit in fits))
        _, first, position = np.unique(np.column_stack(every), axis=0, return_index=True, return_inverse=True)
        owner = np.repeat(np.arange(len(fits)), [len(fit.beta) for fit in fits])
        coefficients = np.zeros((len(fits), 2, len(first)), np.float32)
        coefficients[owner, (every.form == Form.DRIFT) * 1, position] = np.concatenate(
            [fit.beta for fit in fits]
        )
        causes = len(self.problem.causes)
        parts = (coefficients, np.array([fit.shapes for fit in fits]), np.array([fit.base for fit in fits]))
        by_fold, shapes, base = (part.reshape(len(fits) // causes, causes, *part.shape[1:]) for part in parts)
        return Additive(
            AdditiveSpec(edges=tuple(self.exposure.edges.tolist())), every.take(first), by_fold, shapes, base
        )
