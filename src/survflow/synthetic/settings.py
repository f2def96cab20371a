"""The simulator's knobs, and the thresholds of its checks."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ..settings import Settings

ScenarioName = Literal["chronic", "acute", "order", "diffuse"]
MOST_YEARS = 100


class SimulationSettings(Settings):
    """Rates and spans are in years; `landmarks` and `horizons` are in the cohort's unit."""

    model_config = ConfigDict(allow_inf_nan=False)

    subjects: PositiveInt = 3000
    seed: NonNegativeInt = 0
    scenario: ScenarioName = "chronic"
    causes: Annotated[int, Field(ge=1, le=3)] = 1

    signal: Annotated[float, Field(ge=0, le=5)] = 1.0  # multiplies every effect on the log hazard
    noise_std: Annotated[float, Field(ge=0, le=5)] = 0.0  # of a subject's log hazard, unseen in the record
    base_hazard: PositiveFloat = 0.2  # of cause 1 at the origin, with no signal
    hazard_trend: Annotated[float, Field(ge=-5, le=5)] = 0.0  # change in the log hazard a year
    time_scale: PositiveFloat = 1.0  # units of time in a year

    censoring_rate: Annotated[float, Field(ge=0, lt=1)] = 0.3  # the share of subjects to be censored
    censoring_dependence: Annotated[float, Field(ge=-5, le=5)] = 0.0  # log dropout rate per 12 years of age
    follow_up: Annotated[float, Field(gt=0, le=MOST_YEARS)] = 40.0  # whoever is left then is censored
    delayed_entry: NonNegativeFloat = 0.0  # the latest entry

    visit_rate: Annotated[float, Field(gt=0, le=100)] = 0.8  # with no chronic condition
    irrelevant_codes: Annotated[int, Field(ge=0, le=1_000_000)] = 1300

    landmarks: tuple[NonNegativeFloat, ...] | None = Field(None, min_length=1)
    horizons: tuple[PositiveFloat, ...] | None = Field(None, min_length=1)
    truth_paths: PositiveInt = 64  # futures averaged for each true risk
    truth_subjects: NonNegativeInt = 20_000  # only the first so many subjects get true risks

    max_correlation: Annotated[float, Field(ge=-1, le=1)] = -0.5
    censoring_tolerance: NonNegativeFloat = 0.05

    @property
    def questions(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The landmarks and horizons of the true risks; by default 0 and 2 years, and 1 and 3 years."""
        landmarks = self.landmarks or (0.0, 2 * self.time_scale)
        horizons = self.horizons or (self.time_scale, 3 * self.time_scale)
        return tuple(sorted(set(landmarks))), tuple(sorted(set(horizons)))

    @model_validator(mode="after")
    def _within_a_lifetime(self) -> Self:
        landmarks, horizons = self.questions
        if landmarks[-1] + horizons[-1] > MOST_YEARS * self.time_scale:
            raise ValueError(
                f"landmarks and horizons reach past {MOST_YEARS} years; simulated time is in years, "
                "unless `time_scale` says otherwise (365.25 for days)"
            )
        return self
