"""Read a table of risks from any tool."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..cohort.cells import read_numbers
from ..cohort.files import Source, open_table
from ..cohort.ids import read_ids
from ..cohort.settings import DataSettings
from ..cohort.table import Table
from ..cohort.times import read_filled_times, read_times
from ..errors import SurvflowError
from .scores import ROUNDING

AT_LANDMARKS = "Predict at landmarks that all subjects share, as with `at=0` or `--at 0`."


def read_risks(source: Source, settings: DataSettings) -> pd.DataFrame:
    """`subject_id, horizon, risk`; `landmark`, the prediction's `date` or both; and `cause` if given.

    A risk may be empty, which matters only if its subject turns out to be at risk.
    """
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
    table.check(risk, (risks < -ROUNDING) | (risks > 1 + ROUNDING), "the risk is outside 0 to 1", remedy)

    frame = pd.DataFrame({"subject_id": subject, **columns, "risk": risks.clip(0, 1)})
    key = ["subject_id", "landmark" if "landmark" in frame else "date", "horizon", *["cause"] * bool(cause)]
    if (again := frame.duplicated(key)).any():
        differing = again & ~frame.duplicated([*key, "risk"])
        fault = "a duplicate: another risk for the same subject, landmark, horizon and cause"
        table.check(risk, differing.to_numpy(), fault, "Keep one, or score each model's table on its own.")
    return frame.assign(subject_id=ids.take(subject))[~again]


def _landmarks(table: Table) -> dict[str, Floats]:
    """Without a `landmark` column, the prediction times serve."""
    column, time_column = table.find("landmark"), table.find("prediction_time")
    if column is None:
        time_column = table.require("prediction_time", "landmark")
        times = read_filled_times(table, time_column)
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
