"""Runs a module as a service that ends, with all its children, when the process that started it does.

The starter holds the other end of standard input, and the system closes that however the starter dies.
"""

import gc
import os
import runpy
import signal
import sys
import threading


def _end_with_starter(pipe: int) -> None:
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_starter, args=[sys.stdin.fileno()], daemon=True).start()
    gc.set_threshold(200_000)  # spares the collector's many passes during imports
    sys.argv.pop(0)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
