"""Fitting the additive member: straight lines, then bends, then interactions among what matters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..features.summaries import STATISTICS, VALUES
from ..models.additive import Additive
from ..models.specs import AdditiveSpec
from ..models.terms import Form, Terms
from .candidate import Candidate, Monitor, OutOfTime
from .evidence import Prior, Regression
from .exposure import Exposure
from .problem import Problem

CORE = ("last", "current", "seen")
FORM_VARIANCE = np.array([1.0, 0.3, 0.3, 0.03, 0.1, 0.1]) * 0.03
MOST_POINTS = 250_000


@dataclass(frozen=True)
class AdditiveOptions:
    trust: float = 1.0  # multiplies the information that a point is taken to carry
    code_stiffness: float = 0.5
    term_stiffness: float = 1.0
    tail: float = 0.3  # the weight of follow-up past the last horizon
    interacting: int = 14  # how many summaries are paired
    history: float = 0.2
    kind_stiffness: float = 1.0


@dataclass(frozen=True)
class AdditiveFit(Candidate):
    member: Additive
    relevance: Floats  # (copies, columns) how far each summary moves the log hazard


class AdditiveFitter:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.exposure = problem, Exposure.of(problem, bins=20)
        self.columns = np.ascontiguousarray(problem.inputs.summaries.T)
        described = [*problem.design.columns, (len(problem.design.vocabulary), "last")]
        self.code = np.array([code for code, _ in described])
        self.names = np.array([name for _, name in described])
        valued = np.isin(self.code, self.code[self.names == "last"])
        self.is_core = np.isin(self.names, CORE) & ~(valued & (self.names == "seen"))
        self.kind = np.array([STATISTICS.index(name) for name in self.names]) * 2 + valued
        self.main = self._main_terms()

    def _main_terms(self) -> Terms:
        parts = [Terms.of(Form.LINEAR, np.arange(len(self.columns)))]
        bendable = np.isin(self.names, ("last", "recent")) | (self.code > len(self.problem.design.vocabulary))
        for column in np.flatnonzero(bendable):
            values = self.columns[column, :: 1 + self.columns.shape[1] // 5000]
            values = values[values != 0]
            if len(values) > 20 and len(np.unique(values)) > 2:
                shares = [0.1, 0.3, 0.5, 0.7, 0.9] if self.names[column] == "last" else [0.25, 0.75]
                knots = np.unique(np.quantile(values, shares).round(1))
                parts.append(Terms.of(Form.ABOVE, column, knot=knots[knots >= 0]))
                parts.append(Terms.of(Form.BELOW, column, knot=knots[knots < 0]))
        return Terms.join(*parts)

    def fit(self, options: AdditiveOptions, folds: int, monitor: Monitor) -> AdditiveFit:
        problem, causes = self.problem, len(self.problem.causes)
        fits = []
        for fold in range(folds):
            rows = np.flatnonzero(problem.fold != fold)
            rows = rows[problem.inputs.subject[rows] % -(-len(rows) // MOST_POINTS) == 0]
            columns = self.columns.take(rows, axis=1)
            for cause in range(1, causes + 1):
                if monitor.out_of_time and monitor.may_abandon:
                    raise OutOfTime
                fits.append(self._fit_one(options, columns, rows, fold, cause))

        stacked = np.column_stack(Terms.join(*(terms for terms, *_ in fits)))
        distinct, position = np.unique(stacked, axis=0, return_inverse=True)
        terms = Terms(*(part.astype(kind) for part, kind in zip(distinct.T, "iiif", strict=True)))
        coefficients, done = np.zeros((len(fits), 2, len(distinct)), np.float32), 0
        for index, (own, beta, *_) in enumerate(fits):
            coefficients[index, (own.form == Form.DRIFT) * 1, position[done : done + len(beta)]] = beta
            done += len(beta)
        member = Additive(
            spec=AdditiveSpec(edges=tuple(self.exposure.edges.tolist())),
            terms=terms,
            coefficients=coefficients.reshape(folds, causes, 2, -1),
            shapes=np.array([fit.shapes for _, _, fit, _ in fits]).reshape(folds, causes, 2, -1),
            base=np.array([fit.base for _, _, fit, _ in fits]).reshape(folds, causes, -1),
        )
        risks = problem.held_out_risks(member.hazard, np.arange(folds), self.exposure.edges)
        monitor.record(problem.scorer.score(risks))
        relevance = np.array([relevance for *_, relevance in fits]).reshape(folds, causes, -1).max(axis=1)
        return AdditiveFit(member, risks, relevance)

    def _fit_one(
        self, options: AdditiveOptions, columns: Floats, rows: Ints, fold: int, cause: int
    ) -> tuple[Terms, Floats, Regression, Floats]:
        exposure = self.exposure
        counts = exposure.counts(cause, rows)
        weight = exposure.asked + np.float32(options.tail) * (1 - exposure.asked)
        # One event shows in each of its subject's points, and must not count as that many.
        shown = np.bincount(self.problem.inputs.subject[rows], counts @ weight)
        information = options.trust * min((shown.sum() + 1) / (shown @ shown + 1), 1)
        regression = Regression(counts, exposure.exposure[rows], weight, information)

        usable = self.main.take(np.flatnonzero(self.problem.allowed[fold, self.main.first]))
        is_simple = (usable.form == Form.LINEAR) & self.is_core[usable.first]
        terms, beta, factors = usable.take(np.arange(0)), np.zeros(0), np.ones((3, 0))
        relevance = np.zeros(len(columns))
        for stage, schedule in enumerate([(0, 0, 1), (4, 3), (4, 2, 0)]):
            added = (
                self._pairs(relevance, options)
                if stage == 2
                else usable.take(np.flatnonzero(is_simple != stage))
            )
            terms, beta = Terms.join(terms, added), np.r_[beta, np.zeros(len(added.form))]
            prior = self._prior(terms, np.column_stack([factors, np.ones((3, len(added.form)))]), options)
            values = terms.expand(columns)
            for rounds in schedule:
                beta, determined = regression.step(values, terms.form == Form.DRIFT, beta, prior, rounds)
            spread = values[:, :: 1 + len(rows) // 4000].var(axis=1)
            moved = spread * (beta**2 + prior.variance * determined * (1 - determined))
            paired = np.isin(terms.form, (Form.PRODUCT, Form.EXCEEDS))
            relevance = np.sqrt(
                np.bincount(terms.first, moved, len(columns))
                + np.bincount(terms.second, moved * paired, len(columns))
            )
            kept = np.flatnonzero((determined > 0.02) | (spread * beta**2 > 1e-5) | (stage != 1))
            terms, beta, factors = terms.take(kept), beta[kept], prior.factors[:, kept]
        return terms, beta, regression, relevance

    def _pairs(self, relevance: Floats, options: AdditiveOptions) -> Terms:
        """Products, orderings and drifts of the most relevant codes, each through its best summary."""
        ranked = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]
        best = ranked[np.unique(self.code[ranked], return_index=True)[1]]
        best = best[np.argsort(-np.bincount(self.code, relevance**2)[self.code[best]], kind="stable")]
        top = np.sort(best[: options.interacting])
        first, second = np.triu_indices(len(top), 1)
        parts = [Terms.of(Form.PRODUCT, top[first], top[second])]
        events = self.code[best][~np.isin(self.code[best], self.code[np.isin(self.names, VALUES)])]
        for name in ("recency", "duration"):
            timed = np.flatnonzero(
                (self.names == name) & np.isin(self.code, events[: options.interacting * 2 // 3])
            )
            first, second = np.nonzero(~np.eye(len(timed), dtype=bool))
            parts.append(Terms.of(Form.EXCEEDS, timed[first], timed[second]))
        return Terms.join(*parts, Terms.of(Form.DRIFT, ranked[:40]))

    def _prior(self, terms: Terms, factors: Floats, options: AdditiveOptions) -> Prior:
        form = np.where(terms.form == Form.BELOW, Form.ABOVE, terms.form)
        single = form <= Form.ABOVE
        start = FORM_VARIANCE[form] * np.where(self.is_core[terms.first] | ~single, 1, options.history)
        own = np.arange(len(form))
        kind = np.where(single, self.kind[terms.first], 0) * len(Form) + form
        code = np.where(single, self.code[terms.first], self.code.max() + 1 + own)
        stiffness = (options.kind_stiffness, options.code_stiffness, options.term_stiffness)
        return Prior(start, (kind, code, own), stiffness, factors)
