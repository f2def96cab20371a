"""The masked survival loss on a sequence of hazards, one a visit."""

import torch
from torch import Tensor, nn

from ..errors import SurvflowError


class DiscreteTimeSurvivalLoss(nn.Module):
    """The mean over subjects of -log P(what was observed).

    An event at step T costs -sum(log(1 - h_t) for t < T) - log(h_T). Censoring at T, the last step completed,
    costs -sum(log(1 - h_t) for t <= T). Probabilities are clamped to [eps, 1 - eps], where they lose their
    gradient; `from_logits=True` needs no clamp.
    """

    def __init__(self, eps: float = 1e-7, *, from_logits: bool = False) -> None:
        super().__init__()
        self.eps, self.from_logits = eps, from_logits

    def forward(
        self, hazards: Tensor, event_times: Tensor, event_indicators: Tensor, sequence_mask: Tensor
    ) -> Tensor:
        """`hazards` and `sequence_mask` (1: a real step) are (subjects, steps); the others are (subjects,).

        `event_times` are step indices from 0, and `event_indicators` are 1 for an event and 0 for censoring.
        """
        subjects = hazards.shape[:1]
        shapes = (sequence_mask.shape, event_times.shape, event_indicators.shape)
        if hazards.ndim != 2 or shapes != (hazards.shape, subjects, subjects):
            raise SurvflowError(
                "Expected hazards and a mask of shape (subjects, steps), and times and indicators of shape "
                f"(subjects,); got {[tuple(shape) for shape in (hazards.shape, *shapes)]}."
            )
        if ((event_indicators != 0) & (event_indicators != 1)).any():
            raise SurvflowError("Indicators must be 0 or 1; for several causes use logistic_hazard_loss.")
        step, last = torch.arange(hazards.shape[1], device=hazards.device), event_times[:, None]
        at_risk = sequence_mask.bool() & (step <= last)
        event = at_risk & (step == last) & event_indicators.bool()[:, None]
        if lost := int(event_indicators.count_nonzero() - event.count_nonzero()):
            raise SurvflowError(f"{lost} events fall outside their subjects' unmasked steps.")

        logits = torch.where(at_risk, hazards, 0.5)  # padding may hold anything, NaN too
        if not self.from_logits:
            if ((logits < 0) | (logits > 1)).any():
                raise SurvflowError("Hazards must lie in [0, 1]; for logits pass from_logits=True.")
            logits = torch.logit(logits, max(self.eps, torch.finfo(hazards.dtype).eps / 2))
        return (nn.functional.softplus(torch.where(event, -logits, logits)) * at_risk).sum(dim=1).mean()
