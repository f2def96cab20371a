"""What validation found. It holds counts and positions, and never a patient's id or value."""

from ..checks import Checks
from ..errors import SurvflowError


class Validation(Checks):
    def require(self) -> None:
        """Refuse to go on unless every check passed."""
        if self.failures:
            raise SurvflowError("\n  ".join(["The cohort failed validation.", *self.failures]))
