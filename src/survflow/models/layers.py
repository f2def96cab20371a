"""Layers that hold several independent copies, so that an ensemble trains as one network."""

import torch
from torch import Tensor, nn


class Dense(nn.Module):
    """(points, inputs) or (copies, points, inputs) -> (copies, points, outputs)."""

    def __init__(self, copies: int, inputs: int, outputs: int, *, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(copies, inputs, outputs) * gain / max(inputs, 1) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(copies, 1, outputs))

    def forward(self, inputs: Tensor, input_gain: Tensor | None = None) -> Tensor:
        weight = self.weight if input_gain is None else self.weight * input_gain[..., None]
        if len(weight) == 1:  # the plain product is quicker
            return torch.nn.functional.linear(inputs, weight[0].T, self.bias[0, 0]).view(
                1, inputs.shape[-2], -1
            )
        return torch.baddbmm(self.bias, inputs.expand(len(weight), -1, -1), weight)


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """The copies share one mask, since drawing it costs as much as a layer."""
    if not training or not rate:
        return values
    return values * values.new_empty(values.shape[-2:]).uniform_().ge_(rate).div_(1 - rate)
