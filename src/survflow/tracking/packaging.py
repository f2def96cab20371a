"""A bundle as an MLflow model that loads where survflow is not installed."""

import hashlib
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema, TensorSpec
from mlflow.types.schema import AnyType

from ..models.card import Card

_PACKAGE = Path(__file__).parent.parent
_INFERENCE = (
    "cohort",
    "features",
    "losses",
    "models",
    "arrays.py",
    "errors.py",
    "settings.py",
    "whole.py",
    "tracking/__init__.py",
    "tracking/pyfunc.py",
)
# Enough for a DataFrame; the readers of other formats import their libraries only when used.
_REQUIREMENTS = (
    "mlflow",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "safetensors",
    "scipy",
    "torch",
)


def save_mlflow_model(bundle: Path, card: Card, target: Path, described: MlflowModel) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        package = _copy_inference_code(Path(scratch))
        mlflow.pyfunc.save_model(
            target,
            loader_module=f"{package.name}.tracking.pyfunc",
            data_path=str(shutil.copytree(bundle, Path(scratch, "bundle"))),
            code_paths=[str(package)],
            signature=_signature(card),
            # Without a local label such as `+cpu`, which PyPI does not have.
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in _REQUIREMENTS],
            mlflow_model=described,
        )


def _copy_inference_code(folder: Path) -> Path:
    """Named after its content: Python imports a name once, and two versions may share a process."""
    sources = {
        file.relative_to(_PACKAGE): file.read_bytes()
        for part in map(_PACKAGE.joinpath, _INFERENCE)
        for file in (sorted(part.rglob("*.py")) if part.is_dir() else [part])
    }
    package = folder / f"survflow_{hashlib.sha256(b''.join(sources.values())).hexdigest()[:12]}"
    for path, content in {Path("__init__.py"): b"", **sources}.items():
        (package / path).parent.mkdir(parents=True, exist_ok=True)
        (package / path).write_bytes(content)
    return package


def _signature(card: Card) -> ModelSignature:
    """No input schema: MLflow would drop the columns that it did not list, and its errors quote the rows."""
    as_given = AnyType()  # type: ignore[no-untyped-call]
    risks: list[ColSpec | TensorSpec] = [
        ColSpec(as_given, "subject_id"),
        ColSpec(as_given, "prediction_time"),
        ColSpec("double", "landmark", required=False),
        ColSpec("double", "horizon"),
        ColSpec("long", "cause"),
        ColSpec("double", "risk"),
        ColSpec("long", "n_records"),
        ColSpec("double", "time_since_last_record", required=False),
    ]
    params = [
        ParamSpec("horizons", "double", list(card.horizons), (-1,)),
        ParamSpec("landmark", "double", None),
        ParamSpec("date", "string", None),
    ]
    return ModelSignature(outputs=Schema(risks), params=ParamSchema(params))
