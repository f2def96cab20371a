"""The shape of each kind of member, as a bundle stores it."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ..settings import Settings

EncoderName = Literal["linear", "mlp", "lstm", "transformer"]
HeadName = Literal["logistic_hazard", "piecewise_exponential", "cox", "aft", "deephit", "drsa"]


class Piece(NamedTuple):
    """One more input, which rises from 0 to 1 as a summary goes from `low` to `high`."""

    column: int
    low: float
    high: float


class NetworkSpec(Settings):
    kind: Literal["network"] = "network"
    encoder: EncoderName
    head: HeadName
    copies: int  # whose risks are averaged
    codes: int
    columns: int
    causes: int
    edges: tuple[float, ...]
    pieces: tuple[Piece, ...] = ()
    width: int = 64
    embedding: int = 32
    depth: int = 1
    dropout: float = 0.0
    jitter: float = 0.0  # noise on the summaries in training, in their standard deviations
    summaries: bool = True  # whether a sequence encoder sees them too
    distribution: Literal["weibull", "log_normal", "log_logistic"] = "weibull"
    ties: Literal["efron", "breslow"] = "efron"
    ranking_weight: float = 0.0

    @property
    def inputs(self) -> int:
        return self.columns + len(self.pieces)


class AdditiveSpec(Settings):
    kind: Literal["additive"] = "additive"
    edges: tuple[float, ...]


MemberSpec = Annotated[NetworkSpec | AdditiveSpec, Field(discriminator="kind")]
