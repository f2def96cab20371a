"""Prefect's server, on a socket that the starter opened. Run by `orchestrator`, as a service."""

import asyncio
import socket
import sys
from pathlib import Path

import uvicorn
from prefect.server.api.server import create_app
from prefect.server.database import provide_database_interface

from .locks import opening_database


async def serve(listener: socket.socket, database: Path) -> None:
    app = create_app(final=True)
    with opening_database(database):
        await provide_database_interface().create_db()
    # Longer than the client's keep-alive, so that it never reuses a connection that we are closing.
    await uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=60)).serve([listener])


if __name__ == "__main__":
    asyncio.run(serve(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2])))
