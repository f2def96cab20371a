"""What may be said about an exception. A library's own message can quote a patient's record."""

import os
import traceback
from pathlib import Path

from ..errors import SurvflowError


class InternalError(RuntimeError):
    """Stands in for an unexpected exception, with its type and place but not its text."""


def is_debugging() -> bool:
    return bool(os.environ.get("SURVFLOW_DEBUG"))


def safe_to_store(error: Exception) -> Exception:
    """The error itself if its text is known to hold no data, or else a stand-in."""
    if isinstance(error, SurvflowError | InternalError | OSError):
        return error
    if isinstance(error, MemoryError):
        return SurvflowError(
            "The machine ran out of memory. Use fewer subjects or records, or a larger machine."
        )
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(Path(__file__).parent.parent)]
    place = "".join(f" in {Path(frame.filename).name}, line {frame.lineno}" for frame in (own or frames)[-1:])
    return InternalError(
        f"Unexpected {type(error).__name__}{place}. Its text may quote data, so it is withheld; "
        "set SURVFLOW_DEBUG=1 to see it."
    )
