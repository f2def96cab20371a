"""How to read the data, and the question asked of it."""

from __future__ import annotations

from datetime import date
from itertools import chain
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, model_validator

from ..settings import Settings, checked

Format = Literal["long", "wide", "subjects", "start_stop", "meds", "omop", "synthea"]


def _as_texts(value: Any) -> Any:
    """YAML gives a lone item no list, and reads an item of digits as a number."""
    items = value if isinstance(value, list | tuple) else [value]
    return [str(item) if isinstance(item, int | float) else item for item in items]


def _as_groups(value: Any) -> Any:
    is_nested = isinstance(value, list | tuple) and any(isinstance(item, list | tuple) for item in value)
    return value if is_nested or not value else [value]


def _with_text_keys(value: Any) -> Any:
    return {str(key): item for key, item in value.items()} if isinstance(value, dict) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
# A number in the data's unit, or `90d`, `6mo`, `5y`
Span = NonNegativeFloat | Annotated[str, Field(pattern=r"^[\d.]+ ?(h|d|w|mo|y)$")]


class Columns(Settings):
    """The data's own name for each column that does not go by the standard one."""

    subject_id: str | None = None
    time: str | None = None
    code: str | None = None
    numeric_value: str | None = None
    duration: str | None = None  # the outcome's time
    event: str | None = None
    entry: str | None = None
    start: str | None = None
    stop: str | None = None
    index_date: str | None = None
    birth_date: str | None = None


class DataSettings(Settings):
    """The defaults read a clean table with its outcomes, and ask about death in an export."""

    model_config = ConfigDict(allow_inf_nan=False)

    # The files
    format: Format | None = None  # None: recognised from the contents
    columns: Columns = Columns()
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: Texts = ()  # further spellings of an empty cell
    categorical: Texts = ()  # columns whose values are levels, whatever they look like
    match_case: bool = False  # codes and levels that differ in letter case differ in meaning
    event_labels: Annotated[dict[str, NonNegativeInt], BeforeValidator(_with_text_keys)] = Field(default={})
    duration_unit: Literal["h", "d", "w", "mo", "y"] | None = None  # of numeric outcomes beside dates

    # The origin; by default 0 for numeric times, and the first record for dates
    origin_codes: Texts = ()
    origin_age: NonNegativeFloat | None = None  # years
    origin_date: date | None = None
    birth_codes: Texts = ("BIRTH", "birth")  # besides MEDS_BIRTH

    # The outcome, where no table gives it
    outcome_codes: Texts = ()
    competing_codes: Annotated[tuple[Texts, ...], BeforeValidator(_as_groups)] = ()  # a group for each cause

    # The end of follow-up, which is the earliest of these
    export_date: date | Literal["latest"] | float | None = None
    window: Span | None = None
    censoring_codes: Texts = ()
    observation_periods: bool = True  # false where they are merely each subject's first and last visit

    # Who and what is used
    min_history: Span | None = None
    exclude_prior_outcome: bool = True
    leave_out: Texts = ()  # codes or columns
    resolution: Span | None = None

    def changed_by(self, changes: DataSettings) -> DataSettings:
        """With only the keys that `changes` was given, so that the rest of the question stays."""
        mine, given = self.model_dump(), changes.model_dump(exclude_unset=True)
        return checked(DataSettings, mine | given | {"columns": mine["columns"] | given.get("columns", {})})

    @property
    def ending_codes(self) -> tuple[str, ...]:
        """Those that end follow-up in one way or another."""
        return (*self.outcome_codes, *chain.from_iterable(self.competing_codes), *self.censoring_codes)

    @property
    def declared_codes(self) -> tuple[str, ...]:
        return (*self.origin_codes, *self.ending_codes, *self.leave_out)

    @property
    def declares_an_end(self) -> bool:
        return self.export_date is not None or bool(self.window or self.censoring_codes)

    @property
    def origin(self) -> tuple[str, ...] | float | date | None:
        """As declared; None for the default."""
        return self.origin_codes or self.origin_date or self.origin_age

    @property
    def origin_is_on_the_calendar(self) -> bool:
        return self.origin_age is not None or self.origin_date is not None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.origin_codes) + (self.origin_age is not None) + (self.origin_date is not None) > 1:
            raise ValueError("give only one of origin_codes, origin_age and origin_date")
        return self
