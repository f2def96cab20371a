"""One subject's risk over time, and what moved it at the latest visit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..cohort.at import At
from ..cohort.cohort import Cohort
from ..cohort.files import Source
from ..cohort.ids import locate
from ..cohort.table import as_text
from ..errors import SurvflowError
from ..models.asking import read_durations, read_points
from .variants import UNKNOWN_CODE, risks_of_variants

if TYPE_CHECKING:
    from ..models.model import Model

ORDERS = 8  # in which a visit's records are added; each is also run backwards
MOST_RECORDS = 2_000_000  # in all the altered histories together


@dataclass(frozen=True)
class Explanation:
    """previous_risk + time_effect + the sum of the changes' effects = risk. All of it is patient-level."""

    horizon: float
    cause: int
    risk: float  # at the time asked about
    previous_risk: float  # at the visit before the latest; for a first visit, with no records at all
    time_effect: float  # of time passing, and of there being a visit whatever it found
    changes: pd.DataFrame  # code, numeric_value, effect: the latest visit's records, largest effect first
    trajectory: pd.DataFrame  # prediction_time, risk: at each visit, and at the time asked about


def explain(
    model: Model,
    data: Source | Cohort,
    subject_id: int | str,
    *,
    at: At = None,
    horizon: float | str | None = None,
    cause: int | None = None,
) -> Explanation:
    """Explain the risk at `at`, by default the last visit, over the longest horizon that was tuned.

    The effects are Shapley values, from sampled orders. They describe the model, not what would help.
    """
    card = model.card
    cause = card.causes[0] if cause is None else cause
    if cause not in card.causes:
        raise SurvflowError(
            f"The model has no cause {cause}. Its causes are {', '.join(map(str, card.causes))}."
        )
    span = read_durations(
        max(card.horizons) if horizon is None else horizon, "horizon", card.reading, card.clock
    )[0]
    records, now, shown = _history(model, data, subject_id, at)

    visits = np.unique(records["time"].dropna())
    times = np.unique(np.r_[visits[visits >= card.prediction_times[0]], now])
    points = pd.DataFrame({"subject_id": 0, "time": times})
    risks = model.incidence(records.assign(subject_id=0), points, [span])[:, card.causes.index(cause), 0]

    # What came before the model's first prediction time was all news at that time.
    earlier = visits[:-1][visits[:-1] >= card.prediction_times[0]]
    is_new = records["time"] > earlier[-1] if len(earlier) else records.index >= 0
    steps, effects = _shapley(model, records, np.asarray(is_new), now, span, cause)
    previous = float(risks[times == earlier[-1]][0]) if len(earlier) else steps
    changes = records.loc[is_new, ["code", "numeric_value"]].astype({"code": str}).assign(effect=effects)
    return Explanation(
        horizon=span,
        cause=cause,
        risk=float(risks[-1]),
        previous_risk=previous,
        time_effect=steps - previous,
        changes=changes.sort_values("effect", key=abs, ascending=False, ignore_index=True),
        trajectory=pd.DataFrame({"prediction_time": _as_shown(times, now, shown), "risk": risks}),
    )


def _history(
    model: Model, data: Source | Cohort, subject_id: int | str, at: At
) -> tuple[pd.DataFrame, float, object]:
    """The subject's records so far, and the time asked about: on the model's clock, and as shown."""
    queries = read_points(model.card, data, at)
    subject, ids = pd.factorize(queries.points["given_id"])
    wanted = pd.Index([subject_id])
    position = locate(wanted if wanted.dtype.kind in "iu" else wanted.map(as_text), pd.Index(ids))[0]
    if position < 0:
        raise SurvflowError(f"That id is not among the {len(ids):,} subjects who can be scored in this data.")
    point = queries.points[subject == position].sort_values("time").iloc[-1:].to_dict("records")[0]
    records, now = queries.records[queries.records["subject_id"] == point["subject_id"]], float(point["time"])
    return records[~(records["time"] > now)].reset_index(drop=True), now, point["prediction_time"]


def _as_shown(times: Floats, now: float, shown: object) -> pd.Index:
    if isinstance(shown, pd.Timestamp):
        return (shown + pd.to_timedelta(times - now, unit="D")).round("s")
    return pd.Index(times)


def _shapley(
    model: Model, records: pd.DataFrame, is_new: np.ndarray, now: float, horizon: float, cause: int
) -> tuple[float, Floats]:
    """The risk with every new record hidden, and each one's mean effect as they are revealed in turn."""
    count = int(is_new.sum())
    orders = int(np.clip(MOST_RECORDS // (2 * (count + 1) * max(len(records), 1)), 1, ORDERS))
    turns = np.random.default_rng(0).random((orders, count)).argsort(axis=1)
    turns = np.concatenate([turns, count - 1 - turns])  # (orders, new records): when each is revealed
    hidden = np.zeros((len(turns), count + 1, len(records)), dtype=bool)
    hidden[:, :, is_new] = turns[:, None, :] >= np.arange(count + 1)[:, None]

    variants = len(turns) * (count + 1)
    code = records["code"].astype("category").cat.add_categories(UNKNOWN_CODE)
    copies = records.assign(code=code).iloc[np.tile(np.arange(len(records)), variants)].reset_index(drop=True)
    copies = copies.assign(
        variant=np.repeat(np.arange(variants), len(records)),
        code=copies["code"].mask(hidden.ravel(), UNKNOWN_CODE),
        numeric_value=copies["numeric_value"].mask(hidden.ravel()),
    )
    risks = risks_of_variants(model, copies, np.full(variants, now), horizon, cause).reshape(len(turns), -1)
    return float(risks[0, 0]), np.take_along_axis(np.diff(risks), turns, axis=1).mean(axis=0)
