"""The hand-made history features that every peer gets."""

from __future__ import annotations

import numpy as np
import pandas as pd


def summarise(events: pd.DataFrame, now: pd.Series) -> pd.DataFrame:
    """One row per subject from long events (subject_id, time, code, numeric_value)."""
    events = events.sort_values("time", kind="stable", na_position="first")
    ago, value = events.subject_id.map(now) - events.time, events.numeric_value.astype(float)
    span = ago.groupby(events.subject_id).transform("max").clip(lower=1e-9)
    weight = np.exp(-4 * ago / span).where(value.notna())
    seen = ago.where(value.notna())
    table = pd.DataFrame(
        {
            "v": value,
            "ago": ago,
            "t": seen,
            "tt": seen**2,
            "tv": seen * value,
            "w": weight,
            "wv": weight * value,
        }
    )
    groups = table.groupby([events.subject_id, events.code.astype("category")], observed=True)
    out, means = (
        groups.v.agg(["first", "last", "mean", "min", "max"]),
        groups[["t", "tt", "tv", "w", "wv"]].mean(),
    )
    spread = means.tt - means.t**2
    out["recent"] = means.wv / means.w
    out["change"] = out["last"] - out["first"]
    out["slope"] = (means.t * out["mean"] - means.tv) / spread.where(spread > 1e-9)
    out["since"], out["count"] = groups.ago.min(), groups.size()
    out = out.unstack().reindex(now.index)
    out.columns = [f"{code}|{statistic}" for statistic, code in out.columns]
    return out


def features(history: pd.DataFrame, now: pd.Series, varying: list[str]) -> pd.DataFrame:
    """One row per query, from a static table, wide visits or long events."""
    if "time" not in history and set(history) <= {"subject_id", "code", "numeric_value"}:
        history = history.assign(time=np.nan)
    if "time" not in history:
        return history.set_index("subject_id").reindex(now.index)
    history = history.sort_values("time", kind="stable", na_position="first")
    subjects = history.groupby("subject_id")
    if "code" in history:
        parts = [summarise(history.reindex(columns=["subject_id", "time", "code", "numeric_value"]), now)]
    else:
        parts = [subjects.last().drop(columns=["time", *varying])]
        if varying:
            long = history.melt(["subject_id", "time"], varying, "code", "numeric_value")
            parts.append(summarise(long.dropna(subset="numeric_value"), now))
    parts.append(
        pd.DataFrame(
            {"|visits": subjects.time.nunique(), "|gap": now - subjects.time.max(), "|landmark": now}
        )
    )
    return pd.concat([part.reindex(now.index) for part in parts], axis=1)


def encode(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Training rows over test rows: one-hot, without constant or repeated columns; NaN is kept.
    Also which columns are the core: baseline features, last values and the landmark."""
    both, n, columns, core = pd.concat([train, test.reindex(columns=train.columns)]), len(train), [], []

    def is_core(name):
        return "|" not in name or name.endswith(("|last", "|landmark"))

    for name in sorted(train, key=is_core, reverse=True):
        if pd.api.types.is_numeric_dtype(train[name]):
            column = both[name].astype(float)
            columns.append(column.fillna(0) if name.endswith("|count") else column)
        else:
            levels = train[name].value_counts().loc[lambda count: count >= 5].index
            levels = levels[:1] if len(levels) == 2 and train[name].notna().all() else levels
            columns += [both[name] == level for level in levels]
        core += [is_core(name)] * (len(columns) - len(core))
    x = np.column_stack(columns).astype(float)
    kept = distinct(x[:n])
    return x[:, kept], np.array(core)[kept]


def distinct(x: np.ndarray) -> list[int]:
    """The columns that vary in at least five rows and do not repeat an earlier one."""
    kept = {}
    for j, column in enumerate(np.nan_to_num(x, nan=-1e30).round(6).T):
        if len(column) - np.unique(column, return_counts=True)[1].max() >= 5:
            kept.setdefault(column.tobytes(), j)
    return list(kept.values())
