"""From hyperparameters to a trained network."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np
import torch

from ..arrays import Floats
from ..errors import SurvflowError
from ..models.heads import HEADS
from ..models.specs import NetworkSpec
from .loop import Schedule, Trainer
from .problem import Problem


def choose_device(device: str) -> str:
    if device == "cuda" and not torch.cuda.is_available():
        raise SurvflowError("`device: cuda` was asked for, but PyTorch finds no CUDA device; use `auto`.")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def make_trainer(
    problem: Problem,
    parameters: dict[str, Any],
    *,
    folds: int,
    seed: int,
    device: str = "cpu",
    gain: Floats | None = None,
) -> Trainer:
    """`parameters` holds `encoder`, `head` and any hyperparameters; `gain` (folds, inputs) scales inputs."""
    held_out, allowed = np.arange(folds), problem.allowed[:folds]
    if parameters["encoder"] == "linear":
        # The folds only score it. The answer is one more copy, fitted to everyone.
        held_out = np.r_[held_out, -1]
        allowed = np.vstack([allowed, problem.allowed.mean(axis=0) > 0.5])
    bins = parameters.get("bins", 120 if HEADS[parameters["head"]].fine_grid else 24)
    spec = NetworkSpec(
        copies=len(held_out),
        codes=len(problem.design.vocabulary),
        columns=problem.inputs.summaries.shape[1],
        causes=len(problem.causes),
        edges=tuple(problem.edges(bins).tolist()),
        **{name: value for name, value in parameters.items() if name in NetworkSpec.model_fields},
    )
    allowed = np.hstack([allowed, allowed[:, [piece.column for piece in spec.pieces]]])
    schedule = Schedule(**{f.name: parameters[f.name] for f in fields(Schedule) if f.name in parameters})
    torch.manual_seed(seed)
    return Trainer(problem, spec, schedule, held_out, allowed * (1.0 if gain is None else gain), device, seed)


def point_batch_size(problem: Problem) -> int:
    return int(np.clip(len(problem.inputs) // 16, 32, 512))


def sequence_folds(problem: Problem) -> int:
    """A sequence encoder's copies share no work, so a large cohort trains only one."""
    return problem.folds(len(problem.inputs.histories.time), affordable=25_000)


def dense_folds(problem: Problem) -> int:
    return problem.folds(len(problem.inputs), affordable=600_000)
