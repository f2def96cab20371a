"""Calls a flow, and keeps Prefect's record of it true."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.client.schemas.schedules import CronSchedule
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.states import Crashed

from ..errors import SurvflowError
from .home import home_folder, team_prefect

R = TypeVar("R")

_PATIENCE = 5  # seconds; the work is done by then, and only its record is at stake


def call_flow(flow: Flow[..., R], **parameters: Any) -> R:
    """Gives the flow's result, or raises what it raised."""
    if team_prefect():
        _check_server()
    with hosting_flow_runs():
        state = cast("State[R]", flow(**parameters, return_state=True))
        EventsWorker.drain_all(_PATIENCE, at_exit=False)
        APILogWorker.drain_all(_PATIENCE, at_exit=False)
        if not team_prefect():
            _await_task_records(state.state_details.flow_run_id)
    return state.result()


@contextmanager
def hosting_flow_runs() -> Iterator[None]:
    """Every host shares one lock. Whoever gets it alone knows that runs still Running were cut off."""
    with (home_folder("locks") / "flow-runs").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pass
        else:
            if not team_prefect():
                _crash_abandoned_runs()
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def check_schedule(cron: str, timezone: str) -> None:
    try:
        CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise SurvflowError(
            "--cron takes a cron line such as '0 2 * * *', and --timezone a name such as Europe/Oslo."
        ) from None


def _check_server() -> None:
    with get_client(sync_client=True) as client:
        if client.api_healthcheck() is not None:
            raise ConnectionError("The Prefect server cannot be reached; check SURVFLOW_PREFECT_URL")


def _crash_abandoned_runs() -> None:
    unfinished = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING"]}}})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=unfinished):
            client.set_flow_run_state(run.id, Crashed(message="Its process was stopped."), force=True)


def _await_task_records(flow_run_id: UUID | None) -> None:
    """The server writes task runs in the background, and is about to be stopped."""
    of_this_run = FlowRunFilter.model_validate({"id": {"any_": [flow_run_id]}})
    deadline, seen = time.monotonic() + _PATIENCE, -1
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            tasks = client.read_task_runs(flow_run_filter=of_this_run)
            if len(tasks) == seen and all(task.state and task.state.is_final() for task in tasks):
                return
            seen = len(tasks)
            time.sleep(0.05)
