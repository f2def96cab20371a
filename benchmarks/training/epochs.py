"""Epochs against pycox: the same rows, batch size, intervals and two hidden layers, without validation."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from survflow import read_cohort
from survflow.training.candidate import Monitor
from survflow.training.loop import Trainer
from survflow.training.networks import make_trainer
from survflow.training.problem import prepare

from . import peers
from .static import static_table
from .timing import median_seconds, row

SUBJECTS, TARGET = 20_000, 2
NAMES = {"logistic_hazard": "Logistic-Hazard", "deephit": "DeepHit", "cox": "DeepSurv"}


def our_trainers() -> dict[str, Trainer]:
    problem = prepare(read_cohort(*static_table(SUBJECTS, 0)), (0.0,), (1.0, 3.0), seed=0)
    parameters = {"encoder": "mlp", "width": peers.WIDTH, "depth": 2, "dropout": peers.DROPOUT}
    parameters |= {"batch_size": peers.BATCH, "ranking_weight": 0.2}
    return {head: make_trainer(problem, parameters | {"head": head}, folds=1, seed=0) for head in NAMES}


def measure(python: str, folder: Path, repeats: int) -> Iterator[dict]:
    trainers = our_trainers()
    first = trainers["logistic_hazard"]
    x, ahead = first.problem.inputs.summaries[first.points], first.problem.follow_up.take(first.points)
    np.savez(folder / "rows.npz", x, ahead.time, ahead.event, first.network.spec.edges)
    theirs = peers.run(python, "epochs", folder, repeats)
    for head, trainer in trainers.items():
        ours = median_seconds(lambda trainer=trainer: trainer.train(trainer.batches(), Monitor()), repeats)
        yield row(f"{NAMES[head]} epoch", "pycox", theirs[head], ours, TARGET)
