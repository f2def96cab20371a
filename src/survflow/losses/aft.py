"""Accelerated failure time: log T = location + scale * error."""

import math
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from .likelihood import density_form_loss, tame_exp

Distribution = Literal["weibull", "log_normal", "log_logistic"]


def aft_log_survival(location: Tensor, log_scale: Tensor, time: Tensor, distribution: Distribution) -> Tensor:
    """log S(time), element by element."""
    error = _error(location, log_scale, time)
    if distribution == "weibull":
        log_survival = -tame_exp(error)
    elif distribution == "log_normal":
        log_survival = torch.special.log_ndtr(-error.double()).to(error.dtype)
    else:
        log_survival = logsigmoid(-error)
    return torch.where(time > 0, log_survival, 0)


def aft_log_density(location: Tensor, log_scale: Tensor, time: Tensor, distribution: Distribution) -> Tensor:
    """log f(time), element by element."""
    error = _error(location, log_scale, time)
    if distribution == "weibull":
        log_density = error - tame_exp(error)
    elif distribution == "log_normal":
        log_density = -0.5 * (error**2 + math.log(2 * math.pi))
    else:
        log_density = logsigmoid(error) + logsigmoid(-error)
    return log_density - log_scale - _log_time(time)


def aft_log_hazard(location: Tensor, log_scale: Tensor, time: Tensor, distribution: Distribution) -> Tensor:
    """log λ(time), element by element."""
    arguments = (location, log_scale, time, distribution)
    return aft_log_density(*arguments) - aft_log_survival(*arguments)


def aft_loss(
    location: Tensor,
    log_scale: Tensor,
    time: Tensor,
    event: Tensor,
    *,
    entry: Tensor | None = None,
    distribution: Distribution = "weibull",
) -> Tensor:
    """The density-form negative log-likelihood of each subject, given survival to entry.

    `location` is (subjects, causes), or (subjects,) for one cause, and `log_scale` broadcasts to it. Each
    cause has its own latent time, censored by the others.
    """
    if location.ndim == 1:
        location, log_scale = location[:, None], log_scale.reshape(-1, 1)
    observed = event[:, None] == torch.arange(1, location.shape[-1] + 1, device=time.device)
    arguments = (location, log_scale, time[:, None], distribution)
    loss = density_form_loss(aft_log_density(*arguments), aft_log_survival(*arguments), observed)
    if entry is not None:
        loss = loss + aft_log_survival(location, log_scale, entry[:, None], distribution)
    return loss.sum(-1)


def _log_time(time: Tensor) -> Tensor:
    return time.clamp(min=1e-12).log()


def _error(location: Tensor, log_scale: Tensor, time: Tensor) -> Tensor:
    # A scale of e^-7 is already a spike; below it the tails' gradients would overflow.
    return (_log_time(time) - location) * tame_exp(-log_scale, 7)
