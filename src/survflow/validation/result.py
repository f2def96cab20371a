"""What validation found. It holds counts and positions, and never a patient's id or value."""

from ..errors import SurvflowError
from ..settings import Settings


class Check(Settings):
    name: str
    passed: bool
    count: int = 0  # rows at fault; 0 where the fault is the whole table's or column's
    message: str = ""


class Validation(Settings):
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def require(self) -> None:
        """Refuse to go on unless every check passed."""
        if failures := [check.message for check in self.checks if not check.passed]:
            raise SurvflowError("\n  ".join(["The cohort failed validation.", *failures]))
