"""The audit of the promise that no prediction sees past its own time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from .audit import Audit
from .forecasts import Forecast
from .risk_sets import RiskSet
from .sampling import shuffled_places

if TYPE_CHECKING:
    from ..models.model import Model

MOST_SUBJECTS = 300  # at each landmark
TOLERANCE = 1e-4  # single precision sums in another order when the batch changes


def audit_future_leakage(
    model: Model, test: Cohort, risk_sets: Sequence[RiskSet], forecasts: Sequence[Forecast]
) -> Audit:
    """The scored risks came from whole histories; `predict` must give the same from histories cut short.

    `test` has its times as they were read, since `predict` puts them on the model's clock itself.
    """
    largest = 0.0
    for risk_set, forecast in zip(risk_sets, forecasts, strict=True):
        chosen = shuffled_places(risk_set.subject_ids) < MOST_SUBJECTS
        if not chosen.any():
            continue
        ids, sample = risk_set.subject_ids[chosen], test.subset(risk_set.subject_ids[chosen])
        past = ~(model.on_clock(sample).records["time"] > risk_set.landmark).to_numpy()
        cut = replace(sample, records=sample.records[past])
        predicted = model.predict(cut, at=risk_set.landmark, horizons=list(forecast.grids))
        risks = pd.pivot(predicted, index="subject_id", columns=["horizon", "cause"], values="risk").reindex(
            ids
        )
        for horizon, cause in forecast.questions:
            gaps = np.abs(risks[horizon, cause].to_numpy() - forecast.risks[cause, horizon][chosen])
            largest = max(largest, float(np.nan_to_num(gaps, nan=1.0).max()))
    passed = largest <= TOLERANCE
    message = (
        "Risks from whole histories equal those from histories cut at the landmark."
        if passed
        else f"Cutting the histories at the landmark moved a risk by {largest:.2g}: the model sees "
        "the future, and its scores cannot be trusted."
    )
    return Audit(name="future_leakage", passed=passed, message=message, blocking=True)
