"""From patient records to a validated, tuned, honestly scored and registered time-to-event model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import SurvflowError

if TYPE_CHECKING:
    from . import losses, metrics
    from .cohort.cohort import Cohort
    from .cohort.read import read_cohort
    from .models.model import Model
    from .training.fit import fit

__all__ = ["Cohort", "Model", "SurvflowError", "fit", "losses", "metrics", "read_cohort"]

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "Cohort": "cohort.cohort",
    "Model": "models.model",
    "fit": "training.fit",
    "read_cohort": "cohort.read",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
