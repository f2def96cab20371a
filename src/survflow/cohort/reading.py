"""How raw data became a cohort, kept so that new data is read the same way."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal

from pydantic import Field

from ..errors import SurvflowError
from ..settings import Settings
from .codes import BIRTH
from .settings import DataSettings, Format

Kind = Literal["number", "level"]

DAYS_IN = {"h": 1 / 24, "d": 1.0, "w": 7.0, "mo": 365.25 / 12, "y": 365.25}
SPAN = re.compile(rf"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*({'|'.join(DAYS_IN)})?\s*", re.IGNORECASE)
_QUESTION = {
    "origin_codes", "origin_age", "origin_date", "outcome_codes", "competing_codes", "event_labels",
    "duration_unit", "window", "censoring_codes", "observation_periods", "min_history",
    "exclude_prior_outcome",
}  # fmt: skip


def with_descendants(patterns: Sequence[str], descendants: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(code for name in patterns for code in (name, *descendants.get(name, ())))


class Reading(Settings):
    """Stored in a model's bundle, so it holds no patient's id or value."""

    dated: bool = False  # the raw times were dates, and a cohort's times are days
    format: Format = "long"
    settings: DataSettings = DataSettings()
    descendants: dict[str, tuple[str, ...]] = Field(default={})  # of the declared codes, in OMOP
    kinds: dict[str, Kind] = Field(default={})  # of a wide table's feature columns
    valued: bool = False  # the long records had numeric values
    static: bool = False  # no record had a time
    indexed: bool = False  # the origins came from a column of index dates
    mixed_precision: bool = False  # plain dates stood among timestamps, so they count from the day's end
    day_first: bool | None = None  # what the dates showed, for an extract too small to show it
    first_month: date | None = None  # of the origins, where they are first records that follow no cut
    usual_facts: tuple[str, ...] = ()  # the static facts that everyone had, apart from `kinds`

    @property
    def counts_from_first_record(self) -> bool:
        return self.dated and not self.indexed and self.settings.origin is None

    @property
    def birth_codes(self) -> tuple[str, ...]:
        """With numeric times a birth stays an ordinary record, as an age would have no known unit."""
        return (BIRTH, *self.settings.birth_codes) if self.dated else ()

    def family(self, patterns: Sequence[str]) -> tuple[str, ...]:
        return with_descendants(patterns, self.descendants)

    def same_question(self, other: Reading) -> bool:
        """Whether both define the same subjects, origins and outcomes, so that risks can be compared."""
        mine, theirs = (
            (side.dated, side.indexed, side.settings.model_dump(include=_QUESTION)) for side in (self, other)
        )
        return mine == theirs

    def check_clock(self, dated: bool | None) -> None:
        """Refuse new data with the other kind of time. None stands for data with no times."""
        if dated is not None and dated != self.dated:
            given, trained = ("dates", "numbers") if dated else ("numbers", "dates")
            raise SurvflowError(
                f"The data's times are {given}, but the model was trained on {trained}. Give {trained}."
            )

    def check_index_dates(self, given: bool) -> None:
        if self.indexed and not given:
            raise SurvflowError(
                "The model counts time from index dates. Add the column `index_date` to the data, or to `at`."
            )

    def duration(self, value: float | str | timedelta) -> float:
        """A landmark or horizon as a number in the cohort's unit."""
        parts = SPAN.fullmatch(
            f"{value / timedelta(days=1)}d" if isinstance(value, timedelta) else str(value)
        )
        if parts is None or not math.isfinite(float(parts[1])):
            forms = "a number of days, or as 12h, 90d, 2w, 6mo or 5y" if self.dated else "a number"
            raise SurvflowError(f"A landmark, horizon or other length of time must be written as {forms}.")
        number, unit = parts.groups()
        if unit and not self.dated:
            raise SurvflowError(
                f"{value} carries a unit, but the data's times are numbers. Give a number in their unit."
            )
        return float(number) * (DAYS_IN[unit.lower()] if unit else 1.0)
