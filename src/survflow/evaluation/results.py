"""What scoring a set of risks gives, and how it is kept on disk."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, Self, get_type_hints

import pandas as pd
from pydantic import TypeAdapter

from ..cohort.cohort import Cohort
from . import curves
from .disclosure import masked
from .forecasts import Forecast
from .risk_sets import RiskSet
from .scores import ESTIMATORS, QUESTION, Question, score, tabulate
from .settings import EvaluationSettings
from .subgroups import score_subgroups


@dataclass(frozen=True)
class Stored:
    """A result that is saved as one file for each field: Parquet for tables, JSON for the rest."""

    def save(self, folder: str | Path) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, kind in self._fields().items():
            value = getattr(self, name)
            if isinstance(value, Stored):
                value.save(folder / name)
            elif isinstance(value, pd.DataFrame):
                value.to_parquet(folder / f"{name}.parquet")
            else:
                (folder / f"{name}.json").write_bytes(TypeAdapter(kind).dump_json(value))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        def read(path: Path, kind: type) -> object:
            if kind is pd.DataFrame:
                return pd.read_parquet(path.with_suffix(".parquet"))
            if kind in Stored.__subclasses__():
                return kind.load(path)
            return TypeAdapter(kind).validate_json(path.with_suffix(".json").read_bytes())

        return cls(**{name: read(Path(folder) / name, kind) for name, kind in cls._fields().items()})

    @classmethod
    def _fields(cls) -> dict[str, type]:
        hints = get_type_hints(cls)
        return {field.name: hints[field.name] for field in fields(cls)}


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
    cells = curves.cell_counts(risk_sets, forecasts)
    return Evaluation(
        metrics=tabulate(score(risk_sets, forecasts, ESTIMATORS, settings.threshold)),
        cells=cells,
        calibration=curves.calibration_curves(risk_sets, forecasts),
        decisions=curves.decision_curves(risk_sets, forecasts),
        risk_groups=curves.risk_group_curves(risk_sets, forecasts),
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
