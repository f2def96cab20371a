"""Simulated cohorts: is survflow's squared distance from the true risk at most half the best peer's?"""

from __future__ import annotations

import tempfile
from pathlib import Path

import pandas as pd

from survflow.synthetic.simulate import simulate

from ..tables import print_table, print_verdict
from .peers import NAMES
from .protocol import CAUSE, Task, ask
from .worker import run_ours, run_peers

COHORTS = {
    "chronic": {"scenario": "chronic"},
    "acute": {"scenario": "acute", "noise_std": 0.5},
    "order": {"scenario": "order"},
    "diffuse": {"scenario": "diffuse"},
}
TRAIN = {"subjects": 10_000, "seed": 1, "truth_subjects": 0}
TEST = {"subjects": 3000, "seed": 2, "truth_paths": 1024}
STORED = Path(__file__).with_name("simulated_peers.csv")
TARGET = 0.5


def write_cohort(name: str, folder: Path) -> str:
    """Write the worker's tables; return a stamp that changes when the simulator does."""
    train, test = (simulate(**COHORTS[name], **part) for part in (TRAIN, TEST))
    history, queries = ask(Task(test.records, test.outcomes, *test.settings.questions), test.outcomes)
    truth = test.truth[test.truth.cause == CAUSE].rename(
        columns={"landmark": "prediction_time", "risk": "true_risk"}
    )
    tables = {
        "data": train.records,
        "outcomes": train.outcomes,
        "history": history,
        "queries": queries,
        "truth": truth,
    }
    for table, frame in tables.items():
        frame.to_parquet(folder / f"{table}.parquet")
    return f"{len(train.records)}/{len(history)}/{truth.true_risk.mean():.4f}"


def store_peers(name: str, stamp: str, folder: Path, python: str) -> None:
    """Run the peers, keeping each one's figures as soon as it has them."""
    for result in run_peers(python, folder, NAMES):
        stored = pd.read_csv(STORED)
        stored = stored[(stored.cohort != name) | (stored.peer != result["method"])]
        row = [name, result["method"], round(result["distance"], 6), round(result["cpu_seconds"], 1), stamp]
        pd.DataFrame([*stored.to_numpy().tolist(), row], columns=stored.columns).to_csv(STORED, index=False)


def compare(
    names: list[str], budget: float, peers_python: str | None, peers_only: bool, one_thread: bool
) -> None:
    rows = []
    for name in names or COHORTS:
        with tempfile.TemporaryDirectory() as folder:
            stamp = write_cohort(name, Path(folder))
            if peers_python:
                store_peers(name, stamp, Path(folder), peers_python)
            stored = pd.read_csv(STORED)
            peers = stored[(stored.cohort == name) & (stored.stamp == stamp)].set_index("peer").distance
            if set(peers.index) != set(NAMES):
                raise SystemExit(
                    f"The peers' stored figures are not for this {name} cohort: pass --peers-python."
                )
            row = {"cohort": name, **(1000 * peers[list(NAMES)])}
            if not peers_only:
                distance = run_ours(Path(folder), budget, one_thread)["distance"]
                row |= {"survflow": 1000 * distance, "ratio": distance / peers.min()}
            rows.append(row)

    table = pd.DataFrame(rows)
    print("Mean squared distance from the true risk, in units of 0.001\n")
    print_table(table, ".2f")
    if not peers_only:
        for row in table.itertuples():
            print_verdict(
                row.ratio <= TARGET, f"{row.cohort}: {row.ratio:.2f} of the best peer's, at most {TARGET}"
            )
