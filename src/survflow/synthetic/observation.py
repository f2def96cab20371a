"""When each subject is under observation: delayed entry and dropout."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ..arrays import Bools, Floats
from ..errors import SurvflowError
from .course import Course
from .settings import SimulationSettings


def observe(course: Course, settings: SimulationSettings, rng: np.random.Generator) -> pd.DataFrame:
    """`time, event, entry` in years, indexed by subject, for those who had no event before their entry."""
    entry = settings.delayed_entry * rng.uniform(-0.5, 1, len(course.time)).clip(0)  # a third enter at 0
    seen = np.flatnonzero(entry < course.time)
    if not len(seen):
        raise SurvflowError("No simulated subject lives to enter the cohort. Lower `base_hazard`.")
    entry, time, event = entry[seen], course.time[seen], course.event[seen]

    proneness = np.exp(settings.censoring_dependence * course.age[seen].astype(float))
    rate = _dropout_rate(proneness * (time - entry), event > 0, settings.censoring_rate)
    with np.errstate(divide="ignore"):
        dropout = entry + rng.standard_exponential(len(seen)) / (rate * proneness)
    columns = {
        "time": np.minimum(time, dropout),
        "event": np.where(time <= dropout, event, 0),
        "entry": entry,
    }
    return pd.DataFrame(columns, index=seen)


def _dropout_rate(exposure: Floats, has_event: Bools, target: float) -> float:
    """The rate at which the expected share censored is the target; 0 if the end of follow-up exceeds it."""

    def excess(log_rate: float) -> float:
        return float(1 - np.mean(has_event * np.exp(-np.exp(log_rate) * exposure)) - target)

    return 0.0 if excess(-50) >= 0 else float(np.exp(brentq(excess, -50, 100)))
