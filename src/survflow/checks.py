"""The outcome of checks on a cohort, simulated or real. It never holds a patient's id or value."""

from .settings import Settings


class Check(Settings):
    name: str
    passed: bool
    count: int = 0  # rows at fault; 0 where the fault is the whole table's or column's
    message: str = ""


class Checks(Settings):
    checks: tuple[Check, ...]

    @property
    def failures(self) -> list[str]:
        return [check.message for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.failures
