"""Using the cores: each takes whole chunks of points, or whole folds, and works on them alone.

The libraries' own threads would split every small product instead, and stall when other work holds a core.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np

from ..arrays import Floats, Ints

LEAST_ROWS, MOST_ROWS = 256, 2048  # in a chunk
MOST_THREADS = 8  # more would wait for the interpreter

Part = TypeVar("Part")
Result = TypeVar("Result")


def cores() -> int:
    allowed: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(int(limit) if limit.isdigit() else allowed, MOST_THREADS), 1)


def in_parallel(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    if (threads := min(cores(), len(parts))) < 2:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))


def in_chunks(work: Callable[[Ints], Floats], rows: Ints) -> Floats:
    """The work's results for all the rows, end to end."""
    threads = max(min(cores(), len(rows) // LEAST_ROWS), 1)
    chunks = np.array_split(rows, threads * -(-len(rows) // (threads * MOST_ROWS)))
    return np.concatenate(in_parallel(work, chunks))
