"""A guard against new data in another coding, which would be scored as if it were empty."""

import logging

import pandas as pd

from ..cohort.codes import LEVEL_MARK
from ..cohort.splits import SplitRule
from ..errors import SurvflowError
from ..features.vocabulary import Vocabulary

ENOUGH_RECORDS = 20  # fewer unknown ones may just be rare
ITEMS = "…//…"  # an export has hundreds of text items, some with new levels in any sample; they count as one

log = logging.getLogger("survflow.model")


def check_coding(
    vocabulary: Vocabulary, records: pd.DataFrame, points: pd.DataFrame, split: SplitRule | None
) -> None:
    """A model tested on another site or era meets new levels by design, so for it they are no refusal."""
    expects_new = split is not None and split.by in ("site", "calendar")
    names = pd.Categorical(records["code"]).categories.tolist()
    unknown = {name for name in names if name not in vocabulary}
    # A code that has lost its level, as when `text_value` is left out, is of its column too.
    closed = {column: ITEMS if "//" in column else column for column in vocabulary.closed_columns}
    column_of = {name: closed.get(name.partition(LEVEL_MARK)[0]) for name in names}
    columns = sorted(filter(None, {column_of[name] for name in unknown}))
    if not len(vocabulary) or (len(unknown) < len(names) and not columns):
        return
    latest = records["subject_id"].map(points.groupby("subject_id")["time"].max())
    counts = records["code"][latest.notna() & ~(records["time"] > latest)].value_counts()
    strange = counts * counts.index.isin(unknown)
    if strange.sum() == counts.sum() >= ENOUGH_RECORDS:
        raise SurvflowError(
            f"The model knows none of the codes in {counts.sum():,} records; see `model.codes`."
        )
    for column in columns:
        own = counts.index.isin([name for name in names if column_of[name] == column])
        holder = "The export's text items have" if column == ITEMS else f"Column {column!r} has"
        message = f"{holder} {strange[own].sum():,} values that the model never saw"
        if not expects_new and strange[own].sum() >= max(counts[own].sum() / 4, ENOUGH_RECORDS):
            raise SurvflowError(f"{message}. Spell them as in `model.codes`, or leave them empty.")
        if strange[own].any():
            log.warning("%s; they count as missing.", message)
