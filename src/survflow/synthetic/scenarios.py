"""What moves the hazard: four kinds of disease, and the causes that compete with them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from . import clinic as c
from .patients import Patients
from .settings import ScenarioName


@dataclass(frozen=True)
class Scenario:
    """One cause's log hazard ratio at full signal, and the codes that it reads."""

    log_ratio: Callable[[Patients], Floats]
    drivers: tuple[str, ...]
    after_admission: float = 0.0  # log ratio for every cause on the day of an admission; it fades in months


def _above(values: Floats, threshold: float) -> Floats:
    return (values - threshold).clip(min=0)


def _chronic(p: Patients) -> Floats:
    """Age, comorbidity and lab levels, with thresholds, a U shape, a trend and interactions."""
    return np.asarray(
        -1.7
        + 0.9 * p.age_now()
        + 0.5 * p.smoker
        - 0.3 * p.female
        + 1.0 * p.has(c.HEART_FAILURE)
        + 0.9 * p.has(c.CANCER)
        + 0.5 * p.has(c.COPD)
        + 0.7 * (p.has(c.DIABETES) & p.has(c.KIDNEY_DISEASE))
        + 0.8 * (p.has(c.FIBRILLATION) & ~p.has(c.ANTICOAGULANT))
        - 0.3 * p.has(c.STATIN)
        + 0.5 * _above(p.level(c.CREATININE), 0.5)
        + 0.4 * p.trend(c.CREATININE)
        - 0.6 * p.level(c.ALBUMIN)
        + 0.3 * _above(p.level(c.HBA1C), 1)
        + 0.4 * np.abs(p.level(c.SYSTOLIC))
    )


def _acute(p: Patients) -> Floats:
    """Deterioration: labs that leave the patient's own usual level, above all together or in the frail."""
    kidneys, wasting = _above(p.trend(c.CREATININE), 0), _above(-p.trend(c.ALBUMIN), 0)
    return np.asarray(
        -1.9
        + 0.8 * p.age_now()
        + 1.3 * kidneys
        + 1.1 * wasting
        + 0.8 * np.minimum(kidneys, wasting)
        + 0.9 * np.abs(p.trend(c.SYSTOLIC))
        - 0.8 * p.level(c.ALBUMIN)
        + p.has(c.HEART_FAILURE) * (0.4 + 1.0 * _above(-p.level(c.SYSTOLIC), 0))
        + p.has(c.NSAID) * 0.6 * _above(p.level(c.CREATININE), 0)
    )


def _order(p: Patients) -> Floats:
    """The same codes mean different things in a different order."""
    return np.asarray(
        -1.0
        + 0.9 * p.age_now()
        - 0.5 * p.level(c.ALBUMIN)
        + 1.3 * p.in_order(c.SURGERY, c.INFECTION)  # a wound infection
        - 0.5 * p.in_order(c.INFECTION, c.SURGERY)  # its source removed
        + 1.1 * (p.when(c.ADMISSION) > p.when(c.REVIEW))  # discharged, and the drugs not reviewed since
        + 1.2 * p.in_order(c.HEART_FAILURE, c.FIBRILLATION)  # a failing heart losing its rhythm
        + 0.3 * p.in_order(c.FIBRILLATION, c.HEART_FAILURE)  # often reversible
        + 1.0 * p.in_order(c.DIABETES, c.KIDNEY_DISEASE)  # diabetic nephropathy
        + 0.9 * p.in_order(c.KIDNEY_DISEASE, c.NSAID)  # started against advice
    )


def _diffuse(p: Patients) -> Floats:
    """No strong code, but two hundred uncommon ones that add up."""
    return np.asarray(-1.1 + 0.8 * p.age_now() + 0.2 * p.illness() + 1.6 * p.rare_burden)


def _cancer_and_lungs(p: Patients) -> Floats:
    return np.asarray(-1.2 + 0.4 * p.age_now() + 1.6 * p.has(c.CANCER) + 0.9 * p.has(c.COPD) + 0.7 * p.smoker)


def _bleeding(p: Patients) -> Floats:
    return np.asarray(-1.2 + 0.3 * p.age_now() + p.has(c.ANTICOAGULANT) * (0.8 + 0.8 * p.has(c.NSAID)))


# fmt: off
SCENARIOS: dict[ScenarioName, Scenario] = {
    "chronic": Scenario(
        _chronic,
        (c.AGE, c.SMOKER, c.FEMALE, c.MALE, c.HEART_FAILURE, c.CANCER, c.COPD, c.DIABETES, c.KIDNEY_DISEASE,
         c.FIBRILLATION, c.ANTICOAGULANT, c.STATIN, *c.LABS, c.ADMISSION),
        after_admission=0.8,
    ),
    "acute": Scenario(
        _acute,
        (c.AGE, c.CREATININE, c.ALBUMIN, c.SYSTOLIC, c.HEART_FAILURE, c.NSAID, c.ADMISSION),
        after_admission=2.2,
    ),
    "order": Scenario(
        _order,
        (c.AGE, c.ALBUMIN, *c.EPISODES, c.HEART_FAILURE, c.FIBRILLATION, c.DIABETES, c.KIDNEY_DISEASE,
         c.NSAID),
    ),
    "diffuse": Scenario(_diffuse, (c.AGE, *c.CONDITIONS, *c.RARE)),
}
# fmt: on
COMPETING = (
    Scenario(_cancer_and_lungs, (c.AGE, c.CANCER, c.COPD, c.SMOKER)),
    Scenario(_bleeding, (c.AGE, c.ANTICOAGULANT, c.NSAID)),
)
