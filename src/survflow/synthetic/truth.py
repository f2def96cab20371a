"""The true risk: the probability of a cause within a horizon, given the record up to a landmark."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats
from .hazard import Hazard
from .patients import Patients
from .settings import SimulationSettings

PATHS_AT_ONCE = 30_000  # keeps the working arrays in the processor's cache


def true_risks(
    patients: Patients,
    endured: Floats,
    landmark: float,
    horizons: Sequence[float],
    settings: SimulationSettings,
    rng: np.random.Generator,
) -> Floats:
    """(patients, horizons, causes), for patients as they stand at the landmark. Times are in years.

    Each patient's future visits are drawn `truth_paths` times, and along each path the hazard is integrated
    exactly. `endured` is the cumulative hazard survived before the landmark: the more there was, the
    likelier it is that the patient's unseen noise is low.
    """
    survival, paths = _survival_over_noise(settings.noise_std), settings.truth_paths
    risks = np.empty((len(patients), len(horizons), settings.causes))
    step = max(1, PATHS_AT_ONCE // paths)
    for first in range(0, len(patients), step):
        rows = np.arange(first, min(first + step, len(patients))).repeat(paths)
        incidence = _incidence(
            patients.take(rows), endured[rows], landmark, horizons, survival, settings, rng
        )
        risks[first : first + step] = incidence.reshape(-1, paths, *risks.shape[1:]).mean(axis=1)
    return risks.clip(0, 1)


def _incidence(
    patients: Patients,
    endured: Floats,
    landmark: float,
    horizons: Sequence[float],
    log_survival: Callable[[Floats], Floats],
    settings: SimulationSettings,
    rng: np.random.Generator,
) -> Floats:
    """(paths, horizons, causes) along one drawn future for each row."""
    hazard, ends = Hazard(settings), landmark + np.asarray(horizons)
    incidence = np.zeros((len(ends), settings.causes, len(patients)))
    rows, now, at_landmark = np.arange(len(patients)), np.full(len(patients), landmark), log_survival(endured)
    alive = np.ones(len(patients))
    while len(rows):
        next_visit = now + patients.wait(settings.visit_rate, rng)
        rates = hazard.rates(patients)
        total = rates.sum(axis=0)
        for horizon, end in enumerate(ends):
            reached = endured + total * hazard.exposure(
                patients, now, np.maximum(np.minimum(next_visit, end), now)
            )
            left = np.exp(log_survival(reached) - at_landmark)
            incidence[horizon][:, rows] += rates / total * (alive - left)
        going = np.flatnonzero(next_visit < ends[-1])
        patients, rows, now = patients.take(going), rows[going], next_visit[going]
        endured, alive, at_landmark = reached[going], left[going], at_landmark[going]
        patients.visit(now, rng)
    return incidence.transpose(2, 0, 1)


def _survival_over_noise(noise_std: float) -> Callable[[Floats], Floats]:
    """Cumulative hazard H -> log E[exp(-H exp(noise))], tabulated once."""
    if not noise_std:
        return np.negative
    noise = np.linspace(-9, 9, 721)
    weights = np.exp(-(noise**2) / 2)
    log_hazard = np.linspace(-30, 9 * noise_std + 5, 4000)
    survival = np.exp(-np.exp(log_hazard[:, None] + noise_std * noise)) @ (weights / weights.sum())
    table = np.log(survival)
    return lambda hazard: np.interp(np.log(np.maximum(hazard, 1e-300)), log_hazard, table)
