"""What the search tries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

import optuna

from ..models.card import Parameters
from .candidate import Candidate, Monitor
from .networks import dense_folds, make_trainer, point_batch_size, sequence_folds
from .problem import Problem
from .settings import ModelSettings

CLASSICAL = ("cox", "aft")  # with `linear`, these are solved to convergence
EVENTS_PER_COLUMN = 10  # with so many, they need no penalty


class Plan(Protocol):
    trials: int  # how many to run when neither a budget nor a count is given
    blends: bool  # False: the best trial alone is the model

    def opening(self, index: int) -> Mapping[str, Any]:
        """The parameters that this trial takes without a search."""

    def suggest(self, trial: optuna.Trial) -> Parameters:
        """All of a trial's parameters, with `member` among them."""

    def fit(self, parameters: Parameters, seed: int, monitor: Monitor) -> Candidate: ...


class NamedPlan:
    """Tunes the encoders and heads that the user named. Each pair is tried once at its defaults first."""

    blends = False

    def __init__(self, problem: Problem, settings: ModelSettings, device: str) -> None:
        self.problem, self.device = problem, device
        self.fixed = settings.hyperparameters.model_dump(exclude_none=True)
        self.encoders = _listed(settings.encoder, "mlp" if problem.anchored else "lstm")
        self.heads = _listed(settings.head, "logistic_hazard")
        self.pairs = [(encoder, head) for encoder in self.encoders for head in self.heads]
        self.trials = len(self.pairs) + 4

    def opening(self, index: int) -> Mapping[str, Any]:
        if index >= len(self.pairs):
            return {}
        defaults = {"width": 64, "embedding": 32, "depth": 1, "dropout": 0.2, "learning_rate": 5e-3}
        defaults |= {"weight_decay": 0.1, "penalty": 30.0, "ranking_weight": 0.05}
        return defaults | dict(
            zip(("encoder", "head"), self.pairs[index], strict=True), distribution="weibull"
        )

    def suggest(self, trial: optuna.Trial) -> Parameters:
        chosen: dict[str, Any] = dict(self.fixed)

        def pick(name: str, *choices: int | str) -> None:
            if name not in chosen:
                chosen[name] = trial.suggest_categorical(name, choices) if choices[1:] else choices[0]

        def tune(name: str, low: float, high: float, *, log: bool = True) -> None:
            if name not in chosen:
                chosen[name] = trial.suggest_float(name, low, high, log=log)

        pick("encoder", *self.encoders)
        pick("head", *self.heads)
        if chosen["head"] == "aft":
            pick("distribution", "weibull", "log_normal", "log_logistic")
        if chosen["head"] == "deephit":
            tune("ranking_weight", 0.003, 0.5)
        if chosen["encoder"] == "linear":
            columns = self.problem.inputs.summaries.shape[1]
            if (
                chosen["head"] in CLASSICAL
                and min(self.problem.events_by_cause) >= EVENTS_PER_COLUMN * columns
            ):
                pick("penalty", 0)
            tune("penalty", 0.1, 1000)
        else:
            pick("width", 32, 64, 128)
            pick("depth", 1, 2)
            tune("dropout", 0, 0.5, log=False)
            tune("learning_rate", 1e-3, 2e-2)
            tune("weight_decay", 1e-3, 1)
            if chosen["encoder"] != "mlp":
                pick("embedding", 16, 32, 64)
        return chosen | {"member": f"{chosen['encoder']}+{chosen['head']}"}

    def fit(self, parameters: Parameters, seed: int, monitor: Monitor) -> Candidate:
        problem, folds = self.problem, dense_folds(self.problem)
        defaults: dict[str, Any] = {"batch_size": point_batch_size(problem)}
        if parameters["encoder"] == "linear" and parameters["head"] in CLASSICAL:
            defaults = {"batch_size": None, "epochs": 25}
        elif parameters["encoder"] == "linear":
            defaults |= {"learning_rate": 0.02, "weight_decay": 0.0}
        elif parameters["encoder"] != "mlp":
            defaults, folds = {"batch_size": 32 if problem.subjects < 5000 else 128}, sequence_folds(problem)
        trainer = make_trainer(problem, defaults | parameters, folds=folds, seed=seed, device=self.device)
        return trainer.fit(monitor)


def _listed(names: str | tuple[str, ...] | None, default: str) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or [default]))
