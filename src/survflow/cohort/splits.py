"""Which subjects are held out for testing."""

from ..settings import Settings


class SplitRule(Settings):
    """Stored in a model's bundle, so that its test subjects can be found again."""

    test_share: float = 0.2
