"""The two ways to take a step: AdamW on a minibatch, and L-BFGS on everything."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

Loss = Callable[[], Tensor]


class ClippedAdamW:
    """Calls torch's fused kernel directly. For small networks `torch.optim` costs more than the step itself,
    and its first use imports a compiler."""

    def __init__(
        self, weights: list[Tensor], biases: list[Tensor], learning_rate: float, decay: float, max_norm: float
    ) -> None:
        self.parameters, self.learning_rate, self.max_norm = [*weights, *biases], learning_rate, max_norm
        self.groups = [(slice(len(weights)), decay), (slice(len(weights), None), 0.0)]
        self.values = [each.detach() for each in self.parameters]
        self.means, self.squares = ([torch.zeros_like(each) for each in self.values] for _ in range(2))
        self.count = weights[0].new_zeros(())

    def step(self, compute: Loss, points: float) -> Tensor:
        """Descend the loss of a point, given its sum over so many."""
        loss = compute()
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, self.parameters)]
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        divisor = norm.div_(self.max_norm).clamp_min_(points)
        self.count.add_(1)
        for group, decay in self.groups:
            values = self.values[group]
            torch._fused_adamw_(
                values,
                gradients[group],
                self.means[group],
                self.squares[group],
                [],
                [self.count] * len(values),
                lr=self.learning_rate,
                beta1=0.9,
                beta2=0.99,
                weight_decay=decay,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
                grad_scale=divisor,
            )
        return loss.detach()


class QuasiNewton:
    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.solver = torch.optim.LBFGS(
            parameters, tolerance_change=1e-13, history_size=30, line_search_fn="strong_wolfe"
        )

    def step(self, compute: Loss, points: float) -> Tensor:
        def closure() -> Tensor:
            loss = compute() / points
            for parameter, gradient in zip(
                self.parameters, torch.autograd.grad(loss, self.parameters), strict=True
            ):
                parameter.grad = gradient.contiguous()
            return loss.detach()

        loss: Tensor = self.solver.step(closure)  # type: ignore[no-untyped-call]
        return loss * points
