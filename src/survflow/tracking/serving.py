"""A registered MLflow model over HTTP, in MLflow's scoring protocol.

MLflow's own server quotes a bad request in its reply and its log, and hides the model's reason for refusing.
"""

from __future__ import annotations

import io
import json
import logging
import socket
import threading
import time
from typing import Any

import mlflow.pyfunc
import pandas as pd
import uvicorn
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import infer_and_parse_data
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ..errors import SurvflowError
from .locate import locate

logger = logging.getLogger(__name__)

LARGEST_REQUEST = 256 * 2**20  # bytes
ALIAS_CHECK_SECONDS = 2
_FORM = (
    'Send JSON with a table under "dataframe_records" or "dataframe_split" and, if you wish, "params": '
    '"horizons" (a list of numbers), and "landmark" (a number) or "date" (text).'
)


class Scorer:
    """Answers with the version that the reference points to, and follows promotions and rollbacks."""

    def __init__(self, reference: str) -> None:
        self._reference = reference
        self._one_at_a_time = threading.Lock()  # a prediction already uses every core
        self._version = ""
        self.refresh()

    def refresh(self) -> None:
        registered = locate(self._reference)
        if str(registered) != self._version:
            folder = str(registered.folder())
            if set(folder) & set("%#?"):
                raise SurvflowError("MLflow cannot load from a path with %, # or ? in it; use another home.")
            model = mlflow.pyfunc.load_model(folder)
            with self._one_at_a_time:
                self._model, self._version = model, str(registered)
            logger.info("Serving %s", registered)

    def follow(self) -> None:
        while True:
            time.sleep(ALIAS_CHECK_SECONDS)
            try:
                self.refresh()
            except Exception as error:
                logger.warning(
                    "Still serving %s: the registry failed (%s)", self._version, type(error).__name__
                )
                time.sleep(30)

    def answer(self, body: bytes) -> Response:
        try:
            records, params = _parse(body)
            with self._one_at_a_time:
                risks, version = self._model.predict(records, params=params), self._version
        except MlflowException:
            return _refusal(_FORM)
        except Exception as error:
            # The model raises its own copy of the class, from the code that it carries.
            if SurvflowError.__name__ in (kind.__name__ for kind in type(error).__mro__):
                return _refusal(str(error))
            logger.warning("A request failed with %s", type(error).__name__)
            return _refusal(
                f"The records could not be scored ({type(error).__name__}). Check their columns and types."
            )
        return Response(_to_json(risks, version), media_type="application/json")


def serve(reference: str, listener: socket.socket) -> None:
    scorer = Scorer(reference)
    threading.Thread(target=scorer.follow, daemon=True).start()

    async def invocations(request: Request) -> Response:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return _refusal(f"The content type must be application/json. {_FORM}")
        body = io.BytesIO()
        try:
            async for chunk in request.stream():
                if body.write(chunk) and body.tell() > LARGEST_REQUEST:
                    return _refusal(
                        f"Send at most {LARGEST_REQUEST // 2**20} MB, or use `survflow predict`.", 413
                    )
        except ClientDisconnect:
            return _refusal("The request was cut off.")
        return await run_in_threadpool(scorer.answer, body.getvalue())

    async def health(request: Request) -> Response:
        return Response("\n")

    routes = [
        Route("/invocations", invocations, methods=["POST"]),
        Route("/ping", health),
        Route("/health", health),
    ]
    # No access log: a client may put an id in the address.
    uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="warning", access_log=False)).run(
        [listener]
    )


def _parse(body: bytes) -> tuple[pd.DataFrame, dict[str, Any]]:
    try:
        request = json.loads(body)
        params = request.pop("params", None) or {}
        # MLflow would ignore a misspelt name, and answer another question than the one asked.
        if len(request) == 1 and set(params) <= {"horizons", "landmark", "date"}:
            return pd.DataFrame(infer_and_parse_data(request)), dict(params)
    except Exception:
        pass
    raise SurvflowError(_FORM)


def _to_json(risks: pd.DataFrame, version: str) -> str:
    """With every digit of each risk, and null for what is missing."""
    columns = [
        [None if pd.isna(value) else value for value in column.tolist()] for _, column in risks.items()
    ]
    rows = [dict(zip(risks.columns, row, strict=True)) for row in zip(*columns, strict=True)]
    return json.dumps({"predictions": rows, "model": version}, default=lambda moment: moment.isoformat())


def _refusal(message: str, status: int = 400) -> Response:
    return JSONResponse({"error_code": "BAD_REQUEST", "message": message}, status)
