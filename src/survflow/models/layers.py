"""Layers that hold several independent copies, so that an ensemble trains as one network."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

STOCK = 1 << 19  # random numbers


class Dense(nn.Module):
    """(points, inputs) or (copies, points, inputs) -> (copies, points, outputs)."""

    def __init__(self, copies: int, inputs: int, outputs: int, *, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(copies, inputs, outputs) * gain / max(inputs, 1) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(copies, 1, outputs))

    def forward(self, inputs: Tensor, input_gain: Tensor | None = None) -> Tensor:
        weight = self.weight if input_gain is None else self.weight * input_gain[..., None]
        if inputs.ndim == 2:
            inputs = inputs.expand(len(weight), -1, -1)
        return torch.baddbmm(self.bias, inputs, weight)


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """The copies share one mask."""
    return values * noise(values, rate) if training and rate else values


def noise(like: Tensor, rate: float | None = None) -> Tensor:
    """For the last two axes: a dropout mask or, with no rate, standard normal numbers.

    Drawing them costs more than a layer does, so they are cut at a random place from a stock.
    """
    rows, columns = like.shape[-2:]
    step = min(columns, STOCK // 2 // rows)  # the rows of a large cut overlap
    start = int(torch.randint(STOCK - step * rows - columns, ()))
    return _stock(rate, like.dtype, like.device).as_strided((rows, columns), (step, 1), start)


@lru_cache(maxsize=8)
def _stock(rate: float | None, dtype: torch.dtype, device: torch.device) -> Tensor:
    # Its own generator, so that what an earlier fit left in the cache cannot change a later one.
    rng = np.random.default_rng(0)
    drawn = rng.standard_normal(STOCK) if rate is None else (rng.random(STOCK) >= rate) / (1 - rate)
    return torch.from_numpy(drawn).to(device, dtype)
