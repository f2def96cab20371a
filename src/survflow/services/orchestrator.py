"""Points Prefect at a team's server, or at a private one on loopback. Use it before importing Prefect."""

import http.client
import os
import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Literal
from urllib.parse import quote

from .home import home, home_folder, team_prefect
from .service import LOOPBACK, Service, listen

Purpose = Literal["run", "schedule", "ui"]

# Background loops that only schedules need.
_SCHEDULING = (
    "CANCELLATION_CLEANUP",
    "CLEANUP_RECONCILER",
    "FOREMAN",
    "LATE_RUNS",
    "PAUSE_EXPIRATIONS",
    "REPOSSESSOR",
    "SCHEDULER",
    "TRIGGERS",
)


@contextmanager
def orchestrator(
    purpose: Purpose, *, port: int = 0, meanwhile: Iterable[str] = ()
) -> Iterator[Service | None]:
    """Gives the private server, if there is one. The modules in `meanwhile` are imported while it boots."""
    _use_own_settings()
    if address := team_prefect():
        os.environ["PREFECT_API_URL"] = address
        yield None
        return
    with listen(port) as listener:
        port = listener.getsockname()[1]
        os.environ["PREFECT_API_URL"] = f"http://{LOOPBACK}:{port}/api"
        os.environ["PREFECT_API_AUTH_STRING"] = f"survflow:{secrets.token_urlsafe(18)}"
        database = str(home_folder("prefect") / "prefect.db")
        server = Service(
            "Prefect",
            f"{__package__}.prefect_server",
            str(listener.fileno()),
            database,
            environment=_server_settings(purpose, port, database),
            listener=listener,
        )
    with server:
        healthy = threading.Event()
        booting = threading.Thread(target=_await_health, args=[port, healthy], daemon=True)
        booting.start()
        for module in meanwhile:
            if booting.is_alive():
                import_module(module)
        booting.join()
        if not healthy.is_set():
            raise server.failure()
        yield server


def _use_own_settings() -> None:
    """A user's own Prefect profile, or a proxy, must not send runs anywhere else."""
    kept = {"PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"} if team_prefect() else set()
    for name in list(os.environ):
        is_switch = any(word in name for word in ("ANALYTICS", "TELEMETRY", "PROMOTIONAL"))
        if name.startswith("PREFECT_") and name not in kept and not is_switch:
            del os.environ[name]
    unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), LOOPBACK]))
    os.environ.update(
        SURVFLOW_HOME=str(home()),
        NO_PROXY=unproxied,
        no_proxy=unproxied,
        PREFECT_HOME=str(home_folder("prefect")),
        PREFECT_SERVER_EPHEMERAL_ENABLED="false",
        PREFECT_LOGGING_EXTRA_LOGGERS="survflow",
        PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW="ignore",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",  # tracebacks go to the run's log instead
        PREFECT_LOGGING_INTERNAL_LEVEL="CRITICAL",
    )


def _server_settings(purpose: Purpose, port: int, database: str) -> dict[str, str]:
    scheduling = str(purpose == "schedule")
    return {
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        "PREFECT_SERVER_API_AUTH_STRING": os.environ["PREFECT_API_AUTH_STRING"],
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{LOOPBACK}:{port}",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{quote(database)}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",  # done under a lock instead
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": scheduling,
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
        "PREFECT_SERVER_UI_ENABLED": str(purpose == "ui"),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home() / "prefect" / "ui"),
        **{f"PREFECT_SERVER_SERVICES_{loop}_ENABLED": scheduling for loop in _SCHEDULING},
    }


def _await_health(port: int, healthy: threading.Event) -> None:
    """The request waits in the socket's queue until the server takes it, or dies."""
    connection = http.client.HTTPConnection(LOOPBACK, port)
    with suppress(OSError):
        connection.request("GET", "/api/health")
        if connection.getresponse().status == 200:
            healthy.set()
    connection.close()
