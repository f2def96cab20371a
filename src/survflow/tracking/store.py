"""The connection to MLflow: the embedded store, or a team's."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from ..services.home import embedded_store, team_store
from ..services.locks import opening_database

os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# MLflow would wait minutes for a dead server, and each task is retried anyway.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")


def store_uri() -> str:
    return team_store() or f"sqlite:///{quote(str(embedded_store()))}"


def connect() -> MlflowClient:
    """A client of survflow's store, whatever MLFLOW_TRACKING_URI says."""
    uri = store_uri()
    # Registering a logged model, and a server's artifacts, go through MLflow's global address.
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)
    if not team_store():
        _open_embedded(uri, embedded_store())
    return MlflowClient(uri, uri)


@cache
def _open_embedded(uri: str, path: Path) -> None:
    with opening_database(path):
        MlflowClient(uri, uri).search_registered_models(max_results=1)


@contextmanager
def store_errors() -> Iterator[None]:
    """Report the store's failures as I/O errors, which are retried, and without the address's password."""
    try:
        yield
    except (MlflowException, SQLAlchemyError) as error:
        detail = re.sub(r"://\S*@", "://", str(error)).partition("\n")[0][:200]
        raise ConnectionError(f"The MLflow store failed: {detail}") from None


def is_absence(error: MlflowException) -> bool:
    """Did the store answer that there is no such model, version or alias?"""
    return error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
