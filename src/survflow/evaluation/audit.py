"""The outcome of one audit."""

from ..settings import Settings


class Audit(Settings):
    """Recorded with the model, so the message holds no patient's id or value, and no small count."""

    name: str
    passed: bool
    message: str
    blocking: bool = False  # a failure means that the risks are wrong, not that someone should look
