"""Which subjects of a cohort a model may be judged on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..cohort.cohort import Cohort
from ..cohort.splits import held_out
from ..errors import SurvflowError
from .disclosure import masked

if TYPE_CHECKING:
    from ..models.model import Model

OPT_IN = "If none of them was in its training data, set `external` (`--external`) to score them all."


def unseen_subjects(model: Model, cohort: Cohort, external: bool = False) -> tuple[Cohort, str]:
    """The subjects to score, and a sentence that says which they are.

    A model holds no ids, so new data cannot be told from its own data after that has grown or been
    corrected. Its split rule picks subjects that are safe in either case, so that is the default.
    """
    card = model.card
    is_own = card.fingerprint is not None and card.fingerprint == cohort.fingerprint()
    if is_own and card.split is None:
        raise SurvflowError("The model was trained on every one of these subjects. Score it on others.")
    if is_own and external:
        raise SurvflowError(
            "This is the model's own training data, so it is not external. Leave `external` out."
        )
    if external:
        return cohort, "All subjects are scored, on your word that the model was trained on none of them."
    if card.split is None:
        raise SurvflowError(f"The model held out no subjects, and cannot tell if it has seen these. {OPT_IN}")

    try:
        ids = cohort.outcomes["subject_id"][held_out(cohort, card.split)]
    except SurvflowError:
        ids = cohort.outcomes["subject_id"][:0]  # the data lacks what the rule reads
    if ids.empty:
        raise SurvflowError(
            f"The model's split by {card.split.by} holds out none of these subjects. {OPT_IN}"
        )
    scored = f"only the {masked(len(ids))} test subjects of its split are scored"
    unsure = f"These subjects may include some that the model was trained on, so {scored}. {OPT_IN}"
    return cohort.subset(ids), f"This is the model's own data, so {scored}." if is_own else unsure
