"""Serves one flow on a cron schedule. Run by `survflow schedule`, as a service."""

import json
import sys
from importlib import import_module
from typing import Any

from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType


def serve(entrypoint: str, name: str, cron: str, timezone: str, parameters: dict[str, Any]) -> None:
    module, _, function = entrypoint.rpartition(".")
    flow = getattr(import_module(module), function)
    _free_slot(f"{flow.name}/{name}")
    flow.serve(
        name=name,
        schedule=Cron(cron, timezone=timezone),
        parameters=parameters,
        global_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
        entrypoint_type=EntrypointType.MODULE_PATH,
        print_starting_message=False,
    )


def _free_slot(deployment: str) -> None:
    """A run that was killed with its server would hold the one slot for ever, and cancel all later runs."""
    with get_client(sync_client=True) as client:
        try:
            limit = client.read_deployment_by_name(deployment).global_concurrency_limit
        except ObjectNotFound:
            return
        if limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


if __name__ == "__main__":
    serve(**json.loads(sys.argv[1]))
