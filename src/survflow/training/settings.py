"""What to fit, and how hard to try."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from ..models.specs import EncoderName, HeadName
from ..settings import Settings

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Hyperparameters(Settings):
    """A value given here is fixed; the search chooses the rest."""

    width: PositiveInt | None = None
    embedding: PositiveInt | None = None
    depth: PositiveInt | None = None
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    learning_rate: Positive | None = None
    weight_decay: NonNegative | None = None
    penalty: NonNegative | None = None
    batch_size: PositiveInt | None = None
    epochs: PositiveInt | None = None
    patience: PositiveInt | None = None
    bins: PositiveInt | None = None
    summaries: bool | None = None
    distribution: Literal["weibull", "log_normal", "log_logistic"] | None = None
    ties: Literal["efron", "breslow"] | None = None
    ranking_weight: Annotated[float, Field(ge=0, lt=1)] | None = None


class ModelSettings(Settings):
    """With no encoder and no head, the model is `auto`: a tuned blend of several members."""

    encoder: EncoderName | tuple[EncoderName, ...] | None = None  # the search chooses among several
    head: HeadName | tuple[HeadName, ...] | None = None
    clock: Literal["calendar", "visits"] = "calendar"
    budget: Positive | None = None  # wall seconds
    trials: PositiveInt | None = None
    seed: NonNegativeInt = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    hyperparameters: Hyperparameters = Hyperparameters()

    @field_validator("encoder", "head", mode="before")
    @classmethod
    def _auto_is_the_default(cls, names: object) -> object:
        return None if isinstance(names, str) and names == "auto" else names

    @property
    def is_auto(self) -> bool:
        return self.encoder is None and self.head is None

    @model_validator(mode="after")
    def _auto_tunes_itself(self) -> Self:
        if self.is_auto and self.hyperparameters != Hyperparameters():
            raise ValueError("hyperparameters need an encoder or a head; `auto` chooses its own")
        return self
