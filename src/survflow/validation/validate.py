"""Run the Great Expectations suites in expectations/ on a cohort."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
import yaml
from great_expectations.data_context.types.base import ProgressBarsConfig

from ..checks import Check
from ..cohort.cohort import Cohort
from .result import Validation

Expectation = dict[str, Any]


def validate_cohort(cohort: Cohort) -> Validation:
    """Check the outcomes and the records. Nothing is raised: see `Validation.require`."""
    records, outcomes = cohort.records, cohort.outcomes
    if "subject_id" in records and "subject_id" in outcomes:
        records = records.assign(has_outcome=records.subject_id.isin(outcomes.subject_id).astype(np.int8))
    checks = [
        *check_table("outcomes", outcomes, load_suite("outcomes")),
        *check_table("records", records, load_suite("records")),
    ]
    return Validation(checks=tuple(checks))


def load_suite(name: str) -> list[Expectation]:
    suite = yaml.safe_load(files("survflow.expectations").joinpath(f"{name}.yaml").read_text("utf-8"))
    return list(suite["expectations"])


def check_table(name: str, table: pd.DataFrame, suite: Iterable[Expectation]) -> list[Check]:
    """Great Expectations copies a table for each expectation, so most see only the extreme rows.

    One that fails there is run again on the whole table, for the count and the first row at fault.
    """
    suite = [item for item in suite if item["meta"].get("only_with") in (None, *table)]
    quick = [item for item in suite if _decided_by_extremes(item, table)]
    checks = _run(name, table.iloc[_extreme_rows(table)], quick)
    settled = {key: check for key, check in checks.items() if check.passed}
    checks |= _run(name, table, [item for item in suite if item["meta"]["name"] not in settled])
    return [checks[item["meta"]["name"]] for item in suite]


def _decided_by_extremes(expectation: Expectation, table: pd.DataFrame) -> bool:
    """Whether the table meets the expectation whenever its extreme rows do."""
    kind, arguments = expectation["type"], expectation["kwargs"]
    if "mostly" in arguments or "row_condition" in arguments:
        return False
    if kind == "expect_column_values_to_be_between":
        return arguments["column"] in table.head(0).select_dtypes("number")
    return kind in ("expect_column_values_to_not_be_null", "expect_table_columns_to_match_set")


def _extreme_rows(table: pd.DataFrame) -> list[int]:
    """For each column, the first missing and first given value; for numbers, the least and greatest too."""
    if table.empty:
        return []
    rows = []
    for _, column in table.items():
        missing = column.isna().to_numpy()
        rows += [missing.argmax(), missing.argmin()]
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy()
            rows += [(values == extreme.reduce(values)).argmax() for extreme in (np.fmin, np.fmax)]
    return sorted(set(map(int, rows)))


def _run(name: str, table: pd.DataFrame, expectations: list[Expectation]) -> dict[str, Check]:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("cohort").add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch(
        {"dataframe": table.reset_index(drop=True)}
    )
    suite = gx.ExpectationSuite(name=name, expectations=[dict(item) for item in expectations])
    results = batch.validate(suite, result_format={"result_format": "SUMMARY", "partial_unexpected_count": 1})
    by_name = {result.expectation_config.meta["name"]: result for result in results.results}  # type: ignore[union-attr]
    return {item["meta"]["name"]: _check(name, item, by_name[item["meta"]["name"]]) for item in expectations}


def _check(table: str, expectation: Expectation, result: Any) -> Check:
    """Only the count and the position are taken from a result: the rest of it quotes the data."""
    meta, arguments = expectation["meta"], expectation["kwargs"]
    name = f"{table}: {meta['name']}"
    if result.success:
        return Check(name=name, passed=True)

    column = meta.get("column") or arguments.get("column") or arguments.get("column_B")
    where = f"In {table}, column `{column}`" if column else f"In {table}"
    if not result.result:  # how Great Expectations reports an error of its own
        message = (
            f"{where}: could not check that {meta['name']}, as a column is missing or of the wrong type."
        )
        return Check(name=name, passed=False, message=message)
    count, fault = int(result.result.get("unexpected_count", 0)), meta["fault"]
    if count:
        first = result.result["partial_unexpected_index_list"][0] + 1
        fault = f"{count:,} {'row' if count == 1 else 'rows'} {fault}, the first at row {first:,}"
    return Check(name=name, passed=False, count=count, message=f"{where}: {fault}. {meta['remedy']}")
