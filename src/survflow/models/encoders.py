"""Encoders: the history up to each prediction point -> (copies, points, width). None looks ahead."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, scaled_dot_product_attention, silu

from ..features.visits import GAP_FEATURES, Visits
from .layers import Dense, dropout, noise
from .specs import NetworkSpec

BYPASS = 8  # channels that skip the hidden layers, so that a linear effect stays easy to learn


class Batch(NamedTuple):
    summaries: Tensor  # (points, columns)
    visits: Visits | None


class Encoder(nn.Module):
    width: int
    centre: Tensor  # (inputs,)
    gain: Tensor  # (copies, inputs) how much each copy heeds each input; 0 hides it
    piece_column: Tensor
    piece_line: Tensor  # (2, pieces) the intercept and slope of each one's rise

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        self.register_buffer("centre", torch.zeros(spec.inputs))
        self.register_buffer("gain", torch.ones(spec.copies, spec.inputs))
        column, low, high = torch.tensor(spec.pieces, dtype=torch.float32).view(-1, 3).T
        self.register_buffer("piece_column", column.long(), persistent=False)
        self.register_buffer(
            "piece_line", torch.stack([-low, torch.ones_like(low)]) / (high - low), persistent=False
        )

    def inputs(self, summaries: Tensor) -> Tensor:
        """The summaries and then their pieces, centred."""
        if not self.spec.pieces:
            return summaries - self.centre
        intercept, slope = self.piece_line
        pieces = summaries.gather(1, self.piece_column.expand(len(summaries), -1))
        return torch.cat([summaries, pieces.mul_(slope).add_(intercept).clamp_(0, 1)], 1).sub_(self.centre)


class Linear(Encoder):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.width = spec.inputs

    def forward(self, batch: Batch) -> Tensor:
        centred = self.inputs(batch.summaries)
        return centred if (self.gain == 1).all() else centred * self.gain[:, None]


class Perceptron(Encoder):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.width = spec.width + BYPASS
        self.layers = Layers(spec)

    def forward(self, batch: Batch) -> Tensor:
        hidden: Tensor = self.layers(self.inputs(batch.summaries), self.gain)
        return hidden


class Layers(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        self.first = Dense(spec.copies, spec.inputs, spec.width + BYPASS)
        self.rest = nn.ModuleList(Dense(spec.copies, spec.width, spec.width) for _ in range(spec.depth - 1))

    def forward(self, summaries: Tensor, gain: Tensor) -> Tensor:
        if self.training and self.spec.jitter:
            spread = summaries.square().mean(0).sqrt()
            summaries = summaries.addcmul(noise(summaries), spread, value=self.spec.jitter)
        hidden, bypass = self.first(summaries, gain).split_with_sizes([self.spec.width, BYPASS], -1)
        hidden = dropout(silu(hidden), self.spec.dropout, self.training)
        for layer in self.rest:
            hidden = dropout(silu(layer(hidden)), self.spec.dropout, self.training)
        return torch.cat([hidden, bypass], dim=-1)


class Sequence(Encoder):
    """The state after the latest visit, read together with the time since and, if wanted, the summaries."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.readers = nn.ModuleList(VisitReader(spec) for _ in range(spec.copies))
        self.mix = Dense(spec.copies, spec.width + spec.embedding + GAP_FEATURES + 1, min(spec.width, 64))
        self.layers = Layers(spec) if spec.summaries else None
        self.width = min(spec.width, 64) + (spec.width + BYPASS if spec.summaries else 0)

    def forward(self, batch: Batch) -> Tensor:
        assert batch.visits is not None
        states = torch.stack([reader(batch.visits) for reader in self.readers])
        states = dropout(states, self.spec.dropout, self.training)
        hidden = silu(self.mix(torch.cat([states, batch.visits.point_gap.expand(len(states), -1, -1)], -1)))
        if self.layers is None:
            return hidden
        return torch.cat([hidden, self.layers(self.inputs(batch.summaries), self.gain)], -1)


class VisitReader(nn.Module):
    """One copy's pass over the visits: (points, width + embedding), the state and the static facts."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.rate = spec.dropout
        self.codes = nn.Parameter(torch.randn(spec.codes + 1, spec.embedding) * 0.02)
        self.values = nn.Parameter(torch.randn(spec.codes + 1, spec.embedding) * 0.1)
        inputs = spec.embedding + GAP_FEATURES
        if spec.encoder == "lstm":
            self.body: nn.Module = Recurrence(inputs, spec)
        else:
            self.body = nn.Sequential(
                nn.Linear(inputs, spec.width), *(CausalBlock(spec.width) for _ in range(spec.depth))
            )

    def forward(self, visits: Visits) -> Tensor:
        def bag(table: Tensor, weight: Tensor) -> Tensor:
            return embedding_bag(
                visits.code, table, visits.first_record, mode="sum", per_sample_weights=weight
            )

        embedded = bag(self.codes, visits.weight) + bag(self.values, visits.value)
        flat = torch.cat([dropout(embedded, self.rate / 2, self.training), visits.gap], -1)
        subjects, steps = visits.shape
        padded = flat.new_zeros(subjects * steps, flat.shape[1]).index_copy(0, visits.slot, flat)
        states = self.body(padded.view(subjects, steps, -1)).flatten(0, 1)
        static = padded.index_select(0, visits.point_slot // steps * steps)[:, :-GAP_FEATURES]
        return torch.cat([states.index_select(0, visits.point_slot), static], -1)


class Recurrence(nn.Module):
    def __init__(self, inputs: int, spec: NetworkSpec) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, spec.width, spec.depth, batch_first=True)
        with torch.no_grad():  # start by remembering: the forget gate is the second quarter
            self.lstm.get_parameter("bias_hh_l0")[spec.width : 2 * spec.width] += torch.linspace(
                0, 4, spec.width
            )

    def forward(self, visits: Tensor) -> Tensor:
        states: Tensor = self.lstm(visits)[0]
        return states


class CausalBlock(nn.Module):
    """Self-attention over earlier visits only. Each head fades with distance at its own rate (ALiBi)."""

    HEADS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        size = -(-width // self.HEADS) * self.HEADS
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * size))
        self.merge = nn.Linear(size, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width)
        )

    def forward(self, visits: Tensor) -> Tensor:
        query, key, value = self.project(visits).unflatten(-1, (3, self.HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Under a causal mask, fading with distance is a bonus for later keys. It rides on one more
        # channel, so that no (steps, steps) table is ever built.
        rates = 4.0 ** -torch.arange(self.HEADS, device=visits.device)
        scale = query.shape[-1] ** -0.5
        bonus = (rates[:, None] * torch.arange(visits.shape[1], device=visits.device) / scale)[..., None]
        bonus = bonus.expand(len(visits), -1, -1, -1).to(key.dtype)
        query, key, value = (
            torch.cat(pair, -1)
            for pair in ((query, torch.ones_like(bonus)), (key, bonus), (value, torch.zeros_like(bonus)))
        )
        attended = scaled_dot_product_attention(query, key, value, is_causal=True, scale=scale)[..., :-1]
        visits = visits + self.merge(attended.transpose(1, 2).flatten(2))
        result: Tensor = visits + self.feed(visits)
        return result


ENCODERS: dict[str, type[Encoder]] = {
    "linear": Linear,
    "mlp": Perceptron,
    "lstm": Sequence,
    "transformer": Sequence,
}
