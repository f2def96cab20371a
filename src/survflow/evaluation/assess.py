"""Everything that a run learns from its test subjects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ..cohort.cohort import Cohort
from ..errors import SurvflowError
from . import baselines
from .audit import Audit
from .contrast import contrast
from .coverage import table_forecast
from .forecasts import Forecast, forecast, model_grids
from .future_leakage import audit_future_leakage
from .importance import COLUMNS, importance
from .label_leakage import audit_label_leakage
from .length_bias import audit_length_bias
from .results import Evaluation, summarise
from .risk_sets import RiskSet
from .scores import MAIN_METRICS, score, tabulate
from .settings import EvaluationSettings
from .stored import Stored
from .subgroup_audit import audit_subgroups
from .subgroups import check_subgroups
from .verdict import verdict
from .weighting import weighted_risk_sets

if TYPE_CHECKING:
    from ..models.model import Model

CONTRASTED = ("c_index", "auc", "brier", "skill")


@dataclass(frozen=True)
class Assessment(Stored):
    """Only `risks` is patient-level. It is for a local file, and never for a log or a report."""

    evaluation: Evaluation
    baselines: pd.DataFrame  # as metrics, with `model`: kaplan_meier, cox or truth
    contrasts: pd.DataFrame  # baseline, metric, and the paired difference of the means over cells
    risks: pd.DataFrame  # as `Model.predict` gives, for the test subjects at risk at each landmark
    audits: tuple[Audit, ...]
    length_bias: pd.DataFrame  # score, value, low, high
    importance: pd.DataFrame  # code, kind, importance, direction, share
    verdict: tuple[str, ...]
    test_events: int

    @property
    def metrics(self) -> pd.DataFrame:
        return self.evaluation.metrics


def assess(
    model: Model,
    train: Cohort,
    test: Cohort,
    settings: EvaluationSettings | None = None,
    *,
    truth: pd.DataFrame | None = None,
) -> Assessment:
    """Score, compare, audit and explain a model at its own landmarks and horizons.

    truth: a simulation's true risks, which are scored as one more baseline.
    """
    settings, card = settings or EvaluationSettings(), model.card
    if shared := int(test.outcomes["subject_id"].isin(train.outcomes["subject_id"]).sum()):
        raise SurvflowError(f"{shared} subjects are in both the training and the test set; split by subject.")
    check_subgroups(train, settings)
    learnt, scored = model.on_clock(train), model.on_clock(test)
    risk_sets = weighted_risk_sets(scored, card.landmarks, max(card.horizons), settings)
    forecasts = forecast(model, scored.records, risk_sets, model_grids(model, card.horizons))
    evaluation = summarise(scored, risk_sets, forecasts, settings)

    horizons = sorted(card.horizons)
    rivals = {
        "kaplan_meier": baselines.kaplan_meier(learnt, risk_sets, horizons, card.causes),
        "cox": baselines.cox(learnt, scored, risk_sets, horizons, card.causes),
    }
    if truth is not None and card.clock == "calendar":
        rivals["truth"] = _true_forecasts(truth, risk_sets, forecasts)

    length_audit, length_table = audit_length_bias(model, scored, risk_sets, forecasts)
    audits = (
        audit_future_leakage(model, test, risk_sets, forecasts),
        length_audit,
        audit_label_leakage(train),
        audit_subgroups(evaluation.subgroups),
    )
    contrasts = _stack(
        {n: contrast(risk_sets, forecasts, f, CONTRASTED).overall for n, f in rivals.items()}, "baseline"
    )
    headline = evaluation.headline if settings.importance else None
    return Assessment(
        evaluation=evaluation,
        baselines=_stack(
            {n: tabulate(score(risk_sets, f, MAIN_METRICS)) for n, f in rivals.items()}, "model"
        ),
        contrasts=contrasts,
        risks=_risks(model, test, risk_sets),
        audits=audits,
        length_bias=length_table,
        importance=importance(model, scored.records, risk_sets, headline.horizon, headline.cause)
        if headline
        else pd.DataFrame(columns=COLUMNS),
        verdict=verdict(evaluation, contrasts, audits, card),
        test_events=int((test.outcomes["event"] > 0).sum()),
    )


def _true_forecasts(
    truth: pd.DataFrame, risk_sets: Sequence[RiskSet], asked: Sequence[Forecast]
) -> list[Forecast]:
    """A simulation may know the truth for only some landmarks, horizons or subjects."""
    found = []
    for risk_set, question in zip(risk_sets, asked, strict=True):
        rows = truth[truth["landmark"] == risk_set.landmark]
        covered = len(risk_set) and risk_set.subject_ids.isin(rows["subject_id"]).all()
        found.append(
            table_forecast(rows, risk_set, question.grids).shared_with(question)
            if covered
            else Forecast({}, {})
        )
    return found


def _risks(model: Model, test: Cohort, risk_sets: Sequence[RiskSet]) -> pd.DataFrame:
    """Through `predict`, so that the file is what a user would get."""
    tables = [
        model.predict(
            test.subset(risk_set.subject_ids), at=risk_set.landmark, horizons=list(model.card.horizons)
        )
        for risk_set in risk_sets
        if len(risk_set)
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _stack(tables: Mapping[str, pd.DataFrame], label: str) -> pd.DataFrame:
    parts = {name: t.reset_index(drop=t.index.name is None) for name, t in tables.items() if len(t)}
    return pd.concat(parts, names=[label]).reset_index(label).reset_index(drop=True)
