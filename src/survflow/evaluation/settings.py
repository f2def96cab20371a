"""How a model is scored."""

from typing import Annotated, Literal

from pydantic import Field

from ..settings import Settings


class EvaluationSettings(Settings):
    """`censoring="auto"` lets the weights depend on the history wherever it predicts censoring."""

    subgroups: tuple[str, ...] = ()  # columns, or codes with levels, to score separately
    censoring: Literal["auto", "kaplan_meier"] = "auto"
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.1  # the risk at which `net_benefit` acts
    folds: Literal["auto", 0] | Annotated[int, Field(ge=2)] = "auto"  # of cross-validation; 0 for none
    importance: bool = True
