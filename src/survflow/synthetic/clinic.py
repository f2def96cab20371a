"""The made-up clinic's catalogue: what can be diagnosed, prescribed and measured, and how often."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Onset(NamedTuple):
    """A lasting condition or prescription. `after` holds log rate ratios for what a subject already has."""

    rate: float  # a year, at the mean age
    age: float  # log rate ratio per standard deviation of age
    after: dict[str, float]


class Lab(NamedTuple):
    """A log-normal measurement. `shifts` moves its resting level, in standard deviations."""

    median: float
    log_std: float
    ordered: float  # the share of visits that measure it
    shifts: dict[str, float]


AGE, FEMALE, MALE, SMOKER = "age", "sex=female", "sex=male", "smoker=yes"
MEAN_AGE, AGE_STD = 66.0, 12.0
CLINIC_VISIT, ADMISSION = "VISIT//clinic", "VISIT//admission"

HYPERTENSION, DIABETES, KIDNEY_DISEASE = "DX//hypertension", "DX//diabetes", "DX//kidney_disease"
HEART_FAILURE, FIBRILLATION, COPD, CANCER = "DX//heart_failure", "DX//fibrillation", "DX//copd", "DX//cancer"
STATIN, ANTICOAGULANT, NSAID = "RX//statin", "RX//anticoagulant", "RX//nsaid"
INFECTION, SURGERY, REVIEW = "DX//infection", "PROC//surgery", "PROC//medication_review"
CREATININE, HBA1C, ALBUMIN, SYSTOLIC = "LAB//creatinine", "LAB//hba1c", "LAB//albumin", "LAB//systolic"

CONDITIONS = {
    HYPERTENSION: Onset(0.08, 0.4, {}),
    DIABETES: Onset(0.04, 0.2, {HYPERTENSION: 0.5}),
    KIDNEY_DISEASE: Onset(0.025, 0.5, {HYPERTENSION: 0.5, DIABETES: 0.8}),
    HEART_FAILURE: Onset(0.025, 0.5, {HYPERTENSION: 0.5, FIBRILLATION: 0.9}),
    FIBRILLATION: Onset(0.035, 0.5, {HEART_FAILURE: 0.9}),
    COPD: Onset(0.02, 0.3, {}),
    CANCER: Onset(0.015, 0.4, {COPD: 0.5}),
}
DRUGS = {
    STATIN: Onset(0.03, 0.2, {HYPERTENSION: 1.0, DIABETES: 1.5}),
    ANTICOAGULANT: Onset(0.01, 0.1, {FIBRILLATION: 3.7}),
    NSAID: Onset(0.06, 0.0, {}),
}
LASTING = CONDITIONS | DRUGS

# The share of a healthy subject's visits with each episode; chronic conditions raise it.
EPISODES = {ADMISSION: 0.06, INFECTION: 0.12, SURGERY: 0.08, REVIEW: 0.15}

LABS = {
    CREATININE: Lab(85, 0.25, 0.35, {KIDNEY_DISEASE: 1.6, HEART_FAILURE: 0.4, NSAID: 0.2}),
    HBA1C: Lab(39, 0.18, 0.2, {DIABETES: 2.0}),
    ALBUMIN: Lab(41, 0.09, 0.3, {CANCER: -1.2, HEART_FAILURE: -0.5, KIDNEY_DISEASE: -0.4}),
    SYSTOLIC: Lab(128, 0.12, 0.45, {HYPERTENSION: 0.9, HEART_FAILURE: -0.8}),
}

# Uncommon diagnoses, each with an effect that only the `diffuse` scenario uses.
RARE = tuple(f"DX//rare_{number:03}" for number in range(200))
RARE_EFFECTS = 0.15 + 0.6 * np.sin(2.4 * np.arange(len(RARE)))
RARE_SHARE = 0.4  # of visits that record one
