"""A batch of subjects run forward, visit by visit, until each has an event or follow-up ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .chart import Chart
from .hazard import Hazard
from .patients import Patients
from .settings import SimulationSettings

HISTORY = (1.0, 4.0)  # the shortest and longest record before the origin, in years


@dataclass(frozen=True)
class Snapshot:
    """Subjects as they stood at a landmark. Only the entries of those who reached it mean anything."""

    patients: Patients
    endured: Floats  # cumulative hazard since the origin, without the unseen noise


@dataclass(frozen=True)
class Course:
    """What became of each subject, before dropout and delayed entry. Times are in years."""

    chart: Chart
    age: Floats
    time: Floats
    event: Ints
    snapshots: dict[float, Snapshot]


def run_forward(
    count: int, landmarks: Sequence[float], settings: SimulationSettings, rng: np.random.Generator
) -> Course:
    """The landmarks take no random draws, so they change neither the records nor the outcomes."""
    patients, chart = _up_to_origin(count, settings, rng)
    subjects, now, endured = np.arange(count), np.zeros(count), np.zeros(count)
    snapshots = {landmark: Snapshot(patients.take(subjects), np.zeros(count)) for landmark in landmarks}
    course = Course(chart, patients.age, np.full(count, settings.follow_up), np.zeros(count, int), snapshots)

    # The event comes when the cumulative hazard, times the unseen factor, passes a unit exponential.
    tolerance = rng.standard_exponential(count) / np.exp(settings.noise_std * rng.standard_normal(count))
    hazard = Hazard(settings)
    while len(subjects):
        stop = np.minimum(now + patients.wait(settings.visit_rate, rng), settings.follow_up)
        rates = hazard.rates(patients).cumsum(axis=0)
        total = rates[-1]

        for landmark, snapshot in snapshots.items():
            rows = np.flatnonzero((now <= landmark) & (landmark < stop))
            passing = patients.take(rows)
            snapshot.patients.put(subjects[rows], passing)
            exposure = hazard.exposure(passing, now[rows], np.full(len(rows), landmark))
            snapshot.endured[subjects[rows]] = endured[rows] + total[rows] * exposure

        spare = (tolerance[subjects] - endured) / total
        exposure = hazard.exposure(patients, now, stop)
        rows = np.flatnonzero(exposure >= spare)
        course.time[subjects[rows]] = hazard.time_of(spare[rows], patients.take(rows), now[rows], stop[rows])
        course.event[subjects[rows]] = 1 + (rates[:, rows] < rng.random(len(rows)) * total[rows]).sum(axis=0)

        rows = np.flatnonzero((exposure < spare) & (stop < settings.follow_up))
        patients, subjects, now = patients.take(rows), subjects[rows], stop[rows]
        endured = (endured + total * exposure)[rows]
        chart.note(subjects, patients, patients.visit(now, rng))
    return course


def _up_to_origin(
    count: int, settings: SimulationSettings, rng: np.random.Generator
) -> tuple[Patients, Chart]:
    """A history in which no event can happen, and then the index visit at time 0."""
    subjects, now = np.arange(count), -rng.uniform(*HISTORY, count)
    everyone = Patients.new(now, rng)
    chart = Chart(everyone, settings.irrelevant_codes, rng)
    chart.note(subjects, everyone, everyone.visit(now, rng, full_panel=True))
    while len(subjects):
        patients = everyone.take(subjects)
        now = np.minimum(now + patients.wait(settings.visit_rate, rng), 0)
        chart.note(subjects, patients, patients.visit(now, rng))
        everyone.put(subjects, patients)
        subjects, now = subjects[now < 0], now[now < 0]
    return everyone, chart
