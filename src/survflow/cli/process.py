"""How the command's process reports progress, and how it ends when it is told to."""

import logging
import os
import signal
import sys
import threading
import warnings

_STOPS = (signal.SIGINT, signal.SIGTERM)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up each time: a progress bar replaces it


def show_progress() -> None:
    logger = logging.getLogger("survflow")
    logger.setLevel(logging.INFO)
    if not any(isinstance(handler, _Progress) for handler in logger.handlers):
        logger.addHandler(_Progress())
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # it logs a traceback for what it then raises
    warnings.showwarning = lambda message, *_, **__: logger.warning("Warning: %s", message)


def stop_on_signals() -> None:
    """End at once on Ctrl-C. Every step survives a kill, so there is nothing to unwind.

    A thread does it, because Python runs a signal's handler only after the current library call returns.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in _STOPS:
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_await_stop, args=[reader], daemon=True).start()


def _await_stop(reader: int) -> None:
    while (number := os.read(reader, 1)[0]) not in _STOPS:
        pass
    try:
        show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""
        os.write(2, show_cursor + b"survflow: stopped\n")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the main thread is about to lose its services
        if services := sys.modules.get("survflow.services.service"):
            services.Service.stop_all()
    finally:
        os._exit(128 + number)
