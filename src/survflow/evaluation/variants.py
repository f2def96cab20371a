"""Risks for altered copies of histories, which is all that explanations ask of a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats

if TYPE_CHECKING:
    from ..models.model import Model

UNKNOWN_CODE = "\0hidden"  # in no model's vocabulary


def risks_of_variants(
    model: Model, copies: pd.DataFrame, times: ArrayLike, horizon: float, cause: int
) -> Floats:
    """One risk for each of `times`. `copies` has records on the model's clock, with `variant` 0, 1, ..."""
    points = pd.DataFrame({"time": np.asarray(times, dtype=float)}).reset_index(names="subject_id")
    records = copies[["variant", "time", "code", "numeric_value"]].rename(columns={"variant": "subject_id"})
    return model.incidence(records, points, [horizon])[:, model.card.causes.index(cause), 0].astype(float)
