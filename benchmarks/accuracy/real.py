"""Real cohorts: survflow's Brier skill and AUC against the best peer, chosen afterwards for each cohort."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from ..tables import print_table, print_verdict
from .peers import NAMES
from .protocol import load
from .worker import run_ours, run_peers

STORED = Path(__file__).with_name("real_peers.csv")
MEAN_GAIN, RICH_GAIN, RICH = 0.004, 0.010, ("nafld", "physionet2012")
SMALL_COHORT, SMALL_NOISE, LARGE_NOISE = 1500, 0.015, 0.005


def stored_peers() -> pd.DataFrame:
    stored = pd.read_csv(STORED)
    return stored[stored.peer.isin(NAMES)]


def best_peer(name: str, data: Path, peers_python: str | None = None) -> pd.Series:
    """From the stored scores, or from a fresh run of all six."""
    if peers_python:
        peers = pd.DataFrame(run_peers(peers_python, data / name, NAMES)).rename(columns={"method": "peer"})
    else:
        peers = stored_peers().query("cohort == @name")
    if peers.empty:
        raise SystemExit(f"No peer scores are stored for {name}: pass --peers-python.")
    return peers.loc[peers.skill.idxmax()]


def compare(names: list[str], data: Path, budget: float, peers_python: str | None, jobs: int) -> None:
    def row(name: str) -> dict:
        peer, ours = best_peer(name, data, peers_python), run_ours(data / name, budget, one_thread=jobs > 1)
        print(f"{name}: skill {ours['skill']:.4f} ({ours['skill'] - peer.skill:+.4f})", file=sys.stderr)
        return {
            "cohort": name,
            "subjects": len(load(data / name).outcomes),
            "best peer": peer.peer,
            "skill": ours["skill"],
            "skill gain": ours["skill"] - peer.skill,
            "AUC": ours["auc"],
            "AUC gain": ours["auc"] - peer.auc,
            "longest fold (s)": round(ours["longest_seconds"]),
        }

    with ThreadPoolExecutor(jobs) as pool:
        table = pd.DataFrame(pool.map(row, names or stored_peers().cohort.unique()))
    print_table(table, ".4f")
    judge(table.set_index("cohort"))


def judge(table: pd.DataFrame) -> None:
    gain, auc_gain = table["skill gain"], table["AUC gain"].mean()
    over = f"over {len(table)} of {stored_peers().cohort.nunique()} cohorts"
    print_verdict(
        gain.mean() >= MEAN_GAIN, f"mean skill gain {gain.mean():+.4f} {over}, at least {MEAN_GAIN}"
    )
    for name in table.index.intersection(RICH):
        print_verdict(
            gain[name] >= RICH_GAIN, f"{name} skill gain {gain[name]:+.4f}, at least {RICH_GAIN:.3f}"
        )
    print_verdict(auc_gain >= 0, f"mean AUC gain {auc_gain:+.4f} {over}, at least 0")
    noise = table.subjects.map(lambda subjects: LARGE_NOISE if subjects > SMALL_COHORT else SMALL_NOISE)
    worse = table.index[gain < -noise]
    print_verdict(worse.empty, f"cohorts worse by more than their noise: {', '.join(worse) or 'none'}")
