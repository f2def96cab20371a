"""What monitoring compares with, and what it finds. None of it is about any one patient."""

from __future__ import annotations

from typing import Literal

from ..settings import Settings

UNKNOWN_TOLERANCE = 0.05  # rise in the share of records whose code the model does not know

Kind = Literal["codes", "value", "risk"]


class Histogram(Settings):
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    count: int


class Profile(Settings):
    """Holds only codes that the model knows and that many subjects have."""

    records: int
    codes: dict[str, float]  # share of the records
    unknown_share: float
    values: dict[str, Histogram]  # of each subject's latest value
    risks: dict[int, Histogram]  # by cause


class Shift(Settings):
    kind: Kind
    name: str
    index: float
    drifted: bool


class Drift(Settings):
    subjects: int
    unknown_share: float
    usual_unknown_share: float
    shifts: tuple[Shift, ...]  # largest first
    missing_codes: tuple[str, ...]  # common before, and absent now

    @property
    def alarms(self) -> list[str]:
        drifted = [shift for shift in self.shifts if shift.drifted]
        alarms = [f"{shift.name} has shifted (stability index {shift.index:.2f})." for shift in drifted]
        if self.unknown_share > self.usual_unknown_share + UNKNOWN_TOLERANCE:
            alarms.append(
                f"{self.unknown_share:.0%} of records have codes that the model does not know, "
                f"up from {self.usual_unknown_share:.0%}."
            )
        return alarms + [f"The code {code} no longer appears." for code in self.missing_codes]


class Calibration(Settings):
    scores: tuple[dict[str, float | str | None], ...]  # rows of `metrics`
    alarms: tuple[str, ...]
    notes: tuple[str, ...]


class Findings(Settings):
    model: str
    drift: Drift
    calibration: Calibration | None
    retrained: int | None = None  # the version that a retraining gave
    promoted: bool = False

    @property
    def alarms(self) -> list[str]:
        return [*self.drift.alarms, *(self.calibration.alarms if self.calibration else ())]
