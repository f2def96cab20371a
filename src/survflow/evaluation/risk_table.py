"""A table of risks from any tool, checked and laid beside the outcomes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..cohort.cells import read_numbers
from ..cohort.files import Source, open_table
from ..cohort.ids import read_ids
from ..cohort.settings import DataSettings
from ..cohort.table import Table
from ..cohort.times import read_times
from ..errors import SurvflowError
from .forecasts import Forecast
from .risk_sets import RiskSet

AT_LANDMARKS = "Predict at landmarks that all subjects share, as with `at=0` or `--at 0`."
FILL = "Fill it in, or remove the row."


def read_risks(source: Source, settings: DataSettings) -> pd.DataFrame:
    """`subject_id, horizon, risk`; `landmark`, the prediction's `date` or both; and `cause` if given."""
    table = open_table(source, settings, label="risks")
    if not len(table):
        raise SurvflowError(f"{table.name} has no rows, so there is nothing to score.")
    subject, ids = read_ids(table, table.require("subject_id"))
    columns = _landmarks(table)

    horizon = table.require("horizon")
    columns["horizon"] = read_numbers(table, horizon)
    table.check(horizon, ~(columns["horizon"] > 0), "the horizon is missing or not above 0", "Correct it.")
    if cause := table.find("cause"):
        columns["cause"] = causes = read_numbers(table, cause)
        table.check(cause, ~(causes >= 1) | (causes % 1 != 0), "not a cause 1, 2, ...", "Correct it.")

    risk = table.require("risk")
    risks = read_numbers(table, risk)
    remedy = "Give the probability of the event within the horizon, not a percentage or a score."
    table.check(risk, (risks < 0) | (risks > 1), "the risk is outside 0 to 1", remedy)
    table.check(risk, np.isnan(risks), "the risk is missing", FILL)

    frame = pd.DataFrame({"subject_id": subject, **columns, "risk": risks})
    key = ["subject_id", "landmark" if "landmark" in frame else "date", "horizon", *["cause"] * bool(cause)]
    if (again := frame.duplicated(key)).any():
        differing = again & ~frame.duplicated([*key, "risk"])
        fault = "a duplicate: another risk for the same subject, landmark, horizon and cause"
        table.check(risk, differing.to_numpy(), fault, "Keep one, or score each model's table on its own.")
    return frame.assign(subject_id=ids.take(subject))[~again]


def check_shared(risks: pd.DataFrame, outcomes: pd.DataFrame) -> None:
    """Refuse a table in which who has a risk at a landmark could depend on what came later.

    A subject's own last visit is the usual case: with no signal at all, it can give a C of 0.72.
    """
    points = risks[["subject_id", "landmark"]].drop_duplicates().merge(outcomes, on="subject_id")
    landmarks = points["landmark"].unique()
    at_risk = len(outcomes) - np.searchsorted(np.sort(outcomes["time"]), landmarks, side="right")
    is_scored = points["landmark"] < points["time"]
    if "entry" in outcomes:
        at_risk -= len(outcomes) - np.searchsorted(np.sort(outcomes["entry"]), landmarks, side="right")
        is_scored &= points["entry"] <= points["landmark"]
    if missing := int(at_risk.sum() - is_scored.sum()):
        raise SurvflowError(
            f"The {len(landmarks):,} prediction times are not landmarks shared among subjects: in "
            f"{missing:,} cases a subject of the table is at risk at one and has no risk there. Scores at a "
            f"subject's own times, such as the last visit, depend on the future. {AT_LANDMARKS}"
        )


def table_forecasts(risks: pd.DataFrame, risk_sets: Sequence[RiskSet]) -> list[Forecast]:
    """Rows of subjects who are not at risk at their landmark play no part."""
    forecasts = []
    for risk_set in risk_sets:
        found: dict[tuple[int, float], Floats] = {}
        for _, rows in risks[risks["landmark"] == risk_set.landmark].groupby(["cause", "horizon"]):
            cause, horizon = int(rows["cause"].iloc[0]), float(rows["horizon"].iloc[0])
            found[cause, horizon] = risk = (
                rows.set_index("subject_id")["risk"].reindex(risk_set.subject_ids).to_numpy(float)
            )
            if missing := int(np.isnan(risk).sum()):
                raise SurvflowError(
                    f"{missing:,} subjects at risk at landmark {risk_set.landmark:g} have no risk for "
                    f"horizon {horizon:g} and cause {cause}. Give every subject the same horizons and causes."
                )
        horizons = sorted({horizon for _, horizon in found})
        forecasts.append(Forecast(found, {h: horizons[: k + 1] for k, h in enumerate(horizons)}))
    return forecasts


def _landmarks(table: Table) -> dict[str, Floats]:
    """Without a `landmark` column, the prediction times serve."""
    column, time_column = table.find("landmark"), table.find("prediction_time")
    if column is None:
        time_column = table.require("prediction_time", "landmark")
        times = read_times(table, time_column)
        table.check(time_column, np.isnan(times.values), "the time is missing", FILL)
        return {"date" if times.dated else "landmark": times.values}

    landmark = read_numbers(table, column)
    fault = (
        "the landmark is empty, which marks a last-visit risk; which visit is the last depends on the future"
    )
    table.check(column, np.isnan(landmark), fault, AT_LANDMARKS)
    if time_column is None:
        return {"landmark": landmark}
    times = read_times(table, time_column)
    if times.dated:
        return {"landmark": landmark, "date": times.values}
    remedy = "Count both from the outcomes' origin, in their unit. Score a model that counts visits directly."
    differs = ~np.isclose(times.values, landmark, rtol=1e-6, atol=0) & ~np.isnan(times.values)
    table.check(time_column, differs, "the prediction time differs from the landmark", remedy)
    return {"landmark": landmark}
