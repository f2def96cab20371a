"""Patients' state and how a visit changes it.

Everything in the state can be worked out from the record so far. That is what makes the true risk a
function of the record, and so something that a perfect model could reach.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from .clinic import AGE_STD, CONDITIONS, EPISODES, LABS, LASTING, RARE, RARE_EFFECTS, RARE_SHARE

_ROW = {code: row for table in (LASTING, EPISODES, LABS) for row, code in enumerate(table)}
_LOG_ONSET_RATE = np.log([[onset.rate] for onset in LASTING.values()]).astype(np.float32)
_ONSET_BY_AGE = np.array([[onset.age] for onset in LASTING.values()], np.float32)
_ONSET_AFTER = np.array(
    [[row.after.get(code, 0) for code in LASTING] for row in LASTING.values()], np.float32
)
_EPISODE_SHARE = np.array([[share] for share in EPISODES.values()], np.float32)
_LAB_ORDERED = np.array([[lab.ordered] for lab in LABS.values()], np.float32)
_LAB_SHIFTS = np.array([[lab.shifts.get(code, 0) for code in LASTING] for lab in LABS.values()], np.float32)
YEARS_BEFORE_FIRST_VISIT = 5.0  # the first visit records the conditions gathered over this time


class Findings(NamedTuple):
    """What a visit found, beyond the conditions and episodes that the state dates."""

    measured: Bools  # (labs, patients)
    rare: Ints  # index into RARE, or -1


@dataclass
class Patients:
    """Patients lie along the last axis. Times are years from the origin; age and labs are standardised."""

    age: Floats  # at the origin
    female: Bools
    smoker: Bools
    last_visit: Floats
    onset: Floats  # (lasting codes, patients): first recorded, or +inf
    episode: Floats  # (episodes, patients): last recorded, or -inf
    lab: Floats  # (labs, patients): the last value
    lab_usual: Floats  # a running mean of the values before it
    rare_burden: Floats  # the summed effects of rare diagnoses, fading from visit to visit

    @classmethod
    def new(cls, first_visit: Floats, rng: np.random.Generator) -> Patients:
        """Patients who are about to have their first visit."""
        count = len(first_visit)
        return cls(
            age=rng.standard_normal(count, np.float32).clip(-3, 3),
            female=rng.random(count) < 0.5,
            smoker=rng.random(count) < 0.2,
            last_visit=first_visit - YEARS_BEFORE_FIRST_VISIT,
            onset=np.full((len(LASTING), count), np.inf),
            episode=np.full((len(EPISODES), count), -np.inf),
            lab=np.zeros((len(LABS), count), np.float32),
            lab_usual=np.zeros((len(LABS), count), np.float32),
            rare_burden=np.zeros(count),
        )

    def __len__(self) -> int:
        return len(self.age)

    def take(self, rows: Ints) -> Patients:
        return Patients(**{name: array.take(rows, axis=-1) for name, array in vars(self).items()})

    def put(self, rows: Ints, others: Patients) -> None:
        for name, array in vars(self).items():
            array[..., rows] = getattr(others, name)

    def age_now(self) -> Floats:
        """Standardised age at the last visit."""
        return self.age + self.last_visit / AGE_STD

    def has(self, code: str) -> Bools:
        return np.isfinite(self.when(code))

    def when(self, code: str) -> Floats:
        """When a lasting code was first recorded, or an episode last."""
        times: Floats = (self.onset if code in LASTING else self.episode)[_ROW[code]]
        return times

    def in_order(self, earlier: str, later: str) -> Bools:
        return self.has(earlier) & self.has(later) & (self.when(earlier) < self.when(later))

    def level(self, lab: str) -> Floats:
        values: Floats = self.lab[_ROW[lab]]
        return values

    def trend(self, lab: str) -> Floats:
        """How far the last value lies above the patient's own usual one."""
        values: Floats = self.level(lab) - self.lab_usual[_ROW[lab]]
        return values

    def illness(self) -> Floats:
        """The number of chronic conditions."""
        count: Floats = np.isfinite(self.onset[: len(CONDITIONS)]).sum(axis=0, dtype=np.float32)
        return count

    def wait(self, visit_rate: float, rng: np.random.Generator) -> Floats:
        """Years to the next visit, from any moment: the ill come more often."""
        return rng.standard_exponential(len(self)) / (visit_rate * (1 + 0.4 * self.illness()))

    def visit(self, now: Floats, rng: np.random.Generator, *, full_panel: bool = False) -> Findings:
        """Update every patient in place with a visit at `now`."""
        gap = (now - self.last_visit).astype(np.float32)
        self.last_visit = now

        had = np.isfinite(self.onset)
        rate = np.exp(_LOG_ONSET_RATE + _ONSET_BY_AGE * self.age + _ONSET_AFTER @ had.astype(np.float32))
        begins = ~had & (rng.random(had.shape, np.float32) > np.exp(-rate * gap))
        np.copyto(self.onset, now, where=begins)

        happens = rng.random(self.episode.shape, np.float32) < _EPISODE_SHARE * (1 + 0.2 * self.illness())
        np.copyto(self.episode, now, where=happens)

        measured = full_panel | (rng.random(self.lab.shape, np.float32) < _LAB_ORDERED)
        resting = _LAB_SHIFTS @ (had | begins).astype(np.float32)
        usual = (self.lab + self.lab_usual) / 2
        noise = rng.standard_normal(self.lab.shape, np.float32)
        value = (
            resting + noise if full_panel else 0.55 * self.lab + 0.3 * usual + 0.15 * resting + 0.5 * noise
        )
        self.lab_usual = np.where(measured, value if full_panel else usual, self.lab_usual)
        self.lab = np.where(measured, value, self.lab)

        draw = rng.random(len(self)) / RARE_SHARE
        rare = np.where(draw < 1, (len(RARE) * draw**2).astype(int), -1)  # low numbers are the commoner
        self.rare_burden = self.rare_burden * np.exp(-gap / 8) + np.where(rare >= 0, RARE_EFFECTS[rare], 0)
        return Findings(measured, rare)
