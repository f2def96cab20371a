"""A cohort's codes, values and risks in aggregate, as the reference for drift."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..evaluation.disclosure import SMALLEST_COUNT
from .findings import Histogram, Profile

MOST_CODES = 200
BINS = 5


def histogram(values: Floats, edges: tuple[float, ...] | None = None) -> Histogram:
    """By default over quantiles, rounded so that an edge is no patient's value."""
    if edges is None:
        quantiles = np.quantile(values, np.arange(1, BINS) / BINS)
        rounded = sorted({float(f"{quantile:.3g}") for quantile in quantiles})
        # A value that nearly everyone has gets a bin to itself, so that a move either way shows.
        edges = tuple(rounded) if len(rounded) > 1 else _around(rounded[0])
    counts = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
    return Histogram(edges=edges, shares=tuple((counts / len(values)).tolist()), count=len(values))


def make_profile(records: pd.DataFrame, risks: pd.DataFrame, known: Collection[str]) -> Profile:
    holders = records.groupby("code", observed=True).subject_id.nunique()
    holders = holders[(holders >= SMALLEST_COUNT) & holders.index.isin(known)]
    common = [str(code) for code in holders.nlargest(MOST_CODES).index]
    return Profile(
        records=len(records),
        codes=code_shares(records, common),
        unknown_share=unknown_share(records, known),
        values={code: histogram(values) for code, values in latest_values(records, common).items()},
        risks={cause: histogram(values) for cause, values in risks_by_cause(risks).items()},
    )


def code_shares(records: pd.DataFrame, codes: Collection[str]) -> dict[str, float]:
    shares = records.code.value_counts(normalize=True).fillna(0)
    return {code: float(shares.get(code, 0)) for code in codes}


def unknown_share(records: pd.DataFrame, known: Collection[str]) -> float:
    return float((~records.code.isin(list(known))).mean()) if len(records) else 0.0


def latest_values(records: pd.DataFrame, codes: Collection[str]) -> dict[str, Floats]:
    """One value a subject, so that the values are independent; none for a code with few."""
    measured = records[records.code.isin(list(codes)) & records.numeric_value.notna()]
    latest = measured.sort_values("time", kind="stable").drop_duplicates(["subject_id", "code"], keep="last")
    groups = latest.groupby("code", observed=True).numeric_value
    return {str(code): values.to_numpy(float) for code, values in groups if len(values) >= SMALLEST_COUNT}


def risks_by_cause(risks: pd.DataFrame) -> dict[int, Floats]:
    return {int(cause): risks.risk[risks.cause == cause].to_numpy(float) for cause in risks.cause.unique()}


def _around(value: float) -> tuple[float, float]:
    margin = max(abs(value) * 0.01, 1e-9)
    return value - margin, value + margin
