"""Epochs against pycox: the same rows, batch size, intervals and two hidden layers, without validation.

One network is set against one. Five folds, which is what a fit trains, are set against five of pycox's.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from survflow import read_cohort
from survflow.models.network import torch_threads
from survflow.training.candidate import Monitor
from survflow.training.networks import make_trainer
from survflow.training.problem import FOLDS, prepare

from . import peers
from .static import static_table
from .timing import median_seconds, row

SUBJECTS, TARGET = 20_000, 2
NAMES = {"logistic_hazard": "Logistic-Hazard", "deephit": "DeepHit", "cox": "DeepSurv"}
PARAMETERS = {"encoder": "mlp", "width": peers.WIDTH, "depth": 2, "dropout": peers.DROPOUT}
PARAMETERS |= {"batch_size": peers.BATCH, "ranking_weight": 0.2}


def measure(python: str, folder: Path, repeats: int) -> Iterator[dict]:
    problem = prepare(read_cohort(*static_table(SUBJECTS, 0)), (0.0,), (1.0, 3.0), seed=0)
    first = make_trainer(problem, PARAMETERS | {"head": "logistic_hazard"}, folds=1, seed=0)
    x, ahead = problem.inputs.summaries[first.points], problem.follow_up.take(first.points)
    np.savez(folder / "rows.npz", x, ahead.time, ahead.event, first.network.spec.edges)
    theirs = peers.run(python, "epochs", folder, repeats)
    for folds, which in {1: "one network", FOLDS: "five folds"}.items():
        for head, name in NAMES.items():
            trainer = make_trainer(problem, PARAMETERS | {"head": head}, folds=folds, seed=0)
            with torch_threads(1):  # as a fit of this size does
                ours = median_seconds(
                    lambda trainer=trainer: trainer.train(trainer.batches(), Monitor()), repeats
                )
            yield row(f"{name} epoch, {which}", "pycox", folds * theirs[head], ours, TARGET)
