"""The audit of length bias: how much of a C-index the mere length of a record would earn."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..errors import SurvflowError
from ..metrics import NotEstimableError, concordance
from .audit import Audit
from .contrast import average
from .forecasts import Forecast
from .risk_sets import RiskSet
from .sampling import sample_cohort
from .scores import score

if TYPE_CHECKING:
    from ..models.model import Model

MOST_SUBJECTS, MOST_VISITS = 2000, 20_000  # for the naive scores
FIRST_VISITS = 10
LEAST_GAIN = 0.01  # of C, over the visit count

HONEST, COUNT = "The model, at landmarks", "Visits so far, at landmarks"
SUMMED, PADDED, FIRST = (
    "Summed hazards",
    "Mean of the first ten hazards, padded",
    "Mean of the first ten hazards",
)


def audit_length_bias(
    model: Model, test: Cohort, risk_sets: Sequence[RiskSet], forecasts: Sequence[Forecast]
) -> tuple[Audit, pd.DataFrame]:
    """Fail if counting visits ranks subjects, and the model ranks them no better. `test` is on its clock.

    The table has `score, value, low, high`: the first cause's C for each way of ranking.
    """
    cause = model.card.causes[0]
    visits = test.records[["subject_id", "time"]].dropna().drop_duplicates()
    if visits["time"].nunique() < 2:
        message = "The records have no visits over time, so there is no length to be biased by."
        return Audit(name="length_bias", passed=True, message=message), _table([])

    counts = [_visits_so_far(visits, s, f, cause) for s, f in zip(risk_sets, forecasts, strict=True)]
    risks = [forecast.shared_with(count) for forecast, count in zip(forecasts, counts, strict=True)]
    honest, by_count = (average(list(score(risk_sets, ranks, ["c_index"]))) for ranks in (risks, counts))
    if not honest or not by_count:
        return Audit(name="length_bias", passed=True, message="No C-index can be estimated."), _table([])

    rows = [
        (name, c.value, max(c.low, 0), min(c.high, 1)) for name, c in [(HONEST, honest), (COUNT, by_count)]
    ]
    message = (
        f"The honest C-index is {honest.value:.2f}, and counting visits so far gives {by_count.value:.2f}."
    )
    passed = (
        by_count.low <= 0.5 <= by_count.high or honest.value > 0.5 + abs(by_count.value - 0.5) + LEAST_GAIN
    )
    if not passed:
        message += " The model ranks subjects no better than the length of their record does."
    with suppress(SurvflowError):  # a model need not answer at every visit
        naive = _naive_concordance(model, test, visits)
        rows += [(name, value, np.nan, np.nan) for name, value in naive.items()]
        message += (
            f" Scores made from whole records would claim {naive[SUMMED]:.2f} (summed hazards) and "
            f"{naive[FIRST]:.2f} (mean of the first ten); they reveal when follow-up ended, "
            "so never report them."
        )
    return Audit(name="length_bias", passed=passed, message=message), _table(rows)


def naive_scores(hazards: pd.DataFrame) -> pd.DataFrame:
    """Each subject's biased scores, from `subject_id, hazard` with one row a visit, oldest first."""
    first = hazards.groupby("subject_id").head(FIRST_VISITS).groupby("subject_id")["hazard"]
    summed = hazards.groupby("subject_id")["hazard"].sum()
    return pd.DataFrame({SUMMED: summed, PADDED: first.sum() / FIRST_VISITS, FIRST: first.mean()})


def _visits_so_far(visits: pd.DataFrame, risk_set: RiskSet, asked: Forecast, cause: int) -> Forecast:
    counts = visits.loc[visits["time"] <= risk_set.landmark, "subject_id"].value_counts()
    count = counts.reindex(risk_set.subject_ids, fill_value=0).astype(float).to_numpy()
    return Forecast({(cause, h): count for h in asked.grids}, {h: [h] for h in asked.grids})


def _naive_concordance(model: Model, test: Cohort, visits: pd.DataFrame) -> dict[str, float]:
    """A visit's hazard is the risk over a typical gap between visits."""
    affordable = max(MOST_VISITS * len(test.outcomes) // len(visits), 100)
    sample = sample_cohort(test, min(MOST_SUBJECTS, affordable))
    visits = visits[
        visits["subject_id"].isin(sample.outcomes["subject_id"])
        & visits["time"].between(*model.card.prediction_times)
    ]
    visits = visits.sort_values(["subject_id", "time"], ignore_index=True)
    gaps = visits.groupby("subject_id")["time"].diff().dropna()
    if gaps.empty:
        raise NotEstimableError("nobody has two visits during follow-up")
    step = min(float(gaps.median()), model.card.longest_horizon)
    scores = naive_scores(visits.assign(hazard=model.incidence(sample.records, visits, [step])[:, 0, 0]))
    outcomes = sample.outcomes.set_index("subject_id").loc[scores.index]
    cause = model.card.causes[0]
    return {
        name: concordance(outcomes["time"], outcomes["event"], scores[name], cause=cause)
        for name in scores.columns
    }


def _table(rows: Sequence[tuple[str, float, float, float]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["score", "value", "low", "high"])
