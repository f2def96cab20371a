"""What a model says about itself. It holds no patient's id or value."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from ..cohort.reading import Reading
from ..cohort.splits import SplitRule
from ..settings import Settings

Parameters = dict[str, bool | int | float | str]


class Trial(Settings):
    """One candidate that the search tried."""

    number: int
    member: str  # "encoder+head", or one of auto's: "additive", "mlp", "boosted", "trees", "lstm"
    parameters: Parameters
    state: Literal["complete", "pruned", "failed"]
    score: float | None  # out-of-fold negative log-likelihood on the shared grid; lower is better
    seconds: float
    weight: float = 0.0  # its share of the final blend
    curves: dict[str, tuple[float, ...]] = Field(default={})  # `train_loss`, `validation_score`; by epoch


class Finding(Settings):
    """Something that went wrong in training, and what to do about it."""

    name: str
    message: str
    remedy: str


class Coefficient(Settings):
    feature: str
    cause: int
    value: float
    standard_error: float | None = None


class Card(Settings):
    """Times are in the cohort's unit, or in visits where `clock` says so."""

    reading: Reading
    clock: Literal["calendar", "visits"]
    causes: tuple[int, ...]
    landmarks: tuple[float, ...]
    horizons: tuple[float, ...]
    longest_horizon: float
    prediction_times: tuple[float, float]  # the range in which it answers
    subjects: int
    events: int
    seed: int
    score: float | None = None  # the blend's, on the scale of a trial's
    trials: tuple[Trial, ...] = ()
    findings: tuple[Finding, ...] = ()
    coefficients: tuple[Coefficient, ...] = ()
    split: SplitRule | None = None  # None: trained on the whole cohort
    fingerprint: str | None = None  # of the cohort before it was split
