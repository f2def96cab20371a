"""The cohort flow: what each rule removed."""

from __future__ import annotations

import logging

import numpy as np

from ..arrays import Bools, Ints
from ..errors import SurvflowError
from ..settings import Settings

log = logging.getLogger("survflow.cohort")


class Step(Settings):
    """A rule, with the subjects and records that it removed. One that removed nothing is a remark."""

    rule: str
    subjects: int = 0
    records: int = 0

    def __str__(self) -> str:
        removed = {"subject": self.subjects, "record": self.records}
        counts = " and ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in removed.items() if n)
        return f"{self.rule}: {counts}" if counts else self.rule


class Flow:
    """Keeps count while rules strike subjects off."""

    def __init__(self, steps: list[Step], records_by_subject: Ints) -> None:
        self.steps = list(steps)
        self.kept = np.ones(len(records_by_subject), bool)
        self._records = records_by_subject

    def note(self, remark: str) -> None:
        self.steps.append(Step(rule=remark))

    def drop_records(self, rule: str, count: int) -> None:
        if count:
            self.steps.append(Step(rule=rule, records=count))

    def remove(self, rule: str, subjects: Bools, *, unasked: bool = False) -> None:
        """`unasked` is for a fault in the data, of which the user must hear even without reading the flow."""
        gone = subjects & self.kept
        if not gone.any():
            return
        self.kept &= ~gone
        self.steps.append(Step(rule=rule, subjects=int(gone.sum()), records=int(self._records[gone].sum())))
        if not self.kept.any():
            counts = "; ".join(f"{step.rule}: {step.subjects:,}" for step in self.steps if step.subjects)
            raise SurvflowError(f"No subject is left; {counts}. Check the data and the `cohort` settings.")
        if unasked:
            log.warning("Left out: %s.", self.steps[-1])
