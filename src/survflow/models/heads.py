"""Heads: an encoder's vector -> the future's cause-specific hazards, and the loss that trains them."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .. import losses
from ..losses.cox import risk_sets
from ..losses.intervals import interval_hazard, sum_of_later
from ..losses.likelihood import tame_exp
from .layers import Dense
from .specs import NetworkSpec


class Targets(NamedTuple):
    """What followed each point, with time counted from it."""

    time: Tensor
    event: Tensor
    entry: Tensor | None
    mask: Tensor  # (copies, points) 1 where that copy trains on the point


class Head(nn.Module):
    """Starts at the covariate-free answer, so that training only has to learn how subjects differ."""

    fine_grid = False  # the grid only tabulates the answer, and the loss ignores it
    pairwise = False  # the loss compares the points of a batch with each other
    edges: Tensor

    def __init__(self, spec: NetworkSpec, width: int) -> None:
        super().__init__()
        self.spec = spec
        self.register_buffer("edges", torch.tensor(spec.edges, dtype=torch.float64), persistent=False)

    def start(self, targets: Targets, encoded: tuple[Tensor, ...]) -> None:
        """Set the biases from the base rates."""

    def encode(self, targets: Targets) -> tuple[Tensor, ...]:
        """Whatever else the loss needs of each point, worked out once."""
        return ()

    def loss(self, output: Tensor, targets: Targets, encoded: tuple[Tensor, ...]) -> Tensor:
        """Summed over the copies and their points."""
        raise NotImplementedError

    def hazard(self, output: Tensor) -> Tensor:
        """(copies, points, causes, intervals): each cause's cumulative hazard over each interval."""
        raise NotImplementedError


class LogisticHazard(Head):
    """Each interval has its own base rate; a subject moves them together along a few smooth shapes."""

    shapes: Tensor

    def __init__(self, spec: NetworkSpec, width: int) -> None:
        super().__init__(spec, width)
        intervals = len(spec.edges) - 1
        waves = torch.cos(math.pi * torch.arange(4)[:, None] * torch.linspace(0, 1, intervals))
        self.register_buffer("shapes", (waves * torch.tensor([1, 0.5, 0.25, 0.15])[:, None])[:intervals])
        self.project = Dense(spec.copies, width, spec.causes * len(self.shapes), gain=0)
        self.bias = nn.Parameter(torch.zeros(spec.copies, 1, spec.causes, intervals))

    def forward(self, hidden: Tensor) -> Tensor:
        amounts: Tensor = self.project(hidden).unflatten(-1, (self.spec.causes, -1))
        return self.bias + amounts @ self.shapes

    def start(self, targets: Targets, encoded: tuple[Tensor, ...]) -> None:
        exposure, trials, observed = encoded
        events = torch.einsum("mp,pkj->mkj", targets.mask, observed)
        self.bias.data = self.base(events + 0.05, targets.mask @ exposure, targets.mask @ trials)[:, None]

    def base(self, events: Tensor, exposure: Tensor, trials: Tensor) -> Tensor:
        return (events / (trials - events.sum(1)).clamp(min=0.5)[:, None]).log()

    def encode(self, targets: Targets) -> tuple[Tensor, ...]:
        time, event, entry, mask = targets
        laid = losses.interval_targets(time, event, self.edges, entry=entry, causes=self.spec.causes)
        return tuple(part.to(mask.dtype) for part in losses.correct_coarseness(laid))

    def loss(self, output: Tensor, targets: Targets, encoded: tuple[Tensor, ...]) -> Tensor:
        return (losses.logistic_hazard_loss(output, losses.IntervalTargets(*encoded)) * targets.mask).sum()

    def hazard(self, output: Tensor) -> Tensor:
        total = interval_hazard(output)
        return total if self.spec.causes == 1 else total * output.softmax(-2)


class PiecewiseExponential(LogisticHazard):
    def base(self, events: Tensor, exposure: Tensor, trials: Tensor) -> Tensor:
        return (events / exposure.clamp(min=0.5)[:, None]).log()

    def loss(self, output: Tensor, targets: Targets, encoded: tuple[Tensor, ...]) -> Tensor:
        each = losses.piecewise_exponential_loss(output, losses.IntervalTargets(*encoded))
        return (each * targets.mask).sum()

    def hazard(self, output: Tensor) -> Tensor:
        return tame_exp(output)


class DeepHit(LogisticHazard):
    """Logits of a softmax over causes and intervals.

    They start from those of proportional odds, a common truth that a softmax cannot reach by linear steps.
    """

    pairwise = True

    def forward(self, hidden: Tensor) -> Tensor:
        amounts: Tensor = self.project(hidden).unflatten(-1, (self.spec.causes, -1))
        later = sum_of_later(interval_hazard(self.bias + amounts[..., :1]))
        return self.bias + amounts @ self.shapes + later

    def loss(self, output: Tensor, targets: Targets, encoded: tuple[Tensor, ...]) -> Tensor:
        likelihood = super().loss(losses.deephit_hazard_logits(output), targets, encoded)
        if not (share := self.spec.ranking_weight):
            return likelihood
        ranking = losses.deephit_ranking_loss(output, losses.IntervalTargets(*encoded), mask=targets.mask)
        return (1 - share) * likelihood + share * ranking.sum()

    def hazard(self, output: Tensor) -> Tensor:
        return super().hazard(losses.deephit_hazard_logits(output))


