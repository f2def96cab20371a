"""From patient records to a validated, tuned, honestly scored and registered time-to-event model."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import SurvflowError

if TYPE_CHECKING:
    from . import losses, metrics
    from .api import evaluate, load_model
    from .cohort.cohort import Cohort
    from .cohort.read import read_cohort
    from .models.model import Model
    from .training.fit import fit

__all__ = [
    "Cohort",
    "Model",
    "SurvflowError",
    "evaluate",
    "fit",
    "load_model",
    "losses",
    "metrics",
    "read_cohort",
]

# Prefect and MLflow start their analytics as they are imported, so this comes before either.
os.environ.update(
    DO_NOT_TRACK="1",
    GX_ANALYTICS_ENABLED="false",
    MLFLOW_DISABLE_AGENT_HINT="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
)

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "Cohort": "cohort.cohort",
    "Model": "models.model",
    "evaluate": "api",
    "fit": "training.fit",
    "load_model": "api",
    "read_cohort": "cohort.read",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
