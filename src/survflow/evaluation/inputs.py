"""From what a user hands over (models, tables, outcomes, records) to forecasts on shared risk sets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.files import Source, open_table
from ..cohort.ids import locate
from ..cohort.outcomes import read_outcomes
from ..cohort.read import read_cohort
from ..cohort.settings import DataSettings
from ..cohort.times import DAY
from ..errors import SurvflowError
from ..models.asking import read_durations
from .disclosure import masked
from .forecasts import Forecast, forecast, model_grids
from .risk_sets import RiskSet
from .risk_table import check_shared, read_risks, table_forecasts
from .settings import EvaluationSettings
from .weighting import weighted_risk_sets

if TYPE_CHECKING:
    from ..models.model import Model

Risks: TypeAlias = "Model | Source"
Outcomes: TypeAlias = "Cohort | Source | None"
Times: TypeAlias = Iterable[float | str] | None
TABLE = (pd.DataFrame, str, os.PathLike)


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
    return read, _outcomes_alone(outcomes, tables[0], table_settings)


def prepare(
    sources: Sequence[Model | pd.DataFrame],
    cohort: Cohort,
    landmarks: Times,
    horizons: Times,
    settings: EvaluationSettings,
) -> Prepared:
    """Landmarks and horizons left out are the first source's own."""
    models = [source for source in sources if not isinstance(source, pd.DataFrame)]
    clocks = {"calendar" if isinstance(source, pd.DataFrame) else source.card.clock for source in sources}
    if len(clocks) > 1:
        raise SurvflowError(
            "A model that counts time in visits cannot be compared with risks on the calendar."
        )
    for model in models:
        if model.card.reading.dated != cohort.reading.dated:
            raise SurvflowError("One of the model and the cohort has dates, and the other numeric times.")
    sources = [_matched(s, cohort.outcomes) if isinstance(s, pd.DataFrame) else s for s in sources]
    tables, notes = [source for source in sources if isinstance(source, pd.DataFrame)], []
    if tables:
        has_risk = cohort.outcomes["subject_id"].isin(pd.concat([table["subject_id"] for table in tables]))
        if unscored := int((~has_risk).sum()):
            notes.append(f"{masked(unscored)} subjects have an outcome but no risk, and are not scored.")
            cohort = cohort.subset(cohort.outcomes["subject_id"][has_risk])
    for table in tables:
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
    forecasts = []
    for source in sources:
        if isinstance(source, pd.DataFrame):
            found = table_forecasts(source, risk_sets)
            forecasts.append(
                [replace(f, grids={h: f.grids[h] for h in spans if h in f.grids}) for f in found]
            )
        else:
            forecasts.append(forecast(source, scored.records, risk_sets, model_grids(source, spans)))
    return Prepared(scored, risk_sets, forecasts, notes)


def _outcomes_alone(source: Source, risks: pd.DataFrame, settings: DataSettings) -> Cohort:
    """A cohort with no records. Dated outcomes count from the origins that the risks imply."""
    if "cause" in risks and risks["cause"].max() > 1 and not settings.event_labels:
        # The risks show that 2 is a cause, so outcomes of only 1 and 2 are not ambiguous.
        settings = settings.model_copy(update={"event_labels": {str(k): k for k in range(100)}})
    stated = read_outcomes(open_table(source, settings, label="outcomes"))
    outcomes = pd.DataFrame({"subject_id": stated.ids, "time": stated.time, "event": stated.event})
    if stated.entry is not None:
        outcomes["entry"] = stated.entry
    if stated.dated:
        origins = stated.index_dates
        if "origin" in risks:
            known = risks.groupby("subject_id")["origin"].first()
            origins = np.append(known.to_numpy(), np.nan)[locate(stated.ids, known.index)]
        if origins is None:
            raise SurvflowError(
                "The outcomes have dates, but nothing says from which date the landmarks count. Give "
                "the risks' `prediction_time` as dates, add `index_date` to the outcomes, or give `data`."
            )
        times = outcomes.columns.intersection(["time", "entry"])
        outcomes[times] = outcomes[times].sub(origins, axis="index") / DAY
    elif "origin" in risks and risks["origin"].nunique() == 1 and stated.index_dates is None:
        raise SurvflowError(
            "The prediction times are dates, but the outcomes' are numbers. Use one kind in both."
        )
    records = pd.DataFrame({"subject_id": stated.ids[:0], "time": 0.0, "code": "", "numeric_value": 0.0})
    return Cohort(records.astype({"code": "category"}), outcomes)


def _matched(risks: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """The table with its ids spelt as the outcomes', and with a cause."""
    subject, ids = pd.factorize(risks["subject_id"])
    known = pd.Index(outcomes["subject_id"])
    position = locate(pd.Index(ids), known)
    if unknown := int((position < 0).sum()):
        raise SurvflowError(
            f"{unknown:,} of the {len(ids):,} subjects with a risk have no outcome. Check that both "
            "tables use the same ids, or remove those subjects' risks."
        )
    if "cause" not in risks and outcomes["event"].max() > 1:
        raise SurvflowError(
            "The outcomes have several causes. Add a column `cause` to say which each risk is of."
        )
    return risks.assign(subject_id=known.take(position[subject]), cause=risks.get("cause", 1))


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
