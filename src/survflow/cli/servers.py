"""The commands that go on until they are stopped: `schedule`, `serve` and `ui`."""

import json
import logging
import os
import re
import sys
import time
import webbrowser
from argparse import Namespace
from contextlib import ExitStack
from typing import Any, NoReturn

from ..config import find_config, load_config
from ..errors import SurvflowError
from ..services.home import team_store
from ..services.orchestrator import orchestrator
from ..services.service import LOOPBACK, Service, listen
from ..tracking.locate import locate
from .options import output, overrides, with_alias

logger = logging.getLogger(__name__)

_FLOWS = {"train": "training.train", "score": "scoring.score", "monitor": "monitoring.monitor"}


def schedule(arguments: Namespace) -> None:
    name, parameters = _deployment(arguments)
    with orchestrator("schedule", meanwhile=["survflow.services.flow_runs"]) as server:
        from ..services.flow_runs import check_schedule, hosting_flow_runs

        check_schedule(arguments.cron, arguments.timezone)
        served = {
            "entrypoint": f"survflow.flows.{_FLOWS[arguments.flow]}",
            "name": name,
            "cron": arguments.cron,
            "timezone": arguments.timezone,
            "parameters": parameters,
        }
        runner = Service(
            "Runner",
            "survflow.services.runner",
            json.dumps(served, default=str),
            environment={"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO"},
            grace=1.5,
            logged=False,
        )
        with runner, hosting_flow_runs():
            logger.info(
                "Running %s/%s at `%s` (%s) until stopped",
                arguments.flow,
                name,
                arguments.cron,
                arguments.timezone,
            )
            _watch(runner, server)


def serve(arguments: Namespace) -> None:
    reference = with_alias(arguments.registered, "champion")
    locate(reference)
    with listen(arguments.port, arguments.host) as listener:
        if arguments.host not in (LOOPBACK, "localhost", "::1"):
            logger.warning(
                "This server has no password and no encryption; put a proxy with both in front of it."
            )
        print(f"http://{arguments.host}:{listener.getsockname()[1]}/invocations", flush=True)

        from ..tracking.serving import serve as answer_requests

        answer_requests(reference, listener)


def ui(arguments: Namespace) -> None:
    with ExitStack() as stack:
        prefect = stack.enter_context(orchestrator("ui", meanwhile=["survflow.tracking.store"]))

        from ..services.flow_runs import hosting_flow_runs

        with hosting_flow_runs():  # only to mark the runs that were cut off
            pass
        mlflow, address = None, team_store() or ""
        if not address.startswith("http"):
            from ..tracking.ui import start_ui

            mlflow, address = start_ui()
            stack.enter_context(mlflow)
        addresses = {"MLflow": address, "Prefect": os.environ["PREFECT_API_URL"].removesuffix("/api")}
        for name, url in addresses.items():
            print(f"{name + ':':9}{re.sub(r'//[^/]*@', '//', url)}")
        if prefect:
            print(f"Prefect's password, until this stops: {os.environ['PREFECT_API_AUTH_STRING']}")
        sys.stdout.flush()
        if sys.stdout.isatty() and not arguments.no_browser:
            for url in addresses.values():
                webbrowser.open(url)
        _watch(prefect, mlflow)


def _deployment(arguments: Namespace) -> tuple[str, dict[str, Any]]:
    """Its name and parameters. The flows that use a champion read the config's `data` and `outcomes`."""
    source = arguments.config and str(find_config(arguments.config))
    changes = overrides(arguments)
    config = load_config(source, changes)
    if (arguments.flow == "score") != bool(arguments.out):
        raise SurvflowError("--flow score and --out go together.")
    if arguments.flow == "train":
        return config.name, {"config": source, "overrides": changes}
    if config.data is None:
        raise SurvflowError(f"--flow {arguments.flow} needs records; give --data.")
    champion = {"model": f"{config.name}@champion", "data": config.data}
    locate(f"{config.name}@champion")
    if arguments.flow == "score":
        return config.name, champion | {"out": output(arguments.out, config.data, config.outcomes)}
    return config.name, champion | {
        "outcomes": config.outcomes,
        "matured": arguments.matured,
        "retrain": source,
        "overrides": changes,
    }


def _watch(*services: Service | None) -> NoReturn:
    while True:
        for service in services:
            if service and not service.alive:
                raise service.failure()
        time.sleep(0.5)
