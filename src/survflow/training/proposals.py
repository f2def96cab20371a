"""Which terms the additive member tries at each stage, and what it believes of them beforehand."""

from __future__ import annotations

import numpy as np

from ..arrays import Bools, Floats
from ..features.design import Design
from ..features.summaries import STATISTICS
from ..models.terms import Form, Terms
from .evidence import Prior

FORM_VARIANCE = 0.03 * np.array([1.0, 0.3, 0.3, 0.03, 0.1, 0.1])  # of a coefficient, by Form
HISTORY_VARIANCE = 0.4  # relative to a code's latest state
TIME_VARIANCE = 0.2
BENT, PAIRED, ORDERED, DRIFTING = 30, 14, 9, 40  # how many of the most relevant get each kind of term
FACTORS = 4


class Proposals:
    """`columns` are the summaries, as (columns, points)."""

    def __init__(self, design: Design, columns: Floats) -> None:
        extras = len(columns) - len(design.columns)  # the pools and the prediction time, each its own code
        self.code = np.r_[design.codes, len(design.vocabulary) + 2 + np.arange(extras)]
        self.statistic = np.array([name for _, name in design.columns] + ["last"] * extras)
        self.is_valued = np.isin(self.code, self.code[self.statistic == "last"])
        self.is_core = np.isin(self.statistic, ("last", "current")) | (
            (self.statistic == "seen") & ~self.is_valued
        )
        self.kind = np.array([STATISTICS.index(name) for name in self.statistic]) * 2 + self.is_valued
        self.bends = self._bends(columns[:, :: 1 + columns.shape[1] // 3000])

    def _bends(self, columns: Floats) -> Terms:
        """Hinges at quantiles of every summary that takes more than two values."""
        parts = [Terms.of(Form.ABOVE, np.arange(0))]
        for column, values in enumerate(columns):
            values = np.sort(values[values != 0])
            if len(values) > 20 and np.count_nonzero(np.diff(values)) > 1:
                shares = np.array([0.1, 0.3, 0.5, 0.7, 0.9] if self.is_core[column] else [0.15, 0.5, 0.85])
                knots = np.unique(values[(shares * len(values)).astype(int)].round(1))
                parts.append(Terms.of(Form.ABOVE, column, knot=knots[knots >= 0]))
                parts.append(Terms.of(Form.BELOW, column, knot=knots[knots < 0]))
        return Terms.join(*parts)

    def terms(self, stage: int, allowed: Bools, relevance: Floats) -> Terms:
        """Stage 0: each code's latest state. 1: its bends, and the history. 2: more for the relevant."""
        core, history = np.flatnonzero(allowed & self.is_core), np.flatnonzero(allowed & ~self.is_core)
        if stage == 0:
            return Terms.of(Form.LINEAR, core)
        bent = core if stage == 1 else history[np.argsort(-relevance[history], kind="stable")[:BENT]]
        bends = self.bends.take(np.flatnonzero(np.isin(self.bends.first, bent)))
        return Terms.join(
            bends, Terms.of(Form.LINEAR, history) if stage == 1 else self._pairs(allowed, relevance)
        )

    def _pairs(self, allowed: Bools, relevance: Floats) -> Terms:
        """Products, orderings and drifts, in that order. A code takes part through its best summary."""
        ranked = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]
        best = ranked[np.unique(self.code[ranked], return_index=True)[1]]
        best = best[np.argsort(-np.bincount(self.code, relevance**2)[self.code[best]], kind="stable")]
        paired = np.sort(best[:PAIRED])
        first, second = np.triu_indices(len(paired), 1)
        parts = [Terms.of(Form.PRODUCT, paired[first], paired[second])]
        events = self.code[best[~self.is_valued[best]]]
        for name in ("recency", "duration"):
            timed = allowed & (self.statistic == name)
            ordered = np.flatnonzero(
                timed & np.isin(self.code, events[np.isin(events, self.code[timed])][:ORDERED])
            )
            first, second = np.nonzero(~np.eye(len(ordered), dtype=bool))
            parts.append(Terms.of(Form.EXCEEDS, ordered[first], ordered[second]))
        return Terms.join(*parts, Terms.of(Form.DRIFT, ranked[:DRIFTING]))

    def prior(self, terms: Terms, factors: Floats, stiffness: float) -> Prior:
        """Factors for all terms together, each kind of term, each code and each term alone."""
        form = np.where(terms.form == Form.BELOW, Form.ABOVE, terms.form)
        is_main, own = form <= Form.ABOVE, np.arange(len(form))
        start = FORM_VARIANCE[form] * np.where(is_main & ~self.is_core[terms.first], HISTORY_VARIANCE, 1)
        kind = np.where(is_main, self.kind[terms.first], 0) * len(Form) + form
        code = np.where(is_main, self.code[terms.first], self.code.max() + 1 + own)
        # The passing of time is no evidence that subjects differ, so it stands apart from the other terms.
        is_time = is_main & (terms.first == len(self.code) - 1)
        groups = (is_time * 1, np.where(is_time, kind.max(initial=0) + 1, kind), code, own)
        return Prior(np.where(is_time, TIME_VARIANCE, start), groups, (0.5, 3.0, stiffness, 5.0), factors)
