"""Cross-validation of the whole procedure, for cohorts whose test set alone says little."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..cohort.cohort import Cohort
from ..errors import SurvflowError
from ..models.model import Model
from ..training.search import Search
from ..training.settings import ModelSettings
from .forecasts import Forecast, grid_times, model_grids
from .risk_sets import split_points, stacked_points
from .sampling import shuffled_places
from .scores import ESTIMATORS, score, tabulate
from .settings import EvaluationSettings
from .weighting import weighted_risk_sets

SMALL_COHORT = 1000  # subjects
FOLDS = 5


def cross_validate(
    cohort: Cohort, model: Model, training: ModelSettings, settings: EvaluationSettings | None = None
) -> pd.DataFrame | None:
    """The metrics of out-of-fold risks at `model`'s landmarks and horizons; None if none are wanted.

    Each fold repeats everything from the vocabulary to the search and the blend. A time budget is shared
    among the folds, so that this costs one more budget; the figures may then be a little pessimistic.
    """
    settings, card = settings or EvaluationSettings(), model.card
    usual = FOLDS if len(cohort.outcomes) < SMALL_COHORT else 0
    folds = usual if settings.folds == "auto" else settings.folds
    if not folds:
        return None
    if training.budget:
        training = training.model_copy(update={"budget": training.budget / folds})
    scored, grids = model.on_clock(cohort), model_grids(model, card.horizons)
    risk_sets = weighted_risk_sets(scored, card.landmarks, max(card.horizons), settings)
    points, times, fold = stacked_points(risk_sets), grid_times(grids), _folds(cohort.outcomes, folds)
    point_fold = np.concatenate([fold[risk_set.rows] for risk_set in risk_sets])

    incidence = np.zeros((len(points), len(card.causes), len(times)))
    failure = ""
    try:
        for k in np.unique(point_fold):
            train = cohort.subset(cohort.outcomes["subject_id"][fold != k])
            search = Search(train, training, landmarks=card.landmarks, horizons=card.horizons)
            search.run()
            fitted, held_out = search.model(), np.flatnonzero(point_fold == k)
            cells = np.ix_(held_out, np.searchsorted(card.causes, fitted.card.causes))
            incidence[cells] = fitted.incidence(scored.records, points.iloc[held_out], times)
    except SurvflowError as refusal:  # a fold can be too small where the whole was not; the run goes on
        failure = f"a fold could not be trained. {refusal}"
    parts = np.split(incidence, split_points(risk_sets))
    forecasts = [Forecast.from_incidence(part, card.causes, grids) for part in parts]
    metrics = tabulate(score(risk_sets, forecasts, ESTIMATORS, settings.threshold))
    return metrics.assign(value=np.nan, low=np.nan, high=np.nan, reason=failure) if failure else metrics


def _folds(outcomes: pd.DataFrame, folds: int) -> Ints:
    """Dealt out within each kind of outcome. Uneven folds would make pooled risks rank worse than chance."""
    order = np.lexsort((shuffled_places(outcomes["subject_id"]), outcomes["event"]))
    return np.argsort(order) % folds
