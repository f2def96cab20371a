"""The peers by name, each as a method of the protocol."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..protocol import Method, Task
from .boosting import survivalboost, xgb
from .cox import cox
from .forest import rsf
from .nets import deephit, logistic_hazard
from .problem import prepare


def as_method(peer) -> Method:
    def method(train: Task, history: pd.DataFrame, at: pd.DataFrame) -> pd.DataFrame:
        risk = np.sort(np.clip(peer(prepare(train, history, at)), 0, 1), axis=1)  # never falling in time
        ids, horizons = at.subject_id.to_numpy(), sorted(train.horizons)
        return pd.DataFrame(
            {
                "subject_id": ids.repeat(len(horizons)),
                "horizon": np.tile(horizons, len(ids)),
                "risk": risk.ravel(),
            }
        )

    return method


METHODS: dict[str, Method] = {
    peer.__name__: as_method(peer) for peer in (cox, rsf, xgb, survivalboost, logistic_hazard, deephit)
}
