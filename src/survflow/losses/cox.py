"""Cox's partial likelihood, with ties and delayed entry."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..errors import SurvflowError

Ties = Literal["efron", "breslow"]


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
    died, log_risk, order = risk_sets(log_hazard, time, event, entry, mask, ties)
    return (died * (log_risk - log_hazard.movedim(-1, -2)[..., order])).sum((-2, -1)).to(log_hazard.dtype)


def risk_sets(
    log_hazard: Tensor,
    time: Tensor,
    event: Tensor,
    entry: Tensor | None,
    mask: Tensor | None,
    ties: Ties,
    *,
    pooled: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """Who had each cause, and the log of the summed hazard ratios then at risk, as (causes, subjects).

    Subjects come by falling time, in the order that is returned third. With `pooled`, events of
    different causes at one time are tied with each other too, as a baseline for their incidences needs.
    """
    time, order = time.sort(descending=True)
    # Double precision and a shift by the maximum keep the sums exact for any usable logit.
    score = log_hazard.movedim(-1, -2)[..., order].double()
    top = score.detach().amax(-1, keepdim=True)
    weight = score.new_ones(len(time)) if mask is None else mask[..., None, order].double()
    risk = weight * (score - top).clamp(min=-600).exp()
    died = weight * (event[order] == torch.arange(1, score.shape[-2] + 1, device=time.device)[:, None])
    counted = (died > 0).double()

    _, group, sizes = torch.unique_consecutive(time, return_inverse=True, return_counts=True)
    end = sizes.cumsum(0)[group]

    def tied(values: Tensor) -> Tensor:
        return values.new_zeros(*values.shape[:-1], len(sizes)).index_add(-1, group, values)[..., group]

    if pooled:
        counted = counted.sum(-2, keepdim=True)
        died = counted * tied(died) / tied(counted).clamp(min=1)
    at_risk = risk.cumsum(-1)[..., end - 1]
    if entry is not None:
        late, by_entry = entry[order].sort(descending=True)
        waiting = pad(risk[..., by_entry].cumsum(-1), (1, 0))[..., torch.bucketize(-time, -late, right=True)]
        at_risk = torch.maximum(at_risk - waiting, tied(risk * counted))
    if ties == "efron" and len(sizes) < len(time):
        deaths, running = tied(counted), counted.cumsum(-1)
        rank = running[..., end - 1] - running
        at_risk = at_risk - tied(risk * counted) * rank / deaths.clamp(min=1)
    return died, torch.where(died > 0, at_risk, 1).log() + top, order
