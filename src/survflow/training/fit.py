"""`survflow.fit`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from ..errors import SurvflowError
from ..models.specs import EncoderName, HeadName
from ..settings import checked
from .settings import ModelSettings

if TYPE_CHECKING:
    from ..cohort.cohort import Cohort
    from ..models.model import Model


def fit(
    cohort: Cohort,
    *,
    landmarks: Sequence[float | str] | None = None,
    horizons: Sequence[float | str] | None = None,
    budget: float | None = None,
    seed: int = 0,
    encoder: EncoderName | Sequence[EncoderName] | Literal["auto"] | None = None,
    head: HeadName | Sequence[HeadName] | Literal["auto"] | None = None,
    trials: int | None = None,
    clock: Literal["calendar", "visits"] = "calendar",
    device: Literal["auto", "cpu", "cuda"] = "auto",
    **hyperparameters: Any,
) -> Model:
    """Tune and train a model on the whole cohort.

    With no encoder or head, several members are tuned and blended. `budget` is in wall seconds; without it
    the work is fixed, and a seed repeats exactly. Hyperparameters given here are kept out of the search.
    """
    started = time.monotonic()
    from ..cohort.cohort import Cohort
    from .search import Search  # the budget pays for loading torch too

    if not isinstance(cohort, Cohort):
        raise SurvflowError("fit takes a Cohort; make one with survflow.read_cohort(data, outcomes).")
    given = {"encoder": encoder, "head": head, "budget": budget, "trials": trials, "seed": seed}
    settings = checked(
        ModelSettings, given | {"clock": clock, "device": device, "hyperparameters": hyperparameters}
    )
    search = Search(cohort, settings, landmarks=landmarks, horizons=horizons, started=started)
    search.run()
    return search.model()
