"""Rounding for numbers that a model stores, so that none is a patient's own value."""

import math
from typing import SupportsFloat


def significant(value: SupportsFloat, digits: int = 3) -> float:
    """The nearest number with so many significant digits."""
    return float(f"{float(value):.{digits}g}")


def significant_floor(value: float, digits: int = 3) -> float:
    """The largest number with so many significant digits that is not above the value."""
    nearest = significant(value, digits)
    if nearest <= value:
        return nearest
    return significant(nearest - 10.0 ** (math.floor(math.log10(abs(value))) - digits + 1), digits)
