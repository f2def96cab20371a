"""Times the commands that have a target: `python -m benchmarks.commands [ROW ...]`."""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from urllib.parse import urlparse

import pandas as pd

from .bench import SURVFLOW, Bench
from .tables import print_table, print_verdict

TINY = (
    "simulation.subjects=300",
    "simulation.irrelevant_codes=10",
    "simulation.max_correlation=0",
    "model.trials=1",
    "evaluation.folds=0",
)


def ensure_model(bench: Bench) -> None:
    if not (bench.folder / ".survflow" / "runs" / "synthetic").exists():
        bench.run(SURVFLOW, "run")
    bench.run(SURVFLOW, "generate", "--subjects=100", "--seed=7", "--out=small")


def time_help(bench: Bench) -> None:
    seconds = bench.time("`survflow --help`", *[(SURVFLOW, "--help")] * 9)
    bench.verdicts.append((seconds <= 0.3, f"`--help` takes {seconds:.2f} s (target 0.3 s)"))


def time_run(bench: Bench) -> None:
    seconds = bench.time("`survflow run` in a new home", (SURVFLOW, "run"))
    bench.verdicts.append((seconds <= 45, f"`run` with no arguments takes {seconds:.0f} s (target 45 s)"))
    bench.time("`survflow run` again, unchanged", (SURVFLOW, "run"))


def time_predict(bench: Bench) -> None:
    ensure_model(bench)
    small = (
        SURVFLOW,
        "predict",
        "synthetic@champion",
        "--data=small/records.parquet",
        "--at=2",
        "--out=r.csv",
    )
    torch = bench.time("`import torch`", *[(sys.executable, "-c", "import torch")] * 5)
    ratio = bench.time("`survflow predict`, 100 subjects", *[small] * 5) / torch
    bench.verdicts.append(
        (ratio <= 2, f"`predict` on a small file takes {ratio:.1f} × `import torch` (target 2)")
    )


def time_http(bench: Bench) -> None:
    ensure_model(bench)
    bodies = [
        json.dumps(
            {"dataframe_records": json.loads(rows.to_json(orient="records")), "params": {"landmark": 2}}
        )
        for _, rows in pd.read_parquet(bench.folder / "small" / "records.parquet").groupby("subject_id")
    ]
    with bench.start(SURVFLOW, "serve", "synthetic", "--port=0", stdout=subprocess.PIPE, text=True) as server:
        address = urlparse(server.stdout.readline().strip())

        def ask_all(_: int = 0) -> list[float]:
            connection, times = http.client.HTTPConnection(address.netloc), []
            for body in bodies:
                start = time.perf_counter()
                connection.request("POST", address.path, body, {"content-type": "application/json"})
                assert json.load(connection.getresponse())["predictions"]
                times.append(time.perf_counter() - start)
            return times

        try:
            ask_all()
            alone = statistics.median(ask_all())
            with ThreadPoolExecutor(16) as clients:
                crowded = statistics.median(chain(*clients.map(ask_all, range(16))))
        finally:
            server.terminate()
    bench.rows.append({"work": "HTTP, one subject", "seconds": alone, "peak MB": ""})
    bench.rows.append({"work": "HTTP, one subject, 16 clients", "seconds": crowded, "peak MB": ""})
    bench.verdicts.append(
        (alone <= 0.025, f"one subject over HTTP takes {alone * 1000:.0f} ms (target 25 ms)")
    )


def time_overhead(bench: Bench) -> None:
    # A new seed each time, so that no step is skipped as unchanged.
    tiny = [
        (SURVFLOW, "run", "--name=tiny", f"--set=simulation.seed={seed}", *(f"--set={key}" for key in TINY))
        for seed in range(4)
    ]
    defaults = (sys.executable, "-P", str(Path(__file__).with_name("default_stack.py")))
    for first in (tiny[0], defaults):
        bench.run(*first)
    ratio = bench.time("a later run of a tiny cohort, one trial", *tiny[1:])
    ratio /= bench.time("a later trivial run on the libraries' defaults", *[defaults] * 3)
    bench.verdicts.append((ratio <= 0.5, f"fixed overhead is {ratio:.2f} of the defaults' (target 0.5)"))


ROWS = {
    "help": time_help,
    "run": time_run,
    "predict": time_predict,
    "http": time_http,
    "overhead": time_overhead,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    chosen = parser.parse_args().rows or list(ROWS)
    if not set(chosen) <= set(ROWS):
        parser.error(f"the rows are {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for row in filter(chosen.__contains__, ROWS):
            ROWS[row](bench)
    print_table(pd.DataFrame(bench.rows), ".3g")
    for verdict in bench.verdicts:
        print_verdict(*verdict)


if __name__ == "__main__":
    main()
