"""Which codes and measurements the model's risks rest on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Floats
from .disclosure import SMALLEST_COUNT
from .risk_sets import RiskSet, stacked_points
from .variants import UNKNOWN_CODE, risks_of_variants

if TYPE_CHECKING:
    from ..models.model import Model

MOST_POINTS = 4000
CANDIDATES = 50
HOLDERS = 60  # tried for each candidate
MOST_RECORDS = 1_000_000  # in all the altered histories together
COLUMNS = ["code", "kind", "importance", "direction", "share"]


def importance(
    model: Model, records: pd.DataFrame, risk_sets: Sequence[RiskSet], horizon: float, cause: int
) -> pd.DataFrame:
    """The mean absolute change in risk, over all subjects, when the model is blinded to one code.

    A measurement is set to its median, and any other code is hidden. `direction` runs from -1 to 1: above
    0, holding the code or a higher value goes with more risk. `share` of the subjects hold the code.
    """
    points = stacked_points(risk_sets).sort_values(["subject_id", "time"])
    points = points.sample(min(len(points), MOST_POINTS), random_state=0, ignore_index=True)
    history = points.rename(columns={"time": "now"}).reset_index(names="point").merge(records)
    history = history[~(history["time"] > history["now"])].sort_values(["point", "time"], na_position="first")
    if history.empty:
        return pd.DataFrame(columns=COLUMNS)
    risk = risks_of_variants(model, history.assign(variant=history["point"]), points["time"], horizon, cause)

    held = history.groupby(["code", "point"], observed=True, as_index=False)[
        ["subject_id", "numeric_value"]
    ].last()
    held = held[held.groupby("code", observed=True)["subject_id"].transform("nunique") >= SMALLEST_COUNT]
    held = held[held["code"].isin(model.codes)].astype({"code": str})
    if held.empty:
        return pd.DataFrame(columns=COLUMNS)
    values = held.groupby("code")["numeric_value"]
    median = values.median().where(values.nunique() > 1)
    held["excess"] = np.sign(held["numeric_value"] - held["code"].map(median)).fillna(1.0)

    candidates = _most_associated(held, risk)
    affordable = MOST_RECORDS * len(points) // (len(history) * len(candidates))
    tried = held[held["code"].isin(candidates)].groupby("code").head(int(np.clip(affordable, 10, HOLDERS)))
    tried = tried.reset_index(drop=True)
    blinded = _blind(history, tried, median)
    change = risk[tried["point"]] - risks_of_variants(
        model, blinded, points["time"][tried["point"]], horizon, cause
    )

    effects = (
        pd.DataFrame({"size": np.abs(change), "signed": change * tried["excess"]})
        .groupby(tried["code"])
        .mean()
    )
    share = held["code"].value_counts()[effects.index] / len(points)
    table = pd.DataFrame(
        {
            "kind": median[effects.index].notna().map({True: "measurement", False: "code"}),
            "importance": effects["size"] * share,
            "direction": (effects["signed"] / effects["size"]).fillna(0.0),
            "share": share,
        }
    )
    return table.rename_axis("code").sort_values("importance", ascending=False).reset_index()


def _most_associated(held: pd.DataFrame, risk: Floats) -> pd.Index:
    """A cheap screen: the codes whose presence or height has the largest covariance with the risk."""
    covariance = (held["excess"] * (risk - risk.mean())[held["point"]]).groupby(held["code"]).sum().abs()
    # What nearly everyone holds can matter through its timing alone, which no covariance shows.
    commonest = held["code"].value_counts().index[: CANDIDATES // 5]
    return commonest.union(covariance.drop(commonest).nlargest(CANDIDATES - len(commonest)).index)


def _blind(history: pd.DataFrame, tried: pd.DataFrame, median: pd.Series) -> pd.DataFrame:
    """One copy of a history for each row of `tried`, altered in that row's code."""
    codes = history["code"].astype("category").cat.add_categories(UNKNOWN_CODE)
    hidden = pd.DataFrame(
        {
            "point": tried["point"],
            "hidden": codes.cat.categories.get_indexer(pd.Index(tried["code"])),
            "median": tried["code"].map(median),
        }
    )
    copies = hidden.reset_index(names="variant").merge(history.assign(code=codes))
    target, measured = copies["code"].cat.codes == copies["hidden"], copies["median"].notna()
    # A hidden code becomes an unknown one, so that its visit still took place.
    return copies.assign(
        code=copies["code"].mask(target & ~measured, UNKNOWN_CODE),
        numeric_value=copies["numeric_value"].mask(
            target & copies["numeric_value"].notna(), copies["median"]
        ),
    )
