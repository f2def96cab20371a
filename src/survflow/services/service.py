"""A child process that never outlives this one."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Self

from ..errors import SurvflowError
from .home import home_folder

LOOPBACK = "127.0.0.1"


class Service:
    """`python -m module`, in a session of its own so that a terminal's Ctrl-C does not reach it first."""

    _running: ClassVar[list["Service"]] = []

    def __init__(
        self,
        name: str,
        module: str,
        *arguments: str,
        environment: Mapping[str, str] = {},
        listener: socket.socket | None = None,
        grace: float = 0,
        logged: bool = True,
    ) -> None:
        """`grace` is the seconds that it gets to tidy up; one that is not `logged` prints where we do."""
        self.name = name
        self.log: Path = home_folder("logs") / f"{name.lower()}.log"
        self._grace = grace
        with self.log.open("ab") if logged else os.fdopen(os.dup(2), "wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.lifeline", module, *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, **environment},
                pass_fds=[listener.fileno()] if listener else [],
                start_new_session=True,
            )
        self._running.append(self)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def failure(self) -> SurvflowError:
        return SurvflowError(f"The {self.name} service stopped; its log is in {self.log.parent}.")

    def stop(self) -> None:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            if self._grace:
                os.killpg(self._process.pid, signal.SIGTERM)
                self._process.wait(self._grace)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        with suppress(ValueError):
            self._running.remove(self)

    @classmethod
    def stop_all(cls) -> None:
        for service in cls._running[::-1]:
            service.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def listen(port: int = 0, host: str = LOOPBACK) -> socket.socket:
    """A listening socket; port 0 is any free one. Clients queue on it while the server starts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=512)
    except (OSError, OverflowError):
        raise SurvflowError(f"Port {port} on {host} is taken or not allowed; choose another.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
    return listener
