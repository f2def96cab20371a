"""Scores within the levels of the columns that the user names."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..cohort.cohort import LEVEL_MARK, Cohort
from ..errors import SurvflowError
from .audit import Audit
from .disclosure import SMALLEST_COUNT
from .forecasts import Forecast
from .risk_sets import RiskSet
from .scores import ESTIMATORS, QUESTION, score, tabulate
from .settings import EvaluationSettings

SEPARATOR = re.compile(rf"{re.escape(LEVEL_MARK)}|//|/|:")
MOST_NUMERIC_LEVELS = 5
UNRECORDED, RARE = "(not recorded)", "(rare levels)"
SHORTFALL = 0.05  # of C
MISCALIBRATION = 1.25  # times the whole cohort's observed / expected, either way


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
            for level in sorted(set(levels)):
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


def audit_subgroups(subgroups: pd.DataFrame, overall: pd.DataFrame) -> Audit:
    """Fail where a level ranks or calibrates worse than the whole, by more than chance among so many."""
    if subgroups.empty:
        return Audit(
            name="subgroups", passed=True, message="None was named; list columns in evaluation.subgroups."
        )
    table = subgroups[subgroups["metric"].isin(["c_index", "observed_expected"])]
    table = table[table["events"] >= SMALLEST_COUNT].dropna(subset="value")
    table = table.merge(
        overall[[*QUESTION, "metric", "value"]], on=[*QUESTION, "metric"], suffixes=("", "_all")
    )
    if table.empty:
        return Audit(name="subgroups", passed=True, message="No level has enough events to be judged.")

    ranking = table["metric"] == "c_index"
    value, whole, low, high = (
        table[c].where(ranking, np.log(table[c].where(~ranking)))
        for c in ("value", "value_all", "low", "high")
    )
    gap = (whole - value).where(ranking, (whole - value).abs())
    standard_error = (high - low) / (2 * ndtri(0.975))
    material = gap > np.where(ranking, SHORTFALL, np.log(MISCALIBRATION))
    faults = table[material & (gap > ndtri(1 - 0.025 / len(table)) * standard_error)]
    if faults.empty:
        columns = ", ".join(subgroups["column"].unique())
        return Audit(name="subgroups", passed=True, message=f"No level of {columns} is clearly served worse.")
    described = [
        f"{f.column} {f.level} ({ESTIMATORS[str(f.metric)]} {f.value:.2f}, against {f.value_all:.2f} for all, "
        f"at landmark {f.landmark:g} and horizon {f.horizon:g})"
        for f in faults.drop_duplicates(["column", "level", "metric"]).itertuples()
    ]
    return Audit(
        name="subgroups", passed=False, message=f"Served worse than the rest: {'; '.join(described)}."
    )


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
