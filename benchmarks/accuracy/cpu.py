"""CPU time, side by side: does survflow reach the best peer's skill in half the time that the peer takes?"""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from ..tables import print_table, print_verdict
from .protocol import FOLDS
from .real import best_peer
from .worker import run_ours, run_peers

COHORTS = ("nafld", "physionet2012", "support2")
TARGET, SKILL_TOLERANCE = 0.5, 0.002
FIT_SHARE = 0.92  # of a fold's allowance; reading and predicting are timed too


def compare(names: list[str], data: Path, peers_python: str) -> None:
    """One thread each, from raw tables to risks, over all folds. Budgets are wall time: run it alone."""
    rows = []
    for name in names or COHORTS:
        (peer,) = run_peers(peers_python, data / name, [best_peer(name, data).peer])
        ours = run_ours(data / name, FIT_SHARE * TARGET * peer["cpu_seconds"] / FOLDS, one_thread=True)
        rows.append(
            {
                "cohort": name,
                "best peer": peer["method"],
                "its CPU (s)": round(peer["cpu_seconds"]),
                "survflow CPU (s)": round(ours["cpu_seconds"]),
                "ratio": ours["cpu_seconds"] / peer["cpu_seconds"],
                "skill gain": ours["skill"] - peer["skill"],
            }
        )
    print_table(pd.DataFrame(rows), ".4f")
    for row in rows:
        print_verdict(
            row["ratio"] <= TARGET and row["skill gain"] >= -SKILL_TOLERANCE,
            f"{row['cohort']}: skill gain {row['skill gain']:+.4f} in {row['ratio']:.2f} of the time; "
            f"at least {-SKILL_TOLERANCE} in at most {TARGET}",
        )
