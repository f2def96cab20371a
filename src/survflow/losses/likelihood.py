"""The two forms of the censored likelihood in continuous time. For one distribution they are equal."""

import torch
from torch import Tensor


def hazard_form_loss(log_hazard: Tensor, cumulative_hazard: Tensor, observed: Tensor) -> Tensor:
    """Λ(t) - d log λ(t), element by element; `observed` is d."""
    return cumulative_hazard - torch.where(observed.bool(), log_hazard, 0)


def density_form_loss(log_density: Tensor, log_survival: Tensor, observed: Tensor) -> Tensor:
    """-d log f(t) - (1 - d) log S(t), element by element; `observed` is d."""
    return -torch.where(observed.bool(), log_density, log_survival)


def tame_exp(log_value: Tensor, limit: float = 20.0) -> Tensor:
    """exp, continued as a straight line past the limit, so that it stays finite and keeps a gradient."""
    return log_value.clamp(max=limit).exp() * (1 + (log_value - limit).relu())
