"""The report's charts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...models.card import Trial
from ..disclosure import SMALLEST_COUNT
from .chart import Axis, Chart, Series

GROUPS = {
    1: [("Everyone", "model")],
    2: [("Lower risk", "low"), ("Higher risk", "high")],
    3: [("Low risk", "low"), ("Middle", "middle"), ("High risk", "high")],
}


def risk_groups(rows: pd.DataFrame, unit: str) -> Chart | None:
    groups = [group for _, group in rows.groupby("group")]
    if not groups:
        return None
    series = [
        Series(label, style, group["time"], group["incidence"], "steps")
        for (label, style), group in zip(GROUPS[len(groups)], groups, strict=True)
    ]
    time = Axis(f"Time after the landmark{unit and ', in' + unit}", 0, rows["horizon"].max())
    return Chart(time, Axis("Had the event", 0, rows["incidence"].max(), percent=True), series)


def calibration(rows: pd.DataFrame) -> Chart | None:
    rows = rows[rows["subjects"] >= SMALLEST_COUNT]
    if rows.empty:
        return None
    top = float(rows[["predicted", "high"]].max().max())
    series = [
        Series("Perfect", "reference", [0, 1], [0, 1]),
        Series("Model", "model", rows["predicted"], rows["observed"], "dots", rows["low"], rows["high"]),
    ]
    return Chart(Axis("Predicted risk", 0, top, percent=True), Axis("Observed", 0, top, percent=True), series)


def decisions(rows: pd.DataFrame) -> Chart | None:
    if rows.empty:
        return None
    threshold, top = rows["threshold"], max(float(rows["high"].max()), 0.001)
    series = [
        Series("Treat none", "reference", [0, 1], [0, 0]),
        Series("Treat all", "middle", threshold, rows["treat_all"]),
        Series("Model", "model", threshold, rows["net_benefit"], "line", rows["low"], rows["high"]),
    ]
    x = Axis("Risk at which one would act", 0, threshold.max(), percent=True)
    return Chart(x, Axis("Net benefit", -top / 10, top), series)


def tuning(trials: Sequence[Trial]) -> Chart | None:
    scored = [trial for trial in trials if trial.state == "complete" and trial.score is not None]
    if len(scored) < 2:
        return None
    number, score = np.array([(trial.number, trial.score) for trial in scored]).T
    blended = np.array([trial.weight > 0 for trial in scored])
    series = [
        Series("Best so far", "reference", number, np.minimum.accumulate(score), "steps"),
        Series("Tried", "middle", number[~blended], score[~blended], "dots"),
        Series("In the model", "model", number[blended], score[blended], "dots"),
    ]
    x = Axis("Trial", number.min(), number.max(), whole=True)
    return Chart(x, Axis("Lower is better", score.min(), score.max()), series)
