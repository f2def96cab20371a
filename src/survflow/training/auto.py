"""`auto`: several kinds of member, the cheap ones first, each guided by the additive fit."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import optuna

from ..models.card import Parameters
from .additive import AdditiveFit, AdditiveFitter, AdditiveOptions
from .candidate import Candidate, Monitor
from .networks import dense_folds, make_trainer, point_batch_size, sequence_folds
from .pieces import choose_pieces
from .problem import Problem

# name -> (low, high, log); whole numbers give whole numbers
NETWORK = {
    "width": (24, 128, True),
    "depth": (1, 3, False),
    "dropout": (0.0, 0.4, False),
    "learning_rate": (1.5e-3, 1e-2, True),
    "weight_decay": (0.03, 0.8, True),
    "focus": (0.1, 1.0, False),  # how strongly inputs are scaled by their relevance
    "jitter": (0.0, 0.6, False),
    "pieces": (1, 16, True),  # into which each relevant summary is cut
}
TREES = {
    "leaves": (4, 24, True),
    "stretches": (1, 3, False),
    "shrinkage": (5.0, 100.0, True),
    "greedy": (0, 1, False),
}
SPACES: dict[str, Mapping[str, tuple[float, float, bool]]] = {
    "additive": {"trust": (0.5, 1.6, True), "stiffness": (0.2, 8.0, True), "tail": (0.05, 1.0, True)},
    "mlp": NETWORK,
    "boosted": TREES | {"head_start": (0.4, 1.0, False)},
    "trees": TREES,
    "lstm": NETWORK | {"width": (16, 64, True), "depth": (1, 1, False)},
}
OPENINGS: tuple[tuple[str, tuple[float, ...]], ...] = (
    ("additive", (1.0, 2.0, 0.2)),
    ("mlp", (64, 2, 0.1, 5e-3, 0.3, 0.7, 0.1, 4)),
    ("boosted", (12, 2, 20.0, 0, 0.6)),
    ("mlp", (96, 1, 0.2, 5e-3, 0.1, 0.4, 0.35, 8)),
    ("mlp", (48, 3, 0.05, 4e-3, 0.3, 0.9, 0.0, 1)),
    ("boosted", (6, 2, 50.0, 1, 0.6)),
    ("trees", (8, 2, 20.0, 0)),
    ("mlp", (48, 3, 0.05, 4e-3, 0.3, 0.9, 0.0, 12)),
    ("additive", (1.0, 0.3, 0.1)),
    ("boosted", (8, 3, 20.0, 0, 0.9)),
    ("lstm", (32, 1, 0.2, 5e-3, 0.2, 0.5, 0.2, 4)),
)
ROTATION = (
    "mlp",
    "boosted",
    "additive",
    "mlp",
    "trees",
    "lstm",
)  # a blend needs all kinds, not just the best
GUIDE_CELLS_A_SECOND = 1.2e6  # of budget: thinning its points leaves time for the other members
EVENTS_A_PIECE = 100
INPUT_SIZE = 40  # the summed squares of a network's input gains


class AutoPlan:
    blends, trials = True, 7

    def __init__(self, problem: Problem, device: str) -> None:
        self.problem, self.device = problem, device
        self.fitter = AdditiveFitter(problem)
        self._guide: AdditiveFit | None = None
        has_visits = bool(np.isfinite(problem.inputs.histories.time).any())
        self.openings = [(member, values) for member, values in OPENINGS if has_visits or member != "lstm"]
        self.rotation = [member for member in ROTATION if has_visits or member != "lstm"]

    def guide(self, monitor: Monitor) -> AdditiveFit:
        """The first trial's fit. A worker that did not run that trial works it out again."""
        if self._guide is None:
            options = AdditiveOptions(*OPENINGS[0][1])
            cells = (monitor.deadline - time.monotonic()) * GUIDE_CELLS_A_SECOND
            most = max(cells / self.problem.inputs.summaries.shape[1], 8000)
            self._guide = self.fitter.fit(options, dense_folds(self.problem), monitor.apart(), most)
        return self._guide

    def opening(self, index: int) -> Mapping[str, Any]:
        if index >= len(self.openings):
            return {"member": self.rotation[(index - len(self.openings)) % len(self.rotation)]}
        member, values = self.openings[index]
        named = {f"{member}.{name}": value for name, value in zip(SPACES[member], values, strict=True)}
        return {"member": member, **named}

    def suggest(self, trial: optuna.Trial) -> Parameters:
        member = trial.suggest_categorical("member", list(SPACES))
        chosen: Parameters = {"member": member}
        for name, (low, high, log) in SPACES[member].items():
            if isinstance(low, int) and isinstance(high, int):
                chosen[name] = trial.suggest_int(f"{member}.{name}", low, high, log=log)
            else:
                chosen[name] = trial.suggest_float(f"{member}.{name}", low, high, log=log)
        return chosen

    def fit(self, parameters: Parameters, seed: int, monitor: Monitor) -> Candidate:
        options: dict[str, Any] = dict(parameters)
        member, problem, guide = options.pop("member"), self.problem, self.guide(monitor)
        folds = len(guide.relevance)
        if member == "additive":
            if tuple(options.values()) != OPENINGS[0][1]:
                return self.fitter.fit(AdditiveOptions(**options), folds, monitor)
            monitor.record(problem.scorer.score(guide.risks))
            return guide
        if member in ("boosted", "trees"):
            monitor.check_time(0 if "lightgbm" in sys.modules else 2)  # which is what loading it takes
            from .trees import TreeOptions, fit_trees

            trees = TreeOptions(**options, seed=seed)
            return fit_trees(problem, self.fitter.exposure, guide, trees, monitor)

        defaults: dict[str, Any] = {"encoder": member, "head": "logistic_hazard", "bins": 20, "patience": 5}
        if member == "mlp":
            size = point_batch_size(problem)
            # Few events are learnt, and then overlearnt, within a few dozen steps.
            defaults |= {"batch_size": size, "steps": int(np.clip(problem.events / 40, 10, 100))}
        else:
            defaults |= {"batch_size": 64, "embedding": 16, "steps": 50}
            folds = min(sequence_folds(problem), folds)
        # Noise makes a network spread its trust over many inputs. With few, it only flattens their effects.
        options["jitter"] *= min(problem.inputs.summaries.shape[1] / 30, 1)
        relevance = guide.relevance[:folds] + 1e-6
        gain = (relevance / relevance.max(axis=1, keepdims=True)) ** options.pop("focus")
        gain *= np.sqrt(min(gain.shape[1], INPUT_SIZE) / (gain**2).sum(axis=1, keepdims=True))
        each = min(options["pieces"], problem.events // EVENTS_A_PIECE)
        options["pieces"], chosen = choose_pieces(problem.inputs.summaries, relevance, each)
        gain = np.hstack([gain, gain[:, [piece.column for piece in options["pieces"]]] * chosen])
        trainer = make_trainer(
            problem, defaults | options, folds=folds, seed=seed, device=self.device, gain=gain
        )
        return trainer.fit(monitor)
