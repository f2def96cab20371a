"""What every task has in common."""

import logging
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from survflow.services.failures import is_debugging, safe_to_store

P = ParamSpec("P")
R = TypeVar("R")

logger = logging.getLogger("survflow")
logger.setLevel(logging.INFO)


def step(function: Callable[P, R]) -> Task[P, R]:
    """A task that retries I/O errors and nothing else, and whose failures Prefect may store."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if is_debugging():
                traceback.print_exc()
            raise safe_to_store(error) from None

    return task(
        name=function.__name__.replace("_", "-"),
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=[1, 4],
        retry_condition_fn=_may_pass,
    )(guarded)


def _may_pass(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, OSError)
