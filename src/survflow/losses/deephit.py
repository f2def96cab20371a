"""DeepHit (Lee et al., 2018): a softmax over causes and intervals, with a ranking term."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from .intervals import IntervalTargets, check_shape, logistic_hazard_loss, sum_of_later
from .likelihood import tame_exp


def deephit_hazard_logits(logits: Tensor) -> Tensor:
    """The same distribution as log odds of each cause against surviving the interval.

    `logits` are (subjects, causes, intervals). Surviving past the last interval has the fixed logit 0.
    """
    # Double precision spans logits 700 apart, and is several times quicker than summing in log space.
    top = logits.detach().amax((-2, -1), keepdim=True).clamp(min=0).double()
    mass = (logits - top).exp()
    later = sum_of_later(mass if logits.shape[-2] == 1 else mass.sum(-2, keepdim=True))
    return logits - ((later + (-top).clamp(min=-700).exp()).log() + top).to(logits.dtype)


def deephit_likelihood_loss(logits: Tensor, targets: IntervalTargets) -> Tensor:
    """For each subject, -log P(this cause in this interval), or -log S(t) if censored, given entry."""
    return logistic_hazard_loss(deephit_hazard_logits(logits), targets)


def deephit_ranking_loss(
    logits: Tensor, targets: IntervalTargets, *, sigma: float = 0.25, mask: Tensor | None = None
) -> Tensor:
    """For each subject i with an event, the mean over all subjects j of exp(-(F_i - F_j) / sigma).

    F is the incidence of i's cause by i's interval, and j counts only if it was at risk there and had no
    event. `mask` (subjects,) leaves subjects out of the pairs. The term is no proper score: it trades
    calibration for ranking.
    """
    check_shape(logits, targets)
    mask = logits.new_ones(logits.shape[:-2]) if mask is None else mask
    mass = pad(logits.flatten(-2), (0, 1)).softmax(-1)[..., :-1]
    scaled = mass.reshape(logits.shape).cumsum(-1) / sigma
    survivors = (targets.trials > 0) & (targets.observed.sum(-2) == 0)
    # The pairs' sum factorises, which makes it linear in the number of subjects.
    others = (tame_exp(scaled, 60) * (survivors * mask[..., None])[..., None, :]).sum(-3, keepdim=True)
    pairs = (torch.exp(-scaled) * others * targets.observed).sum((-2, -1))
    return pairs * mask / mask.sum(-1, keepdim=True).clamp(min=1)
