"""`auto`: several kinds of member, the cheap ones first, each guided by the additive fit."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import optuna

from ..models.card import Parameters
from .additive import AdditiveFit, AdditiveFitter, AdditiveOptions
from .candidate import Candidate, Monitor
from .networks import dense_folds, make_trainer, point_batch_size, sequence_folds
from .problem import Problem

OPENINGS: tuple[Parameters, ...] = (
    {"member": "additive"},
    {
        "member": "mlp",
        "width": 64,
        "depth": 1,
        "dropout": 0.2,
        "learning_rate": 0.008,
        "weight_decay": 0.2,
        "focus": 0.5,
    },
    {"member": "trees", "head_start": 0.0, "leaves": 8},
)


class AutoPlan:
    blends = True

    def __init__(self, problem: Problem, device: str, threads: int) -> None:
        self.problem, self.device, self.threads = problem, device, threads
        self.trials, self.folds = len(OPENINGS), dense_folds(problem)

    @cached_property
    def fitter(self) -> AdditiveFitter:
        return AdditiveFitter(self.problem)

    @cached_property
    def guide(self) -> AdditiveFit:
        return self.fitter.fit(AdditiveOptions(), self.folds, Monitor())

    def opening(self, index: int) -> Mapping[str, Any]:
        return OPENINGS[index] if index < len(OPENINGS) else {}

    def suggest(self, trial: optuna.Trial) -> Parameters:
        member = trial.suggest_categorical("member", ["additive", "mlp", "trees"])
        chosen: Parameters = {"member": member}
        if member == "mlp":
            chosen["width"] = trial.suggest_categorical("width", [32, 64, 128])
            chosen["depth"] = trial.suggest_int("depth", 1, 2)
            chosen["dropout"] = trial.suggest_float("dropout", 0, 0.5)
            chosen["learning_rate"] = trial.suggest_float("learning_rate", 2e-3, 2e-2, log=True)
            chosen["weight_decay"] = trial.suggest_float("weight_decay", 0.01, 2, log=True)
            chosen["focus"] = trial.suggest_float("focus", 0, 1)
        if member == "trees":
            chosen["head_start"] = trial.suggest_float("head_start", 0, 0.9, step=0.3)
            chosen["leaves"] = trial.suggest_int("leaves", 3, 24, log=True)
        return chosen

    def fit(self, parameters: Parameters, seed: int, monitor: Monitor) -> Candidate:
        options: dict[str, Any] = dict(parameters)
        member, problem = options.pop("member"), self.problem
        if member == "additive":
            return self.fitter.fit(AdditiveOptions(**options), self.folds, monitor) if options else self.guide
        if member == "trees":
            from .trees import TreeOptions, fit_trees

            exposure = self.fitter.exposure
            return fit_trees(
                problem, exposure, self.guide, TreeOptions(**options), seed, self.threads, monitor
            )
        folds = self.folds if member == "mlp" else min(sequence_folds(problem), self.folds)
        relevance = self.guide.relevance[:folds] + 1e-6
        gain = (relevance / relevance.max(axis=1, keepdims=True)) ** options.pop("focus")
        gain *= np.sqrt(
            np.minimum(gain.shape[1], options.pop("mass", 12)) / (gain**2).sum(axis=1, keepdims=True)
        )
        defaults = {"encoder": member, "head": "logistic_hazard", "bins": 20, "patience": 4}
        defaults["batch_size"] = point_batch_size(problem) if member == "mlp" else 64
        trainer = make_trainer(
            problem, defaults | options, folds=folds, seed=seed, device=self.device, gain=gain
        )
        return trainer.fit(monitor)
