"""Prediction's use of the cores: each takes whole chunks of points, and works on them alone.

The libraries' own threads would split every small product instead, and stall when other work holds a core.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from ..arrays import Floats, Ints

LEAST_ROWS, MOST_ROWS = 256, 2048  # in a chunk
MOST_THREADS = 8  # more would wait for the interpreter


def in_chunks(work: Callable[[Ints], Floats], rows: Ints) -> Floats:
    """The work's results for all the rows, end to end."""
    threads = max(min(_cores(), MOST_THREADS, len(rows) // LEAST_ROWS), 1)
    chunks = np.array_split(rows, threads * -(-len(rows) // (threads * MOST_ROWS)))
    if threads == 1:
        return np.concatenate([work(chunk) for chunk in chunks])
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(work, chunks)))


def _cores() -> int:
    cores: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() else cores
