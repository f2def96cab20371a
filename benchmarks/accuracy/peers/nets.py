"""Logistic-Hazard and DeepHit, from pycox."""

from __future__ import annotations

import copy
import itertools
from dataclasses import replace

import numpy as np
import torch
import torchtuples as tt
from pycox.models import DeepHit, DeepHitSingle, LogisticHazard

from .columns import scaled, screen
from .problem import Problem, bag

NETS = [
    {"width": 32, "depth": 1, "dropout": 0.3, "lr": 0.005, "decay": 0.3, "ramps": False},
    {"width": 64, "depth": 2, "dropout": 0.2, "lr": 0.008, "decay": 0.05, "ramps": False},
    {"width": 128, "depth": 1, "dropout": 0.4, "lr": 0.008, "decay": 0.05, "ramps": False},
    {"width": 64, "depth": 1, "dropout": 0.3, "lr": 0.004, "decay": 0.3, "ramps": True},
    {"width": 96, "depth": 2, "dropout": 0.3, "lr": 0.003, "decay": 0.3, "ramps": True},
]


class Net(torch.nn.Module):
    """An MLP beside a linear term. Each cause's outputs start at the marginal curve and move
    along a level and a few smooth shapes in time."""

    def __init__(self, inputs: int, start: np.ndarray, width: int, depth: int, dropout: float):
        super().__init__()
        layers = []
        for i in range(depth):
            layers += [
                torch.nn.Linear(width if i else inputs, width),
                torch.nn.SiLU(),
                torch.nn.Dropout(dropout),
            ]
        causes, times = start.shape
        self.body = torch.nn.Sequential(*layers)
        self.head = torch.nn.Linear(width + inputs, causes * 4, bias=False)
        torch.nn.init.zeros_(self.head.weight)
        self.start = torch.nn.Parameter(torch.tensor(start, dtype=torch.float32))
        shapes = (
            np.cos(np.pi * np.arange(4)[:, None] * np.linspace(0, 1, times)) * np.c_[[1, 0.5, 0.25, 0.15]]
        )
        self.shapes, self.damping = torch.tensor(shapes, dtype=torch.float32), min(1.0, 10 / inputs) ** 0.5

    def forward(self, x):
        weights = self.head(torch.cat([self.body(x), x * self.damping], 1)).view(len(x), -1, 4)
        return (self.start + weights @ self.shapes).squeeze(1)


class KeepBest(tt.cb.Callback):
    """Early stopping in memory (torchtuples' own writes checkpoints into the working folder)."""

    def __init__(self, loss, patience: int):
        self.loss, self.patience, self.best, self.waited, self.state = loss, patience, np.inf, 0, None

    def on_epoch_end(self):
        loss, self.waited = self.loss(), self.waited + 1
        if loss < self.best or self.state is None:
            self.best, self.waited, self.state = loss, 0, copy.deepcopy(self.model.net.state_dict())
        return self.waited >= self.patience

    def on_fit_end(self):
        self.model.net.load_state_dict(self.state)


def train_net(p: Problem, make, x, target, start, config, train, valid, seed):
    """Fit one pycox model, stopping early on its own loss."""
    torch.manual_seed(seed)
    train, valid = train[target[0][train] >= 0], valid[target[0][valid] >= 0]
    net = Net(x.shape[1], start, config["width"], config["depth"], config["dropout"])
    model = make(
        net, torch.optim.AdamW(net.parameters(), config["lr"], weight_decay=config["decay"], fused=True)
    )
    data = tt.tuplefy(x[valid], tuple(t[valid] for t in target))
    batches = list(model.make_dataloader(data, 256, False))

    def loss():
        net.eval()
        with torch.no_grad():
            total = sum(len(inputs) * float(model.loss(net(inputs), *labels)) for inputs, labels in batches)
        net.train()
        return total

    size = int(np.ceil(len(train) / max(6, len(train) // 256)))
    stop = KeepBest(loss, 3 if p.big else 6)
    model.fit(x[train], tuple(t[train] for t in target), size, 25 if p.big else 60, [stop], verbose=False)
    return model


def net_inputs(p: Problem) -> dict[bool, np.ndarray]:
    """The inputs without and with piecewise-linear ramps of the continuous core columns."""
    kept = screen(p, 200)
    x, continuous, core = scaled(replace(p, x=p.x[:, kept], core=p.core[kept]))
    ramps = []
    for column in x.T[continuous & core]:
        knots = np.unique(np.quantile(column[: p.n], [0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1]))
        ramps += [np.interp(column, ends, [0, 1]) for ends in itertools.pairwise(knots)]
    x = x * np.where(core, 1, 0.5 if p.big else 0.25)
    wide = np.column_stack([x, *(ramp - ramp[: p.n].mean() for ramp in ramps)])
    return {False: x.astype("float32"), True: wide.astype("float32")}


def marginal_hazard(index: np.ndarray, event: np.ndarray, size: int) -> np.ndarray:
    at_risk = np.cumsum(np.bincount(index[index >= 0], minlength=size)[::-1])[::-1]
    return (np.bincount(index[event], minlength=size) + 0.1) / (at_risk + 1)


def logistic_hazard(p: Problem) -> np.ndarray:
    """Cause-specific pycox LogisticHazard nets, stopped early and bagged."""
    inputs, grid = net_inputs(p), p.grid(16)

    def fit(config, train, valid, seed):
        x, hazards = inputs[config["ramps"]], []
        for cause in p.causes:
            index, event = p.coarse(grid, cause)
            base = marginal_hazard(index, event > 0, len(grid))
            target, start = (index, event.astype("float32")), np.log(base / (1 - base))[None]
            model = train_net(p, LogisticHazard, x, target, start, config, train, valid, seed)
            hazard = model.predict_hazard(x[np.r_[valid, p.test]]).astype(float)
            hazards.append(-np.log1p(-np.minimum(hazard, 1 - 1e-7)).cumsum(1))
        return p.incidence(grid, hazards)

    return bag(p, fit, NETS, trial_folds=2, keep=3, folds=8 if p.big else 10)


def deephit(p: Problem) -> np.ndarray:
    """pycox DeepHit (its competing-risk form where needed), stopped early and bagged."""
    inputs, grid = net_inputs(p), p.grid(16)
    index, event = p.coarse(grid)
    event = sum((i + 1) * (event == cause) for i, cause in enumerate(p.causes))
    hazard = np.array([marginal_hazard(index, event == i + 1, len(grid)) for i in range(len(p.causes))])
    survival = np.cumprod(np.maximum(1 - hazard.sum(0), 1e-3))
    start, single = np.log(hazard * np.r_[1, survival[:-1]] / survival[-1]), len(p.causes) == 1
    target = (index, event.astype("float32" if single else "int64"))

    def fit(config, train, valid, seed):
        x, kind = inputs[config["ramps"]], DeepHitSingle if single else DeepHit

        def make(net, optimiser):
            return kind(net, optimiser, alpha=config["alpha"], sigma=config["sigma"])

        model, new = train_net(p, make, x, target, start, config, train, valid, seed), x[np.r_[valid, p.test]]
        risk = 1 - model.predict_surv(new) if single else model.predict_cif(new)[0].T
        return risk[:, np.searchsorted(grid, p.horizons)].astype(float)

    ranking = [{"alpha": 0.5, "sigma": 0.5}, {"alpha": 0.8, "sigma": 0.25}, {"alpha": 0.95, "sigma": 0.5}]
    configs = [net | ranking[i % len(ranking)] for i, net in enumerate(NETS)]
    return bag(p, fit, configs, trial_folds=1 if p.big else 2, keep=2 if p.big else 3)
