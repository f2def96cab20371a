"""How raw data became a cohort, kept so that new data is read the same way."""

from ..settings import Settings


class Reading(Settings):
    """Stored in a model's bundle, so it holds no patient's id or value."""

    dated: bool = False  # the raw times were dates, and a cohort's times are days

    def duration(self, value: float | str) -> float:
        """A landmark or horizon as a number in the cohort's unit."""
        return float(value)
