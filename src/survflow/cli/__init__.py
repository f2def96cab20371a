"""The `survflow` command. Results go to standard output, and progress and refusals to standard error."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from ..errors import SurvflowError
from .parser import build_parser
from .process import show_progress, stop_on_signals


def main() -> NoReturn:
    gc.set_threshold(200_000)  # spares the collector's many passes during imports
    stop_on_signals()
    status = execute(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # everything is written; unloading the libraries would take seconds


def execute(words: Sequence[str]) -> int:
    """Run one command, and give its exit status."""
    arguments = build_parser().parse_args(words)
    show_progress()
    try:
        getattr(import_module(f".{arguments.module}", __name__), arguments.command)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `survflow evaluate ... | head`
        return 1
    except Exception as error:
        print(f"survflow: {_describe(error)}", file=sys.stderr)
        return 1
    return 0


def _describe(error: Exception) -> str:
    import traceback

    from ..services.failures import is_debugging, safe_to_store

    if is_debugging() and not isinstance(error, SurvflowError):
        traceback.print_exception(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(safe_to_store(error))
