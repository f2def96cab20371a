"""The calls that accept a registered model's name."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import SurvflowError
from .tracking.locate import locate

if TYPE_CHECKING:
    import pandas as pd

    from .cohort.cohort import Cohort
    from .evaluation.evaluate import Evaluation
    from .models.model import Model


def load_model(model: str | Path) -> Model:
    """From a bundle's folder, `NAME@alias` or `NAME/version`."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = locate(str(model)).bundle()
        if not folder.is_dir():
            raise SurvflowError(f"The files of {model} are missing from {folder}. Was the home moved?")

    from .models.model import Model

    return Model.load(folder)


def evaluate(
    risks: pd.DataFrame | Model | str | Path,
    outcomes: pd.DataFrame | Cohort | str | Path | None = None,
    **options: Any,
) -> Evaluation:
    """Score any tool's table of risks, or a model on `data=`. The options are in `evaluation.evaluate`."""
    from .evaluation.evaluate import evaluate as score

    return score(model_or_risks(risks) if isinstance(risks, str | Path) else risks, outcomes, **options)


def model_or_risks(source: str | Path) -> Model | Path:
    """A file holds risks; anything else names a model."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.suffix in (".csv", ".gz", ".parquet", ".xlsx") and not path.exists():
        raise SurvflowError(f"There is no file {path}.")
    return load_model(source)
