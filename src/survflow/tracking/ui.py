"""MLflow's own pages, on loopback."""

import socket
import time

from ..services.home import home_folder
from ..services.service import LOOPBACK, Service, listen
from .store import connect, store_errors, store_uri


@store_errors()
def start_ui() -> tuple[Service, str]:
    """The server, once it takes connections, and its address."""
    connect()  # so that a new store is created under our lock
    with listen() as probe:
        port = probe.getsockname()[1]
    server = Service(
        "MLflow",
        "mlflow",
        *("server", "--host", LOOPBACK, "--port", str(port), "--workers", "1", "--no-serve-artifacts"),
        *("--default-artifact-root", home_folder("artifacts").as_uri()),
        # Not on the command line, where other users could read a password.
        environment={"MLFLOW_BACKEND_STORE_URI": store_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    )
    while server.alive:
        with socket.socket() as knock:
            if knock.connect_ex((LOOPBACK, port)) == 0:
                return server, f"http://{LOOPBACK}:{port}"
        time.sleep(0.2)
    server.stop()
    raise server.failure()
