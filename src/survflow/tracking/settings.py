"""What a version must show to become the champion, and the record of what it showed."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from ..settings import Settings


class PromotionSettings(Settings):
    automatic: bool = True  # off: a run judges its version, and leaves the promotion to a person
    minimum_gain: Annotated[float, Field(ge=0, lt=1)] = 0.01  # as a share of the Brier score to beat
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05  # the chance of any lucky promotion on one test set
    calibration_factor: Annotated[float, Field(gt=1)] = 1.5  # how far observed over expected may be from 1
    subgroup_auc: Annotated[float, Field(ge=0, le=1)] = 0.5
    # A model that only matches the count of visits is still scored honestly, so that is just a warning.
    waived_audits: tuple[str, ...] = ("length_bias",)


class PairedTest(Settings):
    """One paired test of Brier scores, averaged over landmarks, horizons and causes."""

    brier: float
    brier_to_beat: float
    standard_error: float  # of their difference
    subjects: int
    fingerprint: str  # of the cohort that the subjects came from

    @property
    def gain(self) -> float:
        return 1 - self.brier / self.brier_to_beat if self.brier_to_beat else 0.0


class Decision(Settings):
    """Stored on the model version."""

    version: int
    champion: int | None  # at the time; None where the version had only the covariate-free model to beat
    outcome: Literal["promoted", "recommended", "refused", "overridden", "rolled back"]
    reasons: tuple[str, ...]
    test: PairedTest | None = None
    p_value: float | None = None
    level: float | None = None  # what the p-value had to be below
    test_set_uses: int = 0  # this one included

    @property
    def promoted(self) -> bool:
        return self.outcome in ("promoted", "overridden")

    def sentences(self, name: str) -> list[str]:
        version = f"{name}/{self.version}"
        opening = {
            "promoted": f"{version} is the champion.",
            "overridden": f"{version} is the champion, by an override.",
            "recommended": f"{version} passed the gate, and waits for `survflow promote`.",
            "refused": f"{version} was not promoted.",
            "rolled back": f"{version} was rolled back.",
        }
        return [opening[self.outcome], *self.reasons]
