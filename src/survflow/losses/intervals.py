"""Likelihoods on a grid of intervals, where a part of an interval counts by its exposure."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from ..errors import SurvflowError
from .likelihood import hazard_form_loss, tame_exp


class IntervalTargets(NamedTuple):
    """Follow-up laid on intervals (edge j, edge j + 1]."""

    exposure: Tensor  # (subjects, intervals) the share of each spent at risk
    trials: Tensor  # (subjects, intervals) the same, but an event's interval counts as one whole trial
    observed: Tensor  # (subjects, causes, intervals) 1 at the event, if there was one


def interval_targets(
    time: Tensor, event: Tensor, edges: Tensor, *, entry: Tensor | None = None, causes: int = 1
) -> IntervalTargets:
    """Lay (subjects,) times and causes on rising `edges` from 0. Follow-up past the last edge is censored."""
    if len(event) and not 0 <= int(event.min()) <= int(event.max()) <= causes:
        raise SurvflowError(f"Events must be 0 for censoring or a cause from 1 to {causes}; set `causes`.")

    def share_before(moment: Tensor) -> Tensor:
        return ((moment[:, None] - edges[:-1]) / edges.diff()).clamp(0, 1)

    missed = torch.zeros_like(edges[1:]) if entry is None else share_before(entry)
    exposure = (share_before(time) - missed).relu()
    interval = torch.bucketize(time, edges[1:])
    hit = (interval[:, None] == torch.arange(len(edges) - 1, device=time.device)) & (event[:, None] > 0)
    cause = event[:, None] == torch.arange(1, causes + 1, device=time.device)
    trials = torch.where(hit, 1, exposure)
    return IntervalTargets(exposure, trials, (cause[:, :, None] & hit[:, None, :]).to(exposure.dtype))


def correct_coarseness(targets: IntervalTargets) -> IntervalTargets:
    """Remove two biases of wide intervals, given the whole training set's rate H in each.

    An event counts a whole trial even where censoring would have cut it short, so a share f survived must
    count expm1(H f) / expm1(H). And events that all share one time in an interval were rounded to it, so
    their exposure is that of a constant hazard.
    """
    exposure, _, observed = targets
    hit = observed.sum(-2) > 0
    at_event = torch.where(hit, exposure, torch.nan)
    rounded = hit & (hit.sum(0) > 1) & ((at_event - at_event.nanmean(0)).abs().nansum(0) < 1e-6)
    rate = torch.full_like(exposure[0], 0.1)
    for _ in range(4):
        trials = torch.where(hit, 1, torch.expm1(rate * exposure) / torch.expm1(rate))
        rate = pooled_rate(observed, trials)
    return IntervalTargets(torch.where(rounded, mean_position(rate), exposure), trials, observed)


def pooled_rate(observed: Tensor, trials: Tensor) -> Tensor:
    """(intervals,) the covariate-free cumulative hazard of any event over each."""
    return -torch.log1p(-(observed.sum((0, 1)) / trials.sum(0).clamp(min=1)).clamp(1e-4, 0.95))


def mean_position(rate: Tensor) -> Tensor:
    """The share of its interval that passes before an event, on average, under a constant hazard."""
    return 1 / rate - 1 / torch.expm1(rate)


def logistic_hazard_loss(logits: Tensor, targets: IntervalTargets) -> Tensor:
    """The discrete-time negative log-likelihood of each subject (Logistic-Hazard, DRSA).

    `logits` (subjects, causes, intervals) are the log odds of each cause against surviving the interval. An
    interval survived costs -log(1 - h), a share of one that share of it, and the event's interval -log h.
    """
    check_shape(logits, targets)
    trials, causes = targets.trials.unsqueeze(-2), logits.shape[-2]
    survived = interval_hazard(logits) * (trials if causes == 1 else trials / causes)
    return survived.addcmul(logits, targets.observed, value=-1).sum((-2, -1))


def piecewise_exponential_loss(log_hazard: Tensor, targets: IntervalTargets) -> Tensor:
    """The hazard-form negative log-likelihood of each subject, for hazards constant within intervals.

    `log_hazard` (subjects, causes, intervals) is each cause's log hazard per interval, not per unit of time.
    """
    check_shape(log_hazard, targets)
    cumulative = tame_exp(log_hazard) * targets.exposure[:, None]
    return hazard_form_loss(log_hazard, cumulative, targets.observed).sum((-2, -1))


def interval_hazard(logits: Tensor) -> Tensor:
    """-log P(surviving each interval), with the causes' axis summed to one."""
    return softplus(logits if logits.shape[-2] == 1 else logits.logsumexp(-2, keepdim=True))


def sum_of_later(values: Tensor) -> Tensor:
    """Along the last axis. As a product it is one step for autograd, and it subtracts nothing."""
    return values @ values.new_ones(values.shape[-1], values.shape[-1]).tril_(-1)


def check_shape(outputs: Tensor, targets: IntervalTargets) -> None:
    if outputs.shape[-3:] != targets.observed.shape:
        raise SurvflowError(
            f"Expected (subjects, causes, intervals) = {tuple(targets.observed.shape)}; "
            f"got {tuple(outputs.shape)}."
        )
