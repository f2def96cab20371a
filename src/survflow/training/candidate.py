"""What one trial produces, and what it is told while it runs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ..arrays import Floats
from ..models.members import Member


class Diverged(ArithmeticError):
    """The loss turned non-finite; the trial is void."""


class OutOfTime(TimeoutError):
    """The budget ended before the trial had anything to show."""


@dataclass(frozen=True)
class Candidate:
    member: Member
    risks: Floats  # (scored rows, causes, times) out of fold; NaN in folds that no copy left out


@dataclass
class Monitor:
    """Keeps a trial's curves, and says when to stop: no more progress, or no more time."""

    deadline: float = math.inf
    may_abandon: bool = False  # an earlier trial can serve as the model
    report: Callable[[int, float], None] | None = None  # may raise, to prune the trial
    curves: dict[str, list[float]] = field(default_factory=lambda: {"train_loss": [], "validation_score": []})

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def check_time(self, needed: float = 0.0) -> None:
        """Give up on the trial if so many more seconds are not to be had, unless it must become the model."""
        if self.may_abandon and time.monotonic() + needed > self.deadline:
            raise OutOfTime

    def apart(self) -> Monitor:
        """The same clock, for other work than this trial's."""
        return Monitor(self.deadline, self.may_abandon)

    def record(self, score: float, loss: float | None = None) -> bool:
        """Whether this is the best score so far."""
        if not math.isfinite(score) or not math.isfinite(loss or 0):
            raise Diverged
        scores = self.curves["validation_score"]
        scores.append(score)
        if loss is not None:
            self.curves["train_loss"].append(loss)
        if self.report:
            self.report(len(scores) - 1, score)
        return score <= min(scores)

    def should_stop(self, patience: int) -> bool:
        scores = self.curves["validation_score"]
        return self.out_of_time or min(scores[-patience:]) > min(scores[:-patience], default=math.inf) - 2e-5
