"""Survival losses as pure tensor functions, for survflow's heads or a network of your own.

Causes count from 1, and an `event` of 0 is censoring. Leading axes before (subjects, ...) broadcast, so one
call can score a whole ensemble. Results keep the input's dtype and device.
"""

from .aft import aft_log_density, aft_log_hazard, aft_log_survival, aft_loss
from .cox import cox_loss
from .deephit import deephit_hazard_logits, deephit_likelihood_loss, deephit_ranking_loss
from .intervals import (
    IntervalTargets,
    correct_coarseness,
    interval_targets,
    logistic_hazard_loss,
    piecewise_exponential_loss,
)
from .likelihood import density_form_loss, hazard_form_loss
from .visit_hazard import DiscreteTimeSurvivalLoss

__all__ = [
    "DiscreteTimeSurvivalLoss",
    "IntervalTargets",
    "aft_log_density",
    "aft_log_hazard",
    "aft_log_survival",
    "aft_loss",
    "correct_coarseness",
    "cox_loss",
    "deephit_hazard_logits",
    "deephit_likelihood_loss",
    "deephit_ranking_loss",
    "density_form_loss",
    "hazard_form_loss",
    "interval_targets",
    "logistic_hazard_loss",
    "piecewise_exponential_loss",
]
