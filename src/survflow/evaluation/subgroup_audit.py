"""The audit of subgroups: whether the model serves one level clearly worse than the others."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .audit import Audit
from .disclosure import SMALLEST_COUNT
from .scores import ESTIMATORS, QUESTION

SHORTFALL = 0.1  # of C; smaller gaps are usual where levels differ in their mix of cases
MISCALIBRATION = 1.25  # of observed / expected, either way


def audit_subgroups(subgroups: pd.DataFrame) -> Audit:
    """Each level is set against the column's other levels, allowing for the number of comparisons.

    The whole cohort would be an unfair mark: within a band of age, age no longer helps to rank.
    """
    if subgroups.empty:
        return _audit(True, "None was named; list columns in evaluation.subgroups.")
    judged = subgroups[subgroups["events"] >= SMALLEST_COUNT].dropna(subset="value")
    ranking = _against_others(judged[judged["metric"] == "c_index"])
    ratios = judged[judged["metric"] == "observed_expected"]
    calibration = _against_others(ratios, logarithmic=True)
    if ranking.empty and calibration.empty:
        return _audit(True, "Too few levels have enough events to be compared.")

    convincing = ndtri(1 - 0.025 / (len(ranking) + len(calibration)))
    ranks_worse = -ranking["gap"] > np.maximum(SHORTFALL, convincing * ranking["error"])
    is_off = ~calibration["value"].between(1 / MISCALIBRATION, MISCALIBRATION)
    is_off &= calibration["gap"].abs() > convincing * calibration["error"]
    faults = pd.concat([ranking[ranks_worse], calibration[is_off]]).drop_duplicates(
        ["column", "level", "metric"]
    )
    if faults.empty:
        return _audit(True, f"No level of {', '.join(subgroups['column'].unique())} is clearly served worse.")
    described = (
        f"{f['column']} {f['level']} ({ESTIMATORS[f['metric']]} {f['value']:.2f} against {f['others']:.2f}, "
        f"at landmark {f['landmark']:g} and horizon {f['horizon']:g})"
        for f in faults.to_dict("records")
    )
    return _audit(False, f"Served worse than the other levels: {'; '.join(described)}.")


def _against_others(levels: pd.DataFrame, *, logarithmic: bool = False) -> pd.DataFrame:
    """Adds `others`, their mean weighted by events; the `gap` to it; and that gap's standard `error`."""
    figures = levels[["value", "low", "high"]].astype(float)
    figures = figures.apply(np.log) if logarithmic else figures
    variance, events = ((figures["high"] - figures["low"]) / (2 * ndtri(0.975))) ** 2, levels["events"]
    own = pd.DataFrame(
        {"events": events, "total": events * figures["value"], "variance": events**2 * variance}
    )
    rest = own.groupby([levels[key] for key in (*QUESTION, "column")]).transform("sum") - own
    others = rest["total"] / rest["events"]
    return levels.assign(
        others=np.exp(others) if logarithmic else others,
        gap=figures["value"] - others,
        error=(variance + rest["variance"] / rest["events"] ** 2) ** 0.5,
    )[rest["events"] > 0]


def _audit(passed: bool, message: str) -> Audit:
    return Audit(name="subgroups", passed=passed, message=message)
