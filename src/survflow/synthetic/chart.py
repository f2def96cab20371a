"""Writing visits down as records, among the codes that mean nothing."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from . import clinic
from .patients import Findings, Patients

REPEAT_SHARE = 0.1  # of later visits that record a lasting condition or drug again
IRRELEVANT_PER_VISIT = 1.3
HABITUAL_CODES = 4  # half of a subject's irrelevant records repeat this few codes of their own
_KINDS = ("DX", "RX", "PROC", "DX", "LAB")
_LAB_MEDIAN = np.array([lab.median for lab in clinic.LABS.values()])
_LAB_LOG_STD = np.array([lab.log_std for lab in clinic.LABS.values()])


class Chart:
    """The records of a batch of subjects, who are numbered from 0."""

    def __init__(self, patients: Patients, irrelevant_codes: int, rng: np.random.Generator) -> None:
        static = (clinic.AGE, clinic.FEMALE, clinic.MALE, clinic.SMOKER)
        named = (*static, clinic.CLINIC_VISIT, *clinic.EPISODES, *clinic.LASTING, *clinic.LABS, *clinic.RARE)
        other = (f"{_KINDS[number % len(_KINDS)]}//other_{number:04}" for number in range(irrelevant_codes))
        self._codes, self._first_irrelevant = pd.Index([*named, *other]), len(named)
        self._irrelevant_codes, self._rng = irrelevant_codes, rng
        self._habits = self._draw_irrelevant(len(patients) * HABITUAL_CODES).reshape(len(patients), -1)
        self._parts: list[tuple[Ints, Floats, Ints, Floats]] = []

        everyone, timeless = np.arange(len(patients)), np.full(len(patients), np.nan)
        facts = np.array([np.ones(len(patients), bool), patients.female, ~patients.female, patients.smoker])
        fact, who = np.nonzero(facts)
        age = np.where(
            fact == 0, (clinic.MEAN_AGE + clinic.AGE_STD * patients.age[who].astype(float)), np.nan
        )
        self._add(everyone, timeless, who, fact, age.round(1))

    def note(self, subjects: Ints, patients: Patients, findings: Findings) -> None:
        """Record the visit that these subjects have just had."""
        now, rng = patients.last_visit, self._rng

        who = np.flatnonzero(patients.when(clinic.ADMISSION) != now)
        self._add(subjects, now, who, np.full(len(who), self._codes.get_loc(clinic.CLINIC_VISIT)))

        episode, who = np.nonzero(patients.episode == now)
        self._add(subjects, now, who, self._codes.get_indexer(pd.Index(clinic.EPISODES))[episode])

        again = (patients.onset < now) & (rng.random(patients.onset.shape) < REPEAT_SHARE)
        lasting, who = np.nonzero((patients.onset == now) | again)
        self._add(subjects, now, who, self._codes.get_indexer(pd.Index(clinic.LASTING))[lasting])

        lab, who = np.nonzero(findings.measured)
        value = (_LAB_MEDIAN[lab] * np.exp(_LAB_LOG_STD[lab] * patients.lab[lab, who])).round(1)
        self._add(subjects, now, who, self._codes.get_indexer(pd.Index(clinic.LABS))[lab], value)

        who = np.flatnonzero(findings.rare >= 0)
        self._add(subjects, now, who, self._codes.get_indexer(pd.Index(clinic.RARE))[findings.rare[who]])

        if self._irrelevant_codes:
            self._note_irrelevant(subjects, now)

    def records(self, subject_ids: Ints, exits: Floats) -> pd.DataFrame:
        """Each subject's records up to their exit, in time order; a negative id leaves a subject out."""
        subject, time, code, value = (np.concatenate(column) for column in zip(*self._parts, strict=True))
        rows = np.flatnonzero((subject_ids[subject] >= 0) & ~(time >= exits[subject]))
        rows = rows[np.argsort(subject[rows], kind="stable")]
        return pd.DataFrame(
            {
                "subject_id": subject_ids[subject[rows]],
                "time": time[rows],
                "code": pd.Categorical.from_codes(code[rows], self._codes),
                "numeric_value": value[rows],
            }
        )

    def _note_irrelevant(self, subjects: Ints, now: Floats) -> None:
        rng = self._rng
        who = np.arange(len(subjects)).repeat(rng.poisson(IRRELEVANT_PER_VISIT, len(subjects)))
        habit = self._habits[subjects[who], rng.integers(HABITUAL_CODES, size=len(who))]
        number = np.where(rng.random(len(who)) < 0.5, habit, self._draw_irrelevant(len(who)))
        who, number = np.divmod(np.unique(who * self._irrelevant_codes + number), self._irrelevant_codes)
        value = ((5 + number % 97) * rng.lognormal(0, 0.3, len(who))).round(1)
        is_lab = number % len(_KINDS) == _KINDS.index("LAB")
        self._add(subjects, now, who, self._first_irrelevant + number, np.where(is_lab, value, np.nan))

    def _draw_irrelevant(self, count: int) -> Ints:
        """Zipf's law, flattened at the top."""
        return (10 * (1 + self._irrelevant_codes / 10) ** self._rng.random(count) - 10).astype(int)

    def _add(self, subjects: Ints, now: Floats, who: Ints, code: Ints, value: Floats | None = None) -> None:
        self._parts.append(
            (subjects[who], now[who], code, np.full(len(who), np.nan) if value is None else value)
        )