class Drsa(LogisticHazard):
    """A gated recurrence steps through the future intervals and adds to each one's log odds."""

    STATE = 12

    def __init__(self, spec: NetworkSpec, width: int) -> None:
        super().__init__(spec, width)
        self.drive = Dense(spec.copies, width, 2 * self.STATE)
        self.recur = Dense(spec.copies, self.STATE, 2 * self.STATE, gain=0.5)
        self.clock = nn.Parameter(torch.zeros(spec.copies, len(spec.edges) - 1, 2 * self.STATE))
        self.read = Dense(spec.copies, self.STATE, spec.causes, gain=0)

    def forward(self, hidden: Tensor) -> Tensor:
        drive = self.drive(hidden)
        state, states = torch.zeros_like(drive[..., : self.STATE]), []
        for tick in self.clock.split(1, dim=1):  # type: ignore[no-untyped-call]
            gate, candidate = (drive + tick + self.recur(state)).chunk(2, -1)
            state = torch.lerp(state, candidate.tanh(), gate.sigmoid())
            states.append(state)
        steps: Tensor = self.read(torch.stack(states, 2).flatten(1, 2)).unflatten(1, (-1, len(states)))
        return super().forward(hidden) + steps.transpose(-1, -2)


class Cox(Head):
    fine_grid = pairwise = True
    baseline: Tensor  # log

    def __init__(self, spec: NetworkSpec, width: int) -> None:
        super().__init__(spec, width)
        self.project = Dense(spec.copies, width, spec.causes, gain=0)
        self.register_buffer("baseline", torch.zeros(spec.copies, 1, spec.causes, len(spec.edges) - 1))

    def forward(self, hidden: Tensor) -> Tensor:
        log_ratio: Tensor = self.project(hidden)
        return log_ratio

    def loss(self, output: Tensor, targets: Targets, encoded: tuple[Tensor, ...]) -> Tensor:
        time, event, entry, mask = targets
        return losses.cox_loss(output, time, event, entry=entry, mask=mask, ties=self.spec.ties).sum()

    def fit_baseline(self, output: Tensor, targets: Targets) -> None:
        """Breslow's estimator, with the loss's own rule for ties, summed within intervals."""
        time, died, _, log_risk = risk_sets(output, *targets, self.spec.ties, pooled=True)
        interval = torch.bucketize(time, self.edges[1:])
        total = died.new_zeros(*died.shape[:2], len(self.edges))
        total.index_add_(-1, interval, died * torch.exp(-log_risk))
        self.baseline.copy_(total[:, None, :, :-1].clamp(min=1e-100).log())

    def hazard(self, output: Tensor) -> Tensor:
        return tame_exp(output[..., None] + self.baseline)


class AcceleratedFailureTime(Head):
    fine_grid = True

    def __init__(self, spec: NetworkSpec, width: int) -> None:
        super().__init__(spec, width)
        self.project = Dense(spec.copies, width, spec.causes, gain=0)
        self.bias = nn.Parameter(torch.zeros(spec.copies, 1, spec.causes))  # the log of the scale

    def forward(self, hidden: Tensor) -> Tensor:
        location: Tensor = self.project(hidden)
        return location

    def start(self, targets: Targets, encoded: tuple[Tensor, ...]) -> None:
        """The best covariate-free location and scale on a coarse lattice."""
        time, event, entry = (
            part if part is None else part[:: 1 + len(part) // 2000] for part in targets[:3]
        )
        assert time is not None and event is not None
        steps = torch.arange(-2.0, 6.1, 0.4), torch.arange(-3.0, 1.6, 0.25)
        shift, log_scale = torch.cartesian_prod(*steps).to(time).T[..., None, None]
        location = time.median().log() + shift * log_scale.exp()
        for cause in range(self.spec.causes):
            observed = (event == cause + 1).long()
            each = losses.aft_loss(
                location, log_scale, time, observed, entry=entry, distribution=self.spec.distribution
            )
            best = each.sum(-1).argmin()
            self.project.bias.data[..., cause], self.bias.data[..., cause] = location[best], log_scale[best]

    def loss(self, output: Tensor, targets: Targets, encoded: tuple[Tensor, ...]) -> Tensor:
        time, event, entry, mask = targets
        each = losses.aft_loss(
            output, self.bias, time, event, entry=entry, distribution=self.spec.distribution
        )
        return (each * mask).sum()

    def hazard(self, output: Tensor) -> Tensor:
        arguments = (output[..., None], self.bias[..., None], self.edges, self.spec.distribution)
        return (-losses.aft_log_survival(*arguments).diff()).relu()


HEADS: dict[str, type[Head]] = {
    "logistic_hazard": LogisticHazard,
    "piecewise_exponential": PiecewiseExponential,
    "cox": Cox,
    "aft": AcceleratedFailureTime,
    "deephit": DeepHit,
    "drsa": Drsa,
}
