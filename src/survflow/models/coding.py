"""A guard against new data in another coding, which would be scored as if it were empty or extreme."""

import logging

import numpy as np
import pandas as pd

from ..arrays import Bools
from ..cohort.codes import LEVEL_MARK
from ..cohort.splits import SplitRule
from ..errors import SurvflowError
from ..features.vocabulary import Scaling, Vocabulary

ENOUGH_RECORDS = 20  # fewer unknown ones may just be rare
ENOUGH_SUBJECTS = 20
MEASUREMENTS = 50  # the commonest, whose range in training can be trusted
SAMPLED_RECORDS = 20_000
ANOTHER_UNIT = 3  # times beyond that range; a later calendar year or an older cohort stays within this
ITEMS = "…//…"  # an export has hundreds of text items, some with new levels in any sample; they count as one

log = logging.getLogger("survflow.model")


def check_coding(
    vocabulary: Vocabulary, records: pd.DataFrame, points: pd.DataFrame, split: SplitRule | None
) -> None:
    """A model tested on another site or era meets new levels by design, so for it they are no refusal."""
    _check_units(vocabulary, records, points)
    expects_new = split is not None and split.by in ("site", "calendar")
    names = pd.Categorical(records["code"]).categories.tolist()
    unknown = {name for name in names if name not in vocabulary}
    # A code that has lost its level, as when `text_value` is left out, is of its column too.
    closed = {column: ITEMS if "//" in column else column for column in vocabulary.closed_columns}
    column_of = {name: closed.get(name.partition(LEVEL_MARK)[0]) for name in names}
    columns = sorted(filter(None, {column_of[name] for name in unknown}))
    if not len(vocabulary) or (len(unknown) < len(names) and not columns):
        return
    counts = records["code"][_is_seen(records, points)].value_counts()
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


def _is_seen(records: pd.DataFrame, points: pd.DataFrame) -> Bools:
    latest = records["subject_id"].map(points.groupby("subject_id")["time"].max())
    return (latest.notna() & ~(records["time"] > latest)).to_numpy()


def _check_units(vocabulary: Vocabulary, records: pd.DataFrame, points: pd.DataFrame) -> None:
    """Values are clipped to their range in training, so another unit gives everyone the same extreme."""
    if len(points) < ENOUGH_SUBJECTS:
        return
    sample = records.iloc[:: 1 + len(records) // SAMPLED_RECORDS]
    sample = sample[sample["numeric_value"].notna().to_numpy() & _is_seen(sample, points)]
    sample = sample.drop_duplicates(["subject_id", "code"])
    position, values = vocabulary.index(sample["code"]), sample["numeric_value"].to_numpy(float)
    measured = [(i, code.name, code.scaling) for i, code in enumerate(vocabulary.codes) if code.scaling]
    for i, name, scaling in measured[:MEASUREMENTS]:
        own, (least, most) = values[position == i], _trained_range(scaling)
        is_large = (most > 0) & (own > ANOTHER_UNIT * most)
        is_small = (own > 0) & (own < least / ANOTHER_UNIT)
        if len(own) >= ENOUGH_SUBJECTS and max(is_large.mean(), is_small.mean()) > 0.5:
            raise SurvflowError(
                f"Most subjects' values of {name!r} lie far outside those that the model was trained on, "
                f"about {least:.2g} to {most:.2g}. Convert them to that unit."
            )


def _trained_range(scaling: Scaling) -> tuple[float, float]:
    ends = scaling.centre + scaling.scale * np.array([scaling.low, scaling.high])
    least, most = ends if scaling.shift is None else np.exp(ends) - scaling.shift
    return float(least), float(most)
