"""What MLflow loads. Each model carries a copy of this file, and of the code that it imports."""

from typing import Any

import pandas as pd

from ..errors import SurvflowError
from ..models.model import Model


class SurvivalModel:
    """Raw records in, as `survflow predict` takes them, and risks out."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, records: object, params: dict[str, Any] | None = None) -> pd.DataFrame:
        if not isinstance(records, pd.DataFrame):
            raise SurvflowError("The model takes a table of records, as a pandas DataFrame.")
        params = params or {}
        times = [params[name] for name in ("landmark", "date") if params.get(name) is not None]
        if "prediction_time" in records and "subject_id" in records:
            times.append(records[["subject_id", "prediction_time"]].drop_duplicates())
            records = records.drop(columns="prediction_time")
        if len(times) > 1:
            raise SurvflowError("Give one of `landmark`, `date` and a `prediction_time` column, not several.")
        return self._model.predict(records, at=times[0] if times else None, horizons=params.get("horizons"))


def _load_pyfunc(bundle: str) -> SurvivalModel:
    return SurvivalModel(Model.load(bundle))
