"""The hazard between two visits, in closed form.

Cause k has the hazard  rate_k(record) * exp(trend * t) * (1 + surge * exp(-(t - last admission) / fade)),
times a factor that the record does not show. The causes share the part that changes between visits.
"""

from __future__ import annotations

import numpy as np
from scipy.special import exprel

from ..arrays import Floats
from .clinic import ADMISSION
from .patients import Patients
from .scenarios import COMPETING, SCENARIOS
from .settings import SimulationSettings

FADE = 0.4  # years in which an admission's excess hazard falls by a factor of e
COMPETING_SHARE = 0.5  # a competing cause's base hazard, relative to the first cause's


class Hazard:
    """Times are years from the origin; the unseen factor is left out."""

    def __init__(self, settings: SimulationSettings) -> None:
        self.causes = (SCENARIOS[settings.scenario], *COMPETING[: settings.causes - 1])
        self.base = settings.base_hazard * np.c_[[1.0, *[COMPETING_SHARE] * (settings.causes - 1)]]
        self.signal, self.trend = settings.signal, settings.hazard_trend
        self.surge = np.expm1(settings.signal * self.causes[0].after_admission)

    @property
    def drivers(self) -> tuple[str, ...]:
        """The codes that the hazard reads."""
        return tuple(dict.fromkeys(code for cause in self.causes for code in cause.drivers if self.signal))

    def rates(self, patients: Patients) -> Floats:
        """(causes, patients)."""
        rates: Floats = self.base * np.exp([self.signal * cause.log_ratio(patients) for cause in self.causes])
        return rates

    def exposure(self, patients: Patients, start: Floats, stop: Floats) -> Floats:
        """The integral of the shared part, over a span without visits."""
        span = stop - start
        excess = self.surge * np.exp((patients.when(ADMISSION) - start) / FADE)
        mean = exprel(self.trend * span) + excess * exprel((self.trend - 1 / FADE) * span)
        integral: Floats = np.exp(self.trend * start) * span * mean
        return integral

    def time_of(self, exposure: Floats, patients: Patients, start: Floats, stop: Floats) -> Floats:
        """When in the span this exposure is reached, by bisection."""
        low, high = start, stop
        for _ in range(40):
            middle = (low + high) / 2
            reached = self.exposure(patients, start, middle) >= exposure
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return high
