"""The peers' side, run by their own Python: JOB FOLDER THREADS REPEATS. It prints seconds, as JSON."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ..accuracy.protocol import Task
from ..accuracy.worker import ROOT
from .timing import clock, median_seconds

WIDTH, DROPOUT, BATCH = 64, 0.1, 256
LANDMARKS, HORIZONS = [0.0], [1.0, 3.0]


def run(python: str, job: str, folder: Path, repeats: int) -> dict[str, float]:
    command = [python, "-m", __name__, job, str(folder), str(torch.get_num_threads()), str(repeats)]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)


def pycox_epochs(folder: Path, repeats: int) -> dict[str, float]:
    import torchtuples as tt
    from pycox.models import CoxPH, DeepHitSingle, LogisticHazard

    x, time, event, edges = np.load(folder / "rows.npz").values()
    interval, observed = np.searchsorted(edges[1:-1], time), event.astype("float32")
    jobs = {
        "logistic_hazard": (LogisticHazard, len(edges) - 1, interval),
        "deephit": (DeepHitSingle, len(edges) - 1, interval),
        "cox": (CoxPH, 1, time.astype("float32")),
    }

    def seconds(kind, outputs, when):
        net = tt.practical.MLPVanilla(x.shape[1], [WIDTH] * 2, outputs, False, DROPOUT, torch.nn.SiLU)
        model = kind(net, tt.optim.Adam(1e-3))
        loader = model.make_dataloader((x, (when, observed)), BATCH, shuffle=True)
        return median_seconds(lambda: model.fit_dataloader(loader, epochs=1, verbose=False), repeats)

    def quickest(job):
        """On one thread or on all, whichever suits it."""
        found = []
        for threads in sorted({1, torch.get_num_threads()}):
            torch.set_num_threads(threads)
            found.append(seconds(*job))
        return min(found)

    return {head: quickest(job) for head, job in jobs.items()}


def forest_prediction(folder: Path, repeats: int) -> dict[str, float]:
    """The tuned forest's features and its prediction. Encoding and binning go untimed, in its favour."""
    from ..accuracy.peers import forest
    from ..accuracy.peers.features import features
    from ..accuracy.peers.problem import prepare

    predictions = []

    class TimedForest(forest.RandomSurvivalForest):
        def predict_survival_function(self, x, **options):
            start = clock()
            survival = super().predict_survival_function(x, **options)
            predictions.append(clock() - start)
            return survival

    forest.RandomSurvivalForest = TimedForest
    data, outcomes, new = (
        pd.read_parquet(folder / f"{name}.parquet") for name in ("data", "outcomes", "new")
    )
    now = pd.Series(0.0, pd.Index(new.subject_id.unique(), name="subject_id"), name="prediction_time")
    forest.rsf(prepare(Task(data, outcomes, LANDMARKS, HORIZONS), new, now.reset_index()))
    return {"rsf": predictions[-1] + median_seconds(lambda: features(new, now, []), repeats)}


if __name__ == "__main__":
    job, folder, threads, repeats = sys.argv[1:]
    torch.set_num_threads(int(threads))
    jobs = {"epochs": pycox_epochs, "prediction": forest_prediction}
    print(json.dumps(jobs[job](Path(folder), int(repeats))))
