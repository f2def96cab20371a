"""Harrell's C beside scikit-survival, lifelines and R, and how every metric grows with the cohort.

    python -m benchmarks.metrics --peers-python PYTHON

PYTHON has benchmarks/requirements.txt installed, and `Rscript` has the `survival` package. Times are CPU
seconds of the call alone. R gets its quickest call, without a standard error.
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sksurv.metrics import concordance_index_censored

from survflow import metrics

from .tables import print_table, print_verdict

SIZES = (100_000, 1_000_000)
TIMES = np.arange(1, 11) / 10
LIFELINES = """
import sys, time, numpy
from lifelines.utils import concordance_index
exits, event, risk = numpy.fromfile(sys.argv[1]).reshape(3, -1)
start = time.process_time()
print(concordance_index(exits, -risk, event), time.process_time() - start)
"""
R = """
file <- commandArgs(TRUE)[1]
data <- matrix(readBin(file, "double", file.size(file) / 8), ncol = 3)
y <- survival::Surv(data[, 1], data[, 2])
run <- function() survival::concordancefit(y, data[, 3], reverse = TRUE, std.err = FALSE, timefix = FALSE)
seconds <- min(replicate(3, sum(system.time(run())[1:2])))
cat(sprintf("%.15f %f", run()$concordance, seconds))
"""


def draw(subjects: int) -> np.ndarray:
    """Times, events and risks, with a third censored and no ties."""
    rng = np.random.default_rng(0)
    risk = rng.normal(size=subjects)
    event_time, censoring = rng.exponential(np.exp(-risk)), rng.exponential(2, subjects)
    return np.array([np.minimum(event_time, censoring), event_time < censoring, risk])


def timed(call: Callable[[], object], repeats: int = 3) -> tuple[object, float]:
    """The result, and the best time."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def in_another_process(command: list[str], data: np.ndarray) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        data.tofile(path := Path(folder, "data"))
        value, seconds = subprocess.check_output([*command, path], text=True).split()
    return float(value), float(seconds)


def race(peers_python: str) -> None:
    small, large = draw(50_000), draw(1_000_000)
    peers = [
        (
            "scikit-survival",
            small,
            500,
            timed(lambda: concordance_index_censored(small[1] > 0, *small[::2])[0], 1),
        ),
        ("lifelines", large, 40, in_another_process([peers_python, "-c", LIFELINES], large)),
        ("R survival", large, 8, in_another_process(["Rscript", "-e", R], large)),
    ]
    rows = []
    for name, data, target, (theirs, their_seconds) in peers:
        ours, seconds = timed(lambda data=data: metrics.concordance(*data))
        np.testing.assert_allclose(ours, theirs, atol=1e-7)  # scikit-survival ties risks within 1e-8
        rows.append((name, data.shape[1], their_seconds, seconds, their_seconds / seconds, target))
    print_table(
        pd.DataFrame(rows, columns=["peer", "subjects", "peer, s", "survflow, s", "ratio", "target"]), ".4g"
    )
    for name, *_, ratio, target in rows:
        print_verdict(ratio >= target, f"Harrell's C is {target} times as fast as {name}'s")


def calls(subjects: int) -> dict[str, Callable[[], object]]:
    exits, event, score = draw(subjects)
    curves = -np.expm1(-np.outer(np.exp(score.clip(-2, 2)), TIMES))
    cell, risk = metrics.Cell(metrics.FollowUp(exits, event), 1.0), curves[:, -1].copy()
    on_risks = ("harrell_c", "uno_c", "auc", "brier", "skill", "observed_expected", "calibration_slope")
    on_curves = ("antolini_c", "integrated_brier", "log_likelihood", "d_calibration")
    return {
        "censoring weights": lambda: metrics.Cell(metrics.FollowUp(exits, event), 1.0),
        **{name: lambda name=name: getattr(metrics, name)(cell, risk) for name in on_risks},
        "net_benefit": lambda: metrics.net_benefit(cell, risk, 0.3),
        **{name: lambda name=name: getattr(metrics, name)(cell, TIMES, curves) for name in on_curves},
    }


def peak_megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth() -> None:
    """Ten times the subjects would take 100 times as long in n², and 12 in n log n if caches had no end."""
    small, large = (
        pd.DataFrame({name: (timed(call, 2)[1], peak_megabytes(call)) for name, call in calls(n).items()}).T
        for n in SIZES
    )
    table = pd.concat([large, large / small], axis="columns").reset_index()
    table.columns = ["with its interval", "s at a million", "MB at a million", "time × 10 n", "memory × 10 n"]
    print_table(table, ".3g")
    print_verdict(table["time × 10 n"].max() < 30, "ten times the subjects take under 30 times as long")
    print_verdict(table["memory × 10 n"].max() < 11, "ten times the subjects take under 11 times the memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--peers-python", required=True, metavar="PYTHON", help="an interpreter that has lifelines"
    )
    race(parser.parse_args().peers_python)
    print()
    growth()
