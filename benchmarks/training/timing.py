"""One way to time both sides."""

import statistics
import time
from collections.abc import Callable

import torch


def clock() -> float:
    """CPU time on one thread, which other jobs hardly disturb; otherwise wall time."""
    return time.process_time() if torch.get_num_threads() == 1 else time.perf_counter()


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """After one run to warm up."""
    work()
    seconds = []
    for _ in range(repeats):
        start = clock()
        work()
        seconds.append(clock() - start)
    return statistics.median(seconds)


def row(work: str, peer: str, theirs: float, ours: float, target: float) -> dict:
    ratio = theirs / ours
    times = {"peer (ms)": 1000 * theirs, "survflow (ms)": 1000 * ours}
    return {"work": work, "peer": peer, **times, "times faster": ratio, "target": target}
