"""Scores within the levels of the columns that the user names."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..cohort.codes import LEVEL_MARK
from ..cohort.cohort import Cohort
from ..errors import SurvflowError
from .disclosure import SMALLEST_COUNT
from .forecasts import Forecast
from .risk_sets import RiskSet
from .scores import score, tabulate
from .settings import EvaluationSettings

SEPARATOR = re.compile(rf"{re.escape(LEVEL_MARK)}|//|/|:")
MOST_NUMERIC_LEVELS = 5
UNRECORDED, RARE = "(not recorded)", "(rare levels)"


def check_subgroups(cohort: Cohort, settings: EvaluationSettings) -> None:
    """Refuse a subgroup column that the records do not hold."""
    codes = [str(code) for code in cohort.records["code"].unique()]
    for column in settings.subgroups:
        if not _level_names(codes, column):
            close = difflib.get_close_matches(column, {SEPARATOR.split(code)[0] for code in codes}, n=1)
            hint = f"did you mean {close[0]!r}?" if close else "name a column or a code of the data."
            raise SurvflowError(
                f"evaluation.subgroups names {column!r}, which the records do not hold; {hint}"
            )


def score_subgroups(
    records: pd.DataFrame, risk_sets: Sequence[RiskSet], forecasts: Sequence[Forecast], columns: Sequence[str]
) -> pd.DataFrame:
    """The main metrics by level. A subject's level is the last one recorded by the landmark."""
    tables = [tabulate([]).assign(column="", level="", subjects=0, events=0)]
    for column in columns:
        recorded = _recorded_levels(records, column)
        for risk_set, forecast in zip(risk_sets, forecasts, strict=True):
            levels = _levels_at(recorded, risk_set)
            for level in sorted(set(levels), key=_reading_order):
                members = levels == level
                group = risk_set.subset(members)
                table = tabulate(score([group], [forecast.subset(members)]))
                time, event = group.follow_up.time, group.follow_up.event
                events = [
                    np.sum((time <= h) & (event == c))
                    for h, c in zip(table.horizon, table.cause, strict=True)
                ]
                tables.append(table.assign(column=column, level=level, subjects=len(group), events=events))
    return pd.concat(tables[1:] or tables, ignore_index=True)


def _reading_order(level: str) -> tuple[bool, bool, bool, str]:
    return level in (UNRECORDED, RARE), not level.startswith("up to "), level.startswith("over "), level


def _level_names(codes: Sequence[str], column: str) -> dict[str, str]:
    """Code -> level, for the column's own code and for those such as `sex=F` and `SEX//F`."""
    pattern = re.compile(rf"{re.escape(column)}(?:$|(?:{SEPARATOR.pattern})(.*))", re.DOTALL)
    return {code: found[1] or "recorded" for code in codes if (found := pattern.fullmatch(code))}


def _recorded_levels(records: pd.DataFrame, column: str) -> pd.DataFrame:
    """`subject_id, time, level`, oldest first."""
    names = _level_names([str(code) for code in records["code"].unique()], column)
    rows = records[records["code"].isin(list(names))]
    level = rows["code"].astype(str).map(names)
    values = rows["numeric_value"].where(rows["code"] == column).dropna()
    if len(values):
        level[values.index] = _bands(values)
    return (
        rows[["subject_id", "time"]].assign(level=level).sort_values(["time", "level"], na_position="first")
    )


def _bands(values: pd.Series) -> pd.Series:
    """Few distinct values are levels themselves. Others are cut in thirds, at round numbers."""
    if values.nunique() <= MOST_NUMERIC_LEVELS:
        return values.map("{:g}".format)
    digits = 1 - int(np.floor(np.log10(values.std())))
    cuts = np.unique(np.round(values.quantile([1 / 3, 2 / 3]).to_numpy(float), digits))
    between = [f"{cuts[0]:g} to {cuts[-1]:g}"] * (len(cuts) - 1)
    labels = np.array([f"up to {cuts[0]:g}", *between, f"over {cuts[-1]:g}"])
    return pd.Series(labels[np.searchsorted(cuts, values)], index=values.index)


def _levels_at(recorded: pd.DataFrame, risk_set: RiskSet) -> np.ndarray:
    """A level that few hold could name a patient, so such levels are pooled."""
    known = recorded[~(recorded["time"] > risk_set.landmark)].drop_duplicates("subject_id", keep="last")
    levels = known.set_index("subject_id")["level"].reindex(risk_set.subject_ids)
    rare = levels.map(levels.value_counts()) < SMALLEST_COUNT
    return levels.mask(rare, RARE).fillna(UNRECORDED).to_numpy(dtype=object)
