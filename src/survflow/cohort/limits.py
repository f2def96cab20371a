"""Sizes past which input is refused, before it can exhaust the machine."""

from ..errors import SurvflowError

LIMITS = {"records": 500_000_000, "codes": 2_000_000, "columns": 50_000, "visits for one subject": 1_000_000}


def check_size(what: str, count: int, source: str = "The data") -> None:
    if count > LIMITS[what]:
        raise SurvflowError(
            f"{source} has more {what} than the limit of {LIMITS[what]:,}. Export less of it."
        )
