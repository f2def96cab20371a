"""The landmarks and horizons that a model is tuned for, and whether the data can answer them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..errors import SurvflowError
from ..features.points import Spells
from ..features.rounding import significant, significant_floor
from ..features.visit_clock import count_in_visits
from ..models.asking import read_durations

Times = Sequence[float | str] | None


def follow_up_of(outcomes: pd.DataFrame) -> Spells:
    entry = outcomes["entry"].to_numpy(float).clip(0) if "entry" in outcomes else np.zeros(len(outcomes))
    return Spells(entry, outcomes["time"].to_numpy(float), outcomes["event"].to_numpy(np.int64))


def followed_until(subjects: Spells) -> float:
    """The time up to which enough subjects are still followed to estimate a hazard."""
    times = np.sort(subjects.time)
    return float(times[-int(np.clip(len(times) // 50, 1, 10))])


def choose_questions(
    cohort: Cohort, landmarks: Times, horizons: Times, clock: Literal["calendar", "visits"] = "calendar"
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Landmarks and horizons as numbers on the given clock. Those left out are chosen from the cohort."""
    timeline = count_in_visits(cohort) if clock == "visits" else cohort
    subjects = follow_up_of(timeline.outcomes)
    if not (subjects.event[subjects.time > subjects.entry] > 0).any():
        raise SurvflowError(
            f"None of the {len(subjects)} subjects has an event during follow-up, so there is nothing to "
            "learn. Check the event column: 0 is censored, and 1 or more is a cause."
        )
    if landmarks is None:
        marks = _landmarks(timeline, subjects, whole=clock == "visits")
    else:
        marks = tuple(sorted(set(read_durations(landmarks, "landmark", cohort.reading, clock))))
    if empty := [mark for mark in marks if not len(subjects.at_risk(mark))]:
        raise SurvflowError(
            f"No subject is at risk at landmark {empty[0]:g}. Follow-up runs from about "
            f"{subjects.entry.min():.2g} to {significant_floor(followed_until(subjects)):g}."
        )
    longest = followed_until(subjects) - marks[0]
    if horizons is None:
        return marks, (1.0,) if clock == "visits" else _horizons(subjects, marks[0], longest)
    reach = tuple(sorted(set(read_durations(horizons, "horizon", cohort.reading, clock))))
    if reach[-1] > longest:
        raise SurvflowError(
            f"Horizon {reach[-1]:g} is past what the training data supports: from landmark {marks[0]:g}, "
            f"horizons above 0 and up to {significant_floor(max(longest, 0)):g}."
        )
    return marks, reach


def _landmarks(cohort: Cohort, subjects: Spells, *, whole: bool) -> tuple[float, ...]:
    """The start, or a time when many have entered; and a later one where visits go on."""
    first = 0.0
    if np.mean(subjects.entry > 0) > 0.5:
        choices = [significant(time, 2) for time in np.quantile(subjects.entry, np.linspace(0.1, 0.9, 9))]
        first = max(np.ceil(choices) if whole else choices, key=lambda at: len(subjects.at_risk(at)))
    times = cohort.records["time"].to_numpy(float)
    events = subjects.time[(subjects.event > 0) & (subjects.time > first)]
    if not (times > first).any() or len(events) < 30:
        return (float(first),)
    later = min(np.median(times[times > first]), np.quantile(events, 0.35))
    later = np.floor(later) if whole else significant(later, 2 if first else 1)
    return (float(first), float(later)) if later > first and len(subjects.at_risk(later)) else (float(first),)


def _horizons(subjects: Spells, landmark: float, longest: float) -> tuple[float, ...]:
    """Round times by which about a third and two thirds of the events have happened."""
    ahead = subjects.take(subjects.at_risk(landmark)).since(landmark)
    events = ahead.time[ahead.event > 0]
    if longest <= 0 or not len(events):
        raise SurvflowError(
            f"Too few subjects are followed past landmark {landmark:g}; choose an earlier one."
        )
    limit = significant_floor(min(longest, float(np.quantile(ahead.time, 0.8))), 1)
    return tuple(sorted({min(significant(time, 1), limit) for time in np.quantile(events, [0.35, 0.7])}))
