"""Scores for censored outcomes, as pure functions of arrays. A higher risk means an earlier event."""

from .accuracy import brier, integrated_brier, log_likelihood, net_benefit, skill
from .calibration import calibration_slope, d_calibration, observed_expected, observed_risk
from .cell import Cell
from .estimate import Estimate, NotEstimableError
from .follow_up import FollowUp
from .incidence import aalen_johansen
from .ranking import antolini_c, auc, concordance, harrell_c, uno_c

__all__ = [
    "Cell",
    "Estimate",
    "FollowUp",
    "NotEstimableError",
    "aalen_johansen",
    "antolini_c",
    "auc",
    "brier",
    "calibration_slope",
    "concordance",
    "d_calibration",
    "harrell_c",
    "integrated_brier",
    "log_likelihood",
    "net_benefit",
    "observed_expected",
    "observed_risk",
    "skill",
    "uno_c",
]
