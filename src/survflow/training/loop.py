"""The one training loop, for any encoder with any head."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..arrays import Floats, Ints
from ..models.encoders import Batch
from ..models.heads import Cox, Targets
from ..models.network import Network
from ..models.specs import NetworkSpec
from .batches import point_batches, subject_batches
from .candidate import Candidate, Monitor
from .optimisers import ClippedAdamW, QuasiNewton
from .problem import Problem


@dataclass(frozen=True)
class Schedule:
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    penalty: float = 0.0  # adds penalty / 2 × the squared weights to the summed loss
    batch_size: int | None = 256  # points, or subjects for a sequence encoder; None: L-BFGS on them all
    epochs: int = 100
    patience: int = 5
    steps: int = 300  # at most, in one epoch: between two looks at the held-out score


class Trainer:
    """Copy m of the network trains on all but fold `held_out[m]`, and is scored on that fold.

    A copy that holds out none, marked -1, answers alone.
    """

    def __init__(
        self,
        problem: Problem,
        spec: NetworkSpec,
        schedule: Schedule,
        held_out: Ints,
        gain: Floats,
        device: str,
        seed: int,
    ) -> None:
        self.problem, self.schedule, self.held_out = problem, schedule, held_out
        self.rng = np.random.default_rng(seed)
        self.network = network = Network(spec)
        sample = torch.from_numpy(problem.inputs.summaries[:: 1 + len(problem.inputs) // 10_000])
        network.encoder.centre.copy_(network.encoder.inputs(sample).mean(0))
        network.encoder.gain.copy_(torch.from_numpy(gain))
        dtype = torch.float64 if schedule.batch_size is None else torch.float32
        for part in (network.encoder, network.head):
            part.to(device, dtype)
        network.head.edges = torch.tensor(spec.edges, dtype=torch.float64, device=device)

        ahead, mask = problem.follow_up, problem.fold != held_out[:, None]
        self.points = np.flatnonzero(mask.any(axis=0))
        self.targets = Targets(
            time=torch.tensor(ahead.time, device=device),
            event=torch.tensor(ahead.event, device=device),
            entry=torch.tensor(ahead.entry, device=device) if ahead.entry.any() else None,
            mask=torch.tensor(mask, dtype=dtype, device=device),
        )
        self.encoded = network.head.encode(self.targets)
        network.head.start(self.targets, self.encoded)

        self.parameters: list[Tensor] = list(network.parameters())
        self.weights: list[Tensor] = [
            value for name, value in network.named_parameters() if "bias" not in name
        ]
        biases: list[Tensor] = [value for name, value in network.named_parameters() if "bias" in name]
        self.optimiser = (
            QuasiNewton(self.parameters)
            if schedule.batch_size is None
            else ClippedAdamW(
                self.weights, biases, schedule.learning_rate, schedule.weight_decay, spec.copies**0.5
            )
        )
        # A running mean of the weights is what gets scored and kept: it is steadier than any one step's.
        self.average = deepcopy(network).to(device).eval().requires_grad_(False)
        self.steps = 0

    def fit(self, monitor: Monitor) -> Candidate:
        """Train until the held-out score stops improving, and keep the best epoch's network."""
        exact = self.schedule.batch_size is None
        risks, state = self.held_out_risks(), deepcopy(self.average.state_dict())
        monitor.record(self.problem.scorer.score(risks))
        for _, batches in zip(range(self.schedule.epochs), self._epochs(), strict=False):
            loss, latest = self.train(batches, monitor), self.held_out_risks()
            if monitor.record(self.problem.scorer.score(latest), loss) or exact:
                risks, state = latest, deepcopy(self.average.state_dict())
            losses = monitor.curves["train_loss"]
            converged = len(losses) > 1 and losses[-2] - losses[-1] < 1e-10
            if (converged or monitor.out_of_time) if exact else monitor.should_stop(self.schedule.patience):
                break
        arrays = {name: value.float().cpu().numpy() for name, value in state.items()}
        network, saw_all = Network.load(self.network.spec, arrays), np.flatnonzero(self.held_out < 0)
        return Candidate(network.keeping(saw_all) if len(saw_all) else network, risks)

    def batches(self) -> list[Ints]:
        """One pass over the training points."""
        size, network = self.schedule.batch_size, self.network
        if size is None:
            return [self.points]
        if network.sequential:
            bucketed = not network.head.pairwise
            return subject_batches(self.problem.inputs, self.points, size, self.rng, bucketed=bucketed)
        return point_batches(self.points, size, self.rng)

    def _epochs(self) -> Iterator[list[Ints]]:
        while batches := self.batches():
            parts = -(-len(batches) // self.schedule.steps)
            yield from (batches[part::parts] for part in range(parts))

    def train(self, batches: list[Ints], monitor: Monitor) -> float:
        """One step a batch; the mean loss of a point."""
        self.network.train()
        averaged: list[Tensor] = list(self.average.parameters())
        latest = [parameter.detach() for parameter in self.parameters]
        # The same divisor for every batch: a batch's own count would weigh points by their future.
        typical = sum(map(len, batches)) / len(batches)
        losses = []
        for batch, targets, encoded in self._gather(batches):
            losses.append(self.optimiser.step(partial(self._loss, batch, targets, encoded, typical), typical))
            self.steps += 1
            memory = 1 if self.schedule.batch_size is None else self.steps / 4 + 1
            torch._foreach_lerp_(averaged, latest, 1 / memory)
            if monitor.out_of_time:
                break
        return float(torch.stack(losses).mean()) / typical / self.network.spec.copies

    def _gather(self, batches: list[Ints]) -> Iterator[tuple[Batch, Targets, tuple[Tensor, ...]]]:
        """The targets are looked up once for all the batches, which then only slice them."""
        time, event, entry, mask = self.targets
        index, sizes = torch.from_numpy(np.concatenate(batches)).to(mask.device), list(map(len, batches))

        def cut(whole: Tensor, axis: int = 0) -> Sequence[Tensor]:
            return whole.index_select(axis, index).split_with_sizes(sizes, axis)

        entries = [None] * len(sizes) if entry is None else cut(entry)
        targets = map(Targets, cut(time), cut(event), entries, cut(mask, 1))
        for rows, own, *encoded in zip(batches, targets, *map(cut, self.encoded), strict=True):
            yield self.network.batch(self.problem.inputs.take(rows)), own, tuple(encoded)

    def _loss(self, batch: Batch, targets: Targets, encoded: tuple[Tensor, ...], typical: float) -> Tensor:
        """Summed over the batch, with its share of the penalty."""
        loss = self.network.head.loss(self.network(batch), targets, encoded)
        if penalty := self.schedule.penalty:
            squares = torch.stack([weight.square().sum() for weight in self.weights]).sum()
            return loss + penalty / 2 * typical / len(self.points) * squares
        return loss

    @torch.no_grad()
    def held_out_risks(self) -> Floats:
        problem, network = self.problem, self.average
        if isinstance(network.head, Cox):
            network.head.fit_baseline(network.outputs(problem.inputs), self.targets)
        return problem.held_out_risks(network.threaded_hazard, self.held_out, np.array(network.spec.edges))
