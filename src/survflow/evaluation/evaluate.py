"""Score a model on new data, or a table of risks from any tool."""

from __future__ import annotations

import pandas as pd

from ..cohort.settings import DataSettings
from .external import unseen_subjects
from .inputs import Outcomes, Risks, Times, prepare, read_sources
from .results import Evaluation, summarise
from .settings import EvaluationSettings
from .subgroups import check_subgroups

__all__ = ["Evaluation", "evaluate"]


def evaluate(
    risks: Risks,
    outcomes: Outcomes = None,
    *,
    data: Outcomes = None,
    landmarks: Times = None,
    horizons: Times = None,
    external: bool = False,
    settings: EvaluationSettings | None = None,
    data_settings: DataSettings | None = None,
) -> Evaluation:
    """Every metric, with its interval, for each landmark, horizon and cause.

    risks: a model, or a table of `subject_id, landmark` (or `prediction_time`), `horizon, cause, risk`.
    outcomes: a table of `subject_id, time, event` (and `entry`), or a whole Cohort.
    data: the records. A model needs them; with a table they let censoring weights depend on the history.
    external: none of these subjects was in the model's training data, so all are scored.
    data_settings: how to read the files. For a model, the keys that are set replace its own.
    """
    settings, notes = settings or EvaluationSettings(), []
    (source,), cohort = read_sources([risks], outcomes, data, data_settings)
    check_subgroups(cohort, settings)
    if not isinstance(source, pd.DataFrame):
        cohort, which = unseen_subjects(source, cohort, external)
        notes.append(which)
    found = prepare([source], cohort, landmarks, horizons, settings)
    return summarise(found.cohort, found.risk_sets, found.forecasts[0], settings, notes + found.notes)
