"""What may be shown of small groups, in anything that is logged or shared."""

import re
from collections.abc import Sequence

SMALLEST_COUNT = 11
MASK = f"<{SMALLEST_COUNT}"
WITHHELD = "withheld"
COUNTED = re.compile(r"(?<![\w.,<])(\d+)(?= (?:of \d|(?:\w+ )?(?:subject|event|record|row|patient)s?\b))")


def masked(count: int) -> str:
    """A count as text. Zero describes nobody, so it shows."""
    return MASK if 0 < count < SMALLEST_COUNT else f"{count:,}"


def masked_parts(counts: Sequence[int]) -> list[str]:
    """Parts of a total that is shown too. Subtraction would undo a lone mask, so another part is withheld."""
    shown = [masked(count) for count in counts]
    if shown.count(MASK) == 1 and (large := [count for count in counts if count >= SMALLEST_COUNT]):
        shown[list(counts).index(min(large))] = WITHHELD
    return shown


def masked_text(message: str) -> str:
    """A message from another step, with its counts of subjects, events, records and rows masked."""
    return COUNTED.sub(lambda count: masked(int(count[1])), message)
