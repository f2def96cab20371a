"""Time training and prediction beside their peers. Run it from the repository's root."""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from ..tables import print_table, print_verdict
from . import epochs, lstm, prediction

PARTS = ("lstm", "epochs", "prediction")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--peers-python", type=os.path.abspath, help="has benchmarks/requirements.txt")
    parser.add_argument("--threads", type=int, default=2, help="with 1, times are CPU time and not wall time")
    parser.add_argument("--repeats", type=int, default=5, help="each figure is the median of so many runs")
    arguments = parser.parse_args()
    if not arguments.peers_python and set(arguments.only) != {"lstm"}:
        parser.error("all parts but lstm need --peers-python")

    torch.set_num_threads(arguments.threads)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(arguments.threads):
        parts = {
            "lstm": lstm.measure(arguments.repeats),
            "epochs": epochs.measure(arguments.peers_python, Path(folder), arguments.repeats),
            "prediction": prediction.measure(arguments.peers_python, Path(folder), arguments.repeats),
        }
        rows = [row for name in arguments.only for row in parts[name]]
    print_table(pd.DataFrame(rows), ".1f")
    for row in rows:
        claim = f"{row['work']}: {row['times faster']:.2f} × {row['peer']}, at least {row['target']}"
        print_verdict(row["times faster"] >= row["target"], claim)


if __name__ == "__main__":
    main()
