"""The MLflow model. `packaging` copies this file into each one, to import the code that it carries."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from survflow.errors import SurvflowError
from survflow.models.model import Model


class SurvivalModel(PythonModel):
    """Raw records in, as `survflow predict` takes them, and risks out."""

    def load_context(self, context: PythonModelContext) -> None:
        self._model = Model.load(context.artifacts["bundle"])

    # No type hint on `model_input`: MLflow would enforce it, and quote the rows when it failed.
    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        if not isinstance(model_input, pd.DataFrame):
            raise SurvflowError("The model takes a table of records, as a pandas DataFrame.")
        params = params or {}
        times: list[Any] = [params[name] for name in ("landmark", "date") if params.get(name) is not None]
        if "prediction_time" in model_input and "subject_id" in model_input:
            times.append(model_input[["subject_id", "prediction_time"]].drop_duplicates())
            model_input = model_input.drop(columns="prediction_time")
        if len(times) > 1:
            raise SurvflowError("Give one of `landmark`, `date` and a `prediction_time` column, not several.")
        at = times[0] if times else None
        return self._model.predict(model_input, at=at, horizons=params.get("horizons") or None)


set_model(SurvivalModel())
