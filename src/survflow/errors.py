"""The one exception that means "this cannot be done as asked"."""


class SurvflowError(ValueError):
    """A refusal. Its message gives the cause and the remedy, and never a patient's id or value."""
