"""History summaries: what each code's past looks like from a prediction point, in one pass."""

from __future__ import annotations

import numpy as np
from numba import njit

from ..arrays import Floats, Ints

PRESENCE = ("seen", "current")  # `current`: the latest level of its text column
TIMING = ("count", "count_short", "count_medium", "count_long", "recency", "duration")
VALUES = ("last", "mean", "recent", "lowest", "highest", "change", "step", "slope", "spread", "shift")
STATISTICS = (*PRESENCE, *TIMING, *VALUES)

HALF_LIVES = (1 / 32, 1 / 8, 1 / 2)  # as shares of a typical history's length

# A code's running state.
COUNT, FIRST_TIME, LAST_TIME, DECAYED = 0, 1, 2, 3
N, FIRST, LAST, PREVIOUS, LOWEST, HIGHEST, SUM, SQUARES = range(6, 14)
RECENT_SUM, RECENT_WEIGHT, VALUE_TIME, TIMED_N, TIMED_SUM, T, TT, TV = range(14, 22)
STATE = 22


@njit(forceinline=True, error_model="numpy")
def _observe(state: Floats, time: float, value: float) -> None:
    """Add one record. Times are in typical history lengths; a static fact's is -inf."""
    if state[COUNT] == 0:
        state[FIRST_TIME] = time
    for k in range(3):
        kept = np.exp2((state[LAST_TIME] - time) / HALF_LIVES[k]) if state[COUNT] else 0.0
        state[DECAYED + k] = state[DECAYED + k] * kept + 1
    state[COUNT] += 1
    state[LAST_TIME] = time
    if np.isnan(value):
        return
    if state[N] == 0:
        state[FIRST] = state[LAST] = state[LOWEST] = state[HIGHEST] = value
    kept = np.exp2((state[VALUE_TIME] - time) / HALF_LIVES[1]) if state[N] else 0.0
    state[RECENT_SUM] = state[RECENT_SUM] * kept + value
    state[RECENT_WEIGHT] = state[RECENT_WEIGHT] * kept + 1
    state[PREVIOUS], state[LAST], state[VALUE_TIME] = state[LAST], value, time
    state[LOWEST], state[HIGHEST] = min(state[LOWEST], value), max(state[HIGHEST], value)
    state[N] += 1
    state[SUM] += value
    state[SQUARES] += value * value
    if np.isfinite(time):
        state[TIMED_N] += 1
        state[TIMED_SUM] += value
        state[T] += time
        state[TT] += time * time
        state[TV] += time * value


@njit(forceinline=True, error_model="numpy")
def _describe(state: Floats, statistic: int, now: float, is_current: bool) -> float:
    """One of STATISTICS, by its position. All are 0 for a code never seen, which keeps the result sparse."""
    if statistic < 2:
        return 1.0 if statistic == 0 or is_current else 0.0
    since = now - state[LAST_TIME]
    if statistic == 2:
        return float(np.log1p(state[COUNT]))
    if statistic < 6:
        return float(np.log1p(state[DECAYED + statistic - 3] * np.exp2(-since / HALF_LIVES[statistic - 3])))
    if statistic == 6:
        return float(1 / (1 + since / HALF_LIVES[1]))
    if statistic == 7:
        return float(1 - 0.9 / (1 + (now - state[FIRST_TIME]) / HALF_LIVES[2]))
    if state[N] == 0 or (statistic > 12 and state[HIGHEST] == state[LOWEST]):
        return 0.0
    mean, recent = state[SUM] / state[N], state[RECENT_SUM] / state[RECENT_WEIGHT]
    if statistic < 13:
        return float((state[LAST], mean, recent, state[LOWEST], state[HIGHEST])[statistic - 8])
    middle = state[T] / state[TIMED_N]
    # The ridge term shrinks the slope of readings that lie close together.
    slope = 0.5 * (state[TV] - middle * state[TIMED_SUM]) / (state[TT] - middle * state[T] + 0.05)
    spread = np.sqrt(max(state[SQUARES] / state[N] - mean * mean, 0.0))
    changes = (state[LAST] - state[FIRST], state[LAST] - state[PREVIOUS], slope, spread, recent - mean)
    return float(changes[statistic - 13])


@njit(cache=True, nogil=True, error_model="numpy")
def summarise(
    first_visit: Ints,
    visit_time: Floats,
    first_record: Ints,
    code: Ints,
    value: Floats,
    subject: Ints,
    time: Floats,
    span: float,
    family: Ints,
    usual: Ints,
    first_column: Ints,
    statistic: Ints,
) -> tuple[Floats, Ints, Ints]:
    """The wanted summaries at each point, as the data, indices and offsets of a sparse row matrix.

    Code c fills the columns from first_column[c] to first_column[c + 1], column j with statistic[j]. The last
    code stands for "any visit". Levels of one text column share a `family`, and a `usual` level counts as
    present until one of its family is seen. Quickest with sorted points.
    """
    any_visit = len(family) - 1
    state = np.zeros((len(family), STATE))
    latest = np.zeros(len(family))  # by family
    seen = np.empty(len(family), np.int64)
    data, indices = np.empty(1 << 12, np.float32), np.empty(1 << 12, np.int32)
    offsets = np.zeros(len(time) + 1, np.int64)
    size = visit = seen_count = 0
    for point in range(len(time)):
        if point == 0 or subject[point] != subject[point - 1] or time[point] < time[point - 1]:
            for k in range(seen_count):
                for field in range(STATE):
                    state[seen[k], field] = 0
            for c in usual:
                latest[family[c]] = np.nan
            visit, seen_count = first_visit[subject[point]], 0
        while visit < first_visit[subject[point] + 1] and visit_time[visit] <= time[point]:
            then, end = visit_time[visit] / span, first_record[visit + 1]
            for record in range(first_record[visit], end + np.isfinite(then)):
                c = code[record] if record < end else any_visit
                latest[family[c]] = then
                if first_column[c] < first_column[c + 1]:
                    if state[c, COUNT] == 0:
                        seen[seen_count] = c
                        seen_count += 1
                    _observe(state[c], then, np.float64(value[record]) if record < end else np.nan)
            visit += 1
        while size + len(statistic) > len(data):
            data, indices = np.concatenate((data, data)), np.concatenate((indices, indices))
        now = time[point] / span
        for k in range(seen_count):
            c = seen[k]
            own, is_current = state[c], state[c, LAST_TIME] == latest[family[c]]
            for column in range(first_column[c], first_column[c + 1]):
                data[size], indices[size] = _describe(own, statistic[column], now, is_current), column
                size += 1
        for c in usual:
            for column in range(first_column[c], first_column[c + 1]):
                if np.isnan(latest[family[c]]) and statistic[column] < len(PRESENCE):
                    data[size], indices[size] = 1, column
                    size += 1
        offsets[point + 1] = size
    return data[:size], indices[:size], offsets
