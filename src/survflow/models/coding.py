"""A guard against new data in another coding, which would be scored as if it were empty."""

import logging

import pandas as pd

from ..cohort.codes import LEVEL_MARK
from ..cohort.splits import SplitRule
from ..errors import SurvflowError
from ..features.vocabulary import Vocabulary

ENOUGH_RECORDS = 20  # fewer unknown ones may just be rare
MOST_NAMED = 5

log = logging.getLogger("survflow.model")


def check_coding(
    vocabulary: Vocabulary, records: pd.DataFrame, points: pd.DataFrame, split: SplitRule | None
) -> None:
    """A model tested on another site or era meets new levels by design, so for it they are no refusal."""
    expects_new = split is not None and split.by in ("site", "calendar")
    names = pd.Categorical(records["code"]).categories.tolist()
    unknown = {name for name in names if name not in vocabulary}
    # A code that has lost its level, as when `text_value` is left out, is of its column too.
    column_of = {name: name.partition(LEVEL_MARK)[0] for name in names}
    columns = {column_of[name] for name in unknown} & set(vocabulary.closed_columns)
    if not len(vocabulary) or (len(unknown) < len(names) and not columns):
        return
    latest = records["subject_id"].map(points.groupby("subject_id")["time"].max())
    seen = records.loc[latest.notna() & ~(records["time"] > latest), ["subject_id", "code"]]
    if len(seen) >= ENOUGH_RECORDS and seen["code"].isin(unknown).all():
        raise SurvflowError(f"The model knows none of the codes in {len(seen):,} records; see `model.codes`.")

    seen = seen[seen["code"].isin([name for name in names if column_of[name] in columns])]
    # An export charts hundreds of items by the hour, so one patient may repeat a rare level many times.
    is_charted = seen["code"].isin([name for name in names if "//" in column_of[name]])
    counts = seen["code"][~(is_charted & seen.duplicated())].astype(str).value_counts()
    total, strange = (part.groupby(column_of).sum() for part in (counts, counts * counts.index.isin(unknown)))
    strange = strange[strange > 0].sort_values(ascending=False)
    for column, count in zip(strange.index, strange, strict=True):
        if not expects_new and count >= max(total[column] / 4, ENOUGH_RECORDS):
            raise SurvflowError(
                f"Column {column!r} has {count:,} values that the model never saw. "
                "Spell them as in `model.codes`, or leave them empty."
            )
    if len(strange):
        named = ", ".join(f"{count:,} in {column!r}" for column, count in strange[:MOST_NAMED].items())
        more = f", and some in {len(strange) - MOST_NAMED:,} more columns" * (len(strange) > MOST_NAMED)
        log.warning("Values that the model never saw count as missing: %s%s.", named, more)
