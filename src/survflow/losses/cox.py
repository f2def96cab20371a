"""Cox's partial likelihood, with ties and delayed entry."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..errors import SurvflowError

Ties = Literal["efron", "breslow"]


class RiskSets(NamedTuple):
    """Subjects come by falling time; all but `time` are (causes, subjects)."""

    time: Tensor
    died: Tensor  # of that cause
    score: Tensor  # the log hazard ratio
    log_risk: Tensor  # the log of the summed ratios of those then at risk


def cox_loss(
    log_hazard: Tensor,
    time: Tensor,
    event: Tensor,
    *,
    entry: Tensor | None = None,
    mask: Tensor | None = None,
    ties: Ties = "efron",
) -> Tensor:
    """The negative log partial likelihood, summed over events; the causes are each other's censoring.

    `log_hazard` (subjects, causes), or (subjects,) for one cause, holds log hazard ratios. Those with
    entry < t <= time are at risk at t. `mask` (subjects,) is 0 for subjects to leave out and 1 for the rest.
    """
    log_hazard = log_hazard[:, None] if log_hazard.ndim == 1 else log_hazard
    if log_hazard.shape[-2] != len(time) or (len(event) and int(event.max()) > log_hazard.shape[-1]):
        raise SurvflowError(
            f"Expected (subjects, causes) for {len(time)} subjects and a column for each cause; "
            f"got {tuple(log_hazard.shape)}."
        )
    sets = risk_sets(log_hazard, time, event, entry, mask, ties)
    return (sets.died * (sets.log_risk - sets.score)).sum((-2, -1)).to(log_hazard.dtype)


def risk_sets(
    log_hazard: Tensor,
    time: Tensor,
    event: Tensor,
    entry: Tensor | None,
    mask: Tensor | None,
    ties: Ties,
    *,
    pooled: bool = False,
) -> RiskSets:
    """With `pooled`, events of different causes at one time are tied with each other too, as a baseline for
    their incidences needs."""
    time, order = time.sort(descending=True)
    # Double precision and a shift by the maximum keep the sums exact for any usable logit.
    score = log_hazard.transpose(-1, -2).index_select(-1, order).double()
    top = score.detach().amax(-1, keepdim=True)
    weight = score.new_ones(len(time)) if mask is None else mask.index_select(-1, order).unsqueeze(-2)
    risk = weight * (score - top).clamp(min=-600).exp()
    causes = torch.arange(1, score.shape[-2] + 1, device=time.device).unsqueeze(-1)
    died = weight.double() * (event.index_select(0, order) == causes)
    at_risk = risk.cumsum(-1)

    _, group, sizes = torch.unique_consecutive(time, return_inverse=True, return_counts=True)
    if len(sizes) < len(time) or entry is not None:
        counted, last = (died > 0).double(), sizes.cumsum(0).index_select(0, group) - 1

        def tied(values: Tensor) -> Tensor:
            totals = values.new_zeros(*values.shape[:-1], len(sizes)).index_add(-1, group, values)
            return totals.index_select(-1, group)

        if pooled:
            counted = counted.sum(-2, keepdim=True)
            died = counted * tied(died) / tied(counted).clamp(min=1)
        at_risk, leaving = at_risk.index_select(-1, last), tied(risk * counted)
        if entry is not None:
            late, by_entry = entry[order].sort(descending=True)
            waiting = pad(risk.index_select(-1, by_entry).cumsum(-1), (1, 0))
            waiting = waiting.index_select(-1, torch.bucketize(-time, -late, right=True))
            at_risk = torch.maximum(at_risk - waiting, leaving)
        if ties == "efron":
            running = counted.cumsum(-1)
            rank = running.index_select(-1, last) - running
            at_risk = at_risk - leaving * (rank / tied(counted).clamp(min=1))
    return RiskSets(time, died, score, torch.where(died > 0, at_risk, 1).log() + top)
