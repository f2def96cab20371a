"""Score methods in a process of their own, which is how the peers get their own Python."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from .protocol import CAUSE, Method, Task, answer, cross_validate, load, score

OURS = "survflow"
ROOT = Path(__file__).resolve().parents[2]
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)


def run(python: str, folder: Path, names: Sequence[str], budget: float, one_thread: bool) -> Iterator[dict]:
    """Each method's scores and times on the cohort in `folder`, as it finishes."""
    command = [python, "-m", __name__, str(folder.resolve()), str(budget), *names]
    environment = os.environ | (ONE_THREAD if one_thread else {})
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
        yield from map(json.loads, process.stdout)
    if process.returncode:
        raise SystemExit(f"{', '.join(names)} failed on {folder.name}")


def run_peers(python: str, folder: Path, names: Sequence[str]) -> Iterator[dict]:
    """Peers in one call share their features, whose cost falls on the first."""
    return run(python, folder, names, 0, one_thread=True)


def run_ours(folder: Path, budget: float, one_thread: bool) -> dict:
    (result,) = run(sys.executable, folder, [OURS], budget, one_thread)
    return result


def survflow_method(budget: float) -> Method:
    """The product through its public API, with its defaults."""
    from survflow import fit, read_cohort

    def method(train: Task, history: pd.DataFrame, at: pd.DataFrame) -> pd.DataFrame:
        cohort = read_cohort(train.data, outcomes=train.outcomes)
        model = fit(cohort, landmarks=train.landmarks, horizons=train.horizons, budget=budget, seed=0)
        risks = model.predict(history, at=at, horizons=train.horizons)
        return risks[risks.cause == CAUSE]

    return method


def main(folder: Path, budget: float, names: Sequence[str]) -> None:
    """Print a line of JSON for each method. Imports and the reading of files are not timed."""
    if names == [OURS]:
        methods = {OURS: survflow_method(budget)}
    else:
        from .peers.methods import METHODS as methods

    results, sys.stdout = sys.stdout, sys.stderr
    scorer = truth_scorer(folder) if (folder / "truth.parquet").exists() else fold_scorer(folder)
    for name in names:
        spent = {"cpu_seconds": 0.0, "longest_seconds": 0.0}
        scores = scorer(timed(methods[name], spent))
        print(json.dumps({"method": name, **scores, **spent}), file=results, flush=True)


def timed(method: Method, spent: dict[str, float]) -> Method:
    def call(*arguments):
        cpu, wall = time.process_time(), time.perf_counter()
        risks = method(*arguments)
        spent["cpu_seconds"] += time.process_time() - cpu
        spent["longest_seconds"] = max(spent["longest_seconds"], time.perf_counter() - wall)
        return risks

    return call


def fold_scorer(folder: Path):
    task = load(folder)
    return lambda method: score(cross_validate(method, task))


def truth_scorer(folder: Path):
    """The mean squared distance from the true risk, over the test subjects, landmarks and horizons."""
    data, outcomes, history, queries, truth = (
        pd.read_parquet(folder / f"{name}.parquet")
        for name in ("data", "outcomes", "history", "queries", "truth")
    )
    train = Task(data, outcomes, sorted(set(truth.prediction_time)), sorted(set(truth.horizon)))

    def scorer(method: Method) -> dict[str, float]:
        rows = answer(method, train, history, queries).merge(truth)
        return {"distance": float(((rows.risk - rows.true_risk) ** 2).mean())}

    return scorer


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
