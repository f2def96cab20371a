"""What scoring a set of risks gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from ..cohort.cohort import Cohort
from . import chart_tables
from .disclosure import masked
from .forecasts import Forecast
from .risk_sets import RiskSet
from .scores import ESTIMATORS, QUESTION, Question, score, tabulate
from .settings import EvaluationSettings
from .stored import Stored
from .subgroups import score_subgroups


@dataclass(frozen=True)
class Evaluation(Stored):
    """Every table starts with `landmark, horizon, cause`. None holds a patient's id or value."""

    metrics: pd.DataFrame  # metric, value, low, high, reason
    cells: pd.DataFrame  # subjects, events, left_out
    calibration: pd.DataFrame  # subjects, predicted, observed, low, high
    decisions: pd.DataFrame  # threshold, net_benefit, low, high, treat_all
    risk_groups: pd.DataFrame  # group, time, incidence
    subgroups: pd.DataFrame  # as metrics, with column, level, subjects, events
    weights: Literal["kaplan_meier", "history"]
    threshold: float  # of the metric `net_benefit`
    subjects: int
    notes: tuple[str, ...]

    @property
    def headline(self) -> Question | None:
        """The first cause's cell with the most events; None if no cell can be estimated."""
        if self.cells.empty:
            return None
        best = self.cells.sort_values(["cause", "events"], ascending=[True, False]).iloc[0]
        return Question(float(best["landmark"]), float(best["horizon"]), int(best["cause"]))


def summarise(
    cohort: Cohort,
    risk_sets: Sequence[RiskSet],
    forecasts: Sequence[Forecast],
    settings: EvaluationSettings,
    notes: Sequence[str] = (),
) -> Evaluation:
    """Score the forecasts in every way."""
    by_history = any(risk_set.follow_up.depends_on_history for risk_set in risk_sets)
    cells = chart_tables.cell_counts(risk_sets, forecasts)
    return Evaluation(
        metrics=tabulate(score(risk_sets, forecasts, ESTIMATORS, settings.threshold)),
        cells=cells,
        calibration=chart_tables.calibration_curves(risk_sets, forecasts),
        decisions=chart_tables.decision_curves(risk_sets, forecasts),
        risk_groups=chart_tables.risk_group_curves(risk_sets, forecasts),
        subgroups=score_subgroups(cohort.records, risk_sets, forecasts, settings.subgroups),
        weights="history" if by_history else "kaplan_meier",
        threshold=settings.threshold,
        subjects=len(cohort.outcomes),
        notes=(*notes, _describe_weights(by_history, cohort, settings), *_describe_left_out(cells)),
    )


def _describe_weights(by_history: bool, cohort: Cohort, settings: EvaluationSettings) -> str:
    if by_history:
        return "Censoring weights depend on each subject's history, because it predicts censoring."
    if settings.censoring == "kaplan_meier":
        return "Censoring weights are Kaplan-Meier's, as the settings ask."
    if cohort.records.empty:
        return "Censoring weights are Kaplan-Meier's, since only outcomes were given."
    return "Censoring weights are Kaplan-Meier's, since the history did not clearly predict censoring."


def _describe_left_out(cells: pd.DataFrame) -> list[str]:
    most = int(cells["left_out"].max()) if len(cells) else 0
    if not most:
        return []
    affected = len(cells[cells["left_out"] > 0].drop_duplicates(QUESTION[:2]))
    return [
        f"Subjects who could hardly have been followed to the horizon are left out, at {affected} of the "
        f"landmark and horizon pairs (at most {masked(most)} subjects). The scores describe the others."
    ]
