"""Checks on what a model is asked: the kind of time, and whether its training data reaches that far."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats
from ..cohort.at import At, is_landmark, is_table
from ..cohort.cohort import Cohort
from ..cohort.files import Source
from ..cohort.queries import Queries, read_queries
from ..cohort.reading import Reading
from ..errors import SurvflowError
from ..features.visit_clock import number_visits
from .card import Card

MARGIN = 0.25  # how far past the training range, as a share of it, a prediction time may lie
ROUNDING = 1e-9

log = logging.getLogger("survflow.model")


def read_durations(
    values: Iterable[float | str] | float | str, role: str, reading: Reading, clock: str
) -> list[float]:
    """Landmarks or horizons as numbers on the model's clock."""
    listed = [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    numbers = [_visits(value, role) if clock == "visits" else reading.duration(value) for value in listed]
    if not numbers or not all(
        math.isfinite(n) and (n > 0 or (n == 0 and role != "horizon")) for n in numbers
    ):
        least = "above 0" if role == "horizon" else "0 or more"
        raise SurvflowError(f"Give at least one {role}, each a finite time that is {least}.")
    return numbers


def _visits(value: Any, role: str) -> float:
    try:
        if float(value).is_integer():
            return float(value)
    except (TypeError, ValueError):
        pass
    raise SurvflowError(f"This model counts time in visits, so a {role} is a whole number with no unit.")


def read_points(card: Card, data: Source | Cohort, at: At) -> Queries:
    """Records and prediction points on the model's clock. A visit landmark omits those who lack it."""
    if card.clock == "calendar":
        return read_queries(data, at, card.reading)
    if at is not None and not is_table(at):
        _visits(at, "landmark")
    records, points = read_queries(data, at, card.reading)
    records = number_visits(records)
    last = points["subject_id"].map(records.groupby("subject_id")["time"].max())
    time = last.fillna(0) if at is None else points["time"]
    happened = (time <= last) & (time % 1 == 0)
    if not happened.any() or (
        is_table(at) and (not happened.all() or points["prediction_time"].dtype.kind == "M")
    ):
        raise SurvflowError(
            "This model counts time in visits, so each prediction time must be the index, from 0, of a visit "
            "that the subject has had."
        )
    return Queries(records, points.assign(time=time, prediction_time=time)[happened].reset_index(drop=True))


def within_reach(card: Card, points: pd.DataFrame, horizon: float, *, anchored: bool, at: At) -> pd.DataFrame:
    """Where each subject has a time of their own, a few that cannot be answered are left out, and counted.

    If most cannot, the unit or the horizon is at fault; and a table's rows were asked for by name. Those
    points all stay, for `reach` to refuse.
    """
    if is_landmark(at) or is_table(at):
        return points
    time = points["time"].to_numpy(float)
    is_kept = _is_trained_on(card, time, anchored=anchored)
    if anchored:
        is_kept &= horizon <= (card.prediction_times[1] - time) * (1 + ROUNDING)
    if is_kept.all() or is_kept.mean() < 0.5:
        return points
    log.warning(
        "Subjects whose prediction time%s lies outside what the model was trained on, %g to %g from the "
        "origin, are not scored: %s of %s. Choose another time for them with `at`.",
        " or its horizon" * anchored,
        *card.prediction_times,
        f"{(~is_kept).sum():,}",
        f"{len(time):,}",
    )
    return points[is_kept].reset_index(drop=True)


def _is_trained_on(card: Card, time: Floats, *, anchored: bool) -> Bools:
    first, last = card.prediction_times
    slack = 0 if anchored else MARGIN * (last - first)
    return (time >= max(first - slack, 0)) & (time < last if anchored else time <= last + slack)


def _check_times(card: Card, time: Floats, *, anchored: bool) -> None:
    """Refuse prediction times that the training data says nothing about."""
    first, last = card.prediction_times
    if outside := int(np.sum(~_is_trained_on(card, time, anchored=anchored))):
        raise SurvflowError(
            f"{outside} of {len(time)} prediction times lie outside what this model was trained on: "
            f"{first:g} to {last:g} from each subject's origin. Check their unit, or choose others with `at`."
        )


def reach(card: Card, time: Floats, *, anchored: bool, at: At = None) -> float:
    """The longest horizon that can be answered from all of these prediction times.

    Hazards are pooled over prediction times, so a subject's own late time keeps the whole range. A landmark
    has only the follow-up that lay beyond it, or the horizons that the model was tuned for.
    """
    _check_times(card, time, anchored=anchored)
    if anchored:
        return card.prediction_times[1] - float(time.max())
    if is_landmark(at):
        return max(card.longest_horizon - max(float(time.max()) - card.landmarks[0], 0), *card.horizons)
    return card.longest_horizon


def check_horizon(horizon: float, longest: float) -> None:
    if horizon > longest * (1 + ROUNDING):
        raise SurvflowError(
            f"Horizon {horizon:g} is past what the training data supports: from the latest of these "
            f"prediction times, above 0 and up to {longest:g}."
        )
