"""From what a user hands over (models, tables, outcomes, records) to forecasts on shared risk sets."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.files import Source
from ..cohort.read import read_cohort
from ..cohort.settings import DataSettings
from ..errors import SurvflowError
from ..models.asking import read_durations
from .coverage import check_shared, covered, table_forecast, with_risks
from .disclosure import masked
from .forecasts import Forecast, forecast, model_grids
from .matching import matched, outcomes_alone
from .risk_sets import RiskSet
from .risk_table import read_risks
from .settings import EvaluationSettings
from .weighting import weighted_risk_sets

if TYPE_CHECKING:
    from ..models.model import Model

Risks: TypeAlias = "Model | Source"
Outcomes: TypeAlias = "Cohort | Source | None"
Times: TypeAlias = Iterable[float | str] | None
TABLE = (pd.DataFrame, str, os.PathLike)

log = logging.getLogger("survflow.evaluation")


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort  # the subjects scored, on the models' clock
    risk_sets: list[RiskSet]
    forecasts: list[list[Forecast]]  # for each source, for each risk set
    notes: list[str]


def read_sources(
    sources: Sequence[Risks], outcomes: Outcomes, data: Outcomes, settings: DataSettings | None
) -> tuple[list[Model | pd.DataFrame], Cohort]:
    """The models and the checked tables, and the cohort that they are to be scored on."""
    given = next((item for item in (outcomes, data) if isinstance(item, Cohort)), None)
    table_settings = settings or (given.reading.settings if given else DataSettings())
    read = [read_risks(source, table_settings) if isinstance(source, TABLE) else source for source in sources]
    models = [source for source in read if not isinstance(source, pd.DataFrame)]
    if not all(hasattr(model, "incidence") for model in models):
        raise SurvflowError("`risks` must be a model, a pandas DataFrame or a path.")
    if isinstance(outcomes, Cohort) or isinstance(data, Cohort):
        if given is None or (outcomes is not None and data is not None):
            raise SurvflowError("A Cohort holds both records and outcomes. Give it alone.")
        return read, given
    if data is not None:
        reading = models[0].card.reading if models else None
        return read, read_cohort(data, outcomes, settings=settings, reading=reading)
    if models or outcomes is None:
        needed = "records as `data`, with their outcomes" if models else "outcomes: `subject_id, time, event`"
        raise SurvflowError(f"There is nothing to score against. Give a Cohort, or {needed}.")
    tables = [source for source in read if isinstance(source, pd.DataFrame)]
    return read, outcomes_alone(outcomes, tables[0], table_settings)


def prepare(
    sources: Sequence[Model | pd.DataFrame],
    cohort: Cohort,
    landmarks: Times,
    horizons: Times,
    settings: EvaluationSettings,
) -> Prepared:
    """Landmarks and horizons left out are those that the tables share, or else the first model's."""
    models = [source for source in sources if not isinstance(source, pd.DataFrame)]
    clocks = {"calendar" if isinstance(source, pd.DataFrame) else source.card.clock for source in sources}
    if len(clocks) > 1:
        raise SurvflowError(
            "A model that counts time in visits cannot be compared with risks on the calendar."
        )
    for model in models:
        if model.card.reading.dated != cohort.reading.dated:
            raise SurvflowError("One of the model and the cohort has dates, and the other numeric times.")
    notes: list[str] = []
    sources = [matched(s, cohort, notes) if isinstance(s, pd.DataFrame) else s for s in sources]
    tables = [source for source in sources if isinstance(source, pd.DataFrame)]
    for table in tables:
        cohort = with_risks(cohort, table, notes)
        check_shared(table, cohort.outcomes)

    clock = clocks.pop()
    starts, spans = (
        _questions(
            sources, role, None if asked is None else read_durations(asked, role, cohort.reading, clock)
        )
        for role, asked in (("landmark", landmarks), ("horizon", horizons))
    )
    scored = models[0].on_clock(cohort) if models else cohort
    risk_sets = weighted_risk_sets(scored, starts, max(spans), settings)
    at_risk = sum(map(len, risk_sets))
    for table in tables:
        risk_sets = [covered(risk_set, table) for risk_set in risk_sets]
    if gaps := at_risk - sum(map(len, risk_sets)):
        notes.append(
            f"In {masked(gaps)} cases a subject at risk at a landmark has no risk, and is left out there."
        )
    for note in notes:  # a caller who takes only the metrics must still hear who is missing from them
        log.warning(note)
    forecasts = [
        [table_forecast(source, risk_set, spans) for risk_set in risk_sets]
        if isinstance(source, pd.DataFrame)
        else forecast(source, scored.records, risk_sets, model_grids(source, spans))
        for source in sources
    ]
    return Prepared(scored, risk_sets, forecasts, notes)


def _questions(sources: Sequence[Model | pd.DataFrame], role: str, asked: list[float] | None) -> list[float]:
    """The landmarks or the horizons to score at. Only a table limits them."""
    offered = [set(source[role].unique().tolist()) for source in sources if isinstance(source, pd.DataFrame)]
    if not offered:
        return sorted(set(asked or getattr(sources[0].card, f"{role}s")))
    shared = set.intersection(*offered)
    if not shared:
        raise SurvflowError(f"The two tables have no {role} in common.")
    if asked and not shared.issuperset(asked):
        listed = ", ".join(f"{time:g}" for time in sorted(shared))
        raise SurvflowError(f"The risks do not have every {role} that was asked for. They have {listed}.")
    return sorted(set(asked or shared))
