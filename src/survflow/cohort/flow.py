"""The cohort flow: what each rule removed."""

from __future__ import annotations

import logging

import numpy as np

from ..arrays import Bools, Ints
from ..errors import SurvflowError
from ..settings import Settings

log = logging.getLogger("survflow.cohort")


class Step(Settings):
    """A rule, and how many subjects and records it removed. A rule that only changed something says how much."""

    rule: str
    subjects: int = 0
    records: int = 0


class Flow:
    """Keeps count while rules strike subjects off."""

    def __init__(self, steps: list[Step], subject_of_record: Ints, subjects: int) -> None:
        self.steps = list(steps)
        self.kept = np.ones(subjects, bool)
        self._records = np.bincount(subject_of_record, minlength=subjects)

    def note(self, rule: str, records: int = 0) -> None:
        self.steps.append(Step(rule=rule, records=records))

    def remove(self, rule: str, subjects: Bools) -> None:
        gone = subjects & self.kept
        if gone.any():
            self.kept &= ~gone
            self.steps.append(
                Step(rule=rule, subjects=int(gone.sum()), records=int(self._records[gone].sum()))
            )
            if not self.kept.any():
                counts = "; ".join(f"{step.rule}: {step.subjects:,}" for step in self.steps if step.subjects)
                raise SurvflowError(
                    f"No subject is left ({counts}). Check the ids and the `cohort` settings."
                )
