"""The intervals into which a head cuts the future."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from .points import Spells
from .rounding import significant, significant_floor


def make_edges(follow_up: Spells, bins: int, marks: Sequence[float], end: float) -> Floats:
    """Edges from 0 to `end` that include the marks, with most of the bins before the last mark.

    Bins are narrow where events are dense, and never very wide where they are sparse.
    """
    focus, start = max(marks), first_supported(follow_up, max(marks))
    events = np.sort(follow_up.time[follow_up.event > 0])
    tail = 0 if end <= focus else round(bins * np.clip(np.mean(events > focus) / 2, 0.2, 0.4))
    cuts = np.r_[_cuts(events, start, focus, bins - tail, crowd=1.3), _cuts(events, focus, end, tail)]
    fixed = np.unique([0.0, min(start, end), *marks, end])
    # A cut close to a fixed edge would leave a sliver with too few events to estimate.
    if len(cuts) > 1:
        crowded = np.abs(cuts[:, None] - fixed).min(axis=1) < 0.3 * np.abs(np.gradient(cuts))
        cuts = cuts[~crowded]
    edges = np.unique(np.r_[fixed, [significant(cut, 4) for cut in cuts]])
    return edges[edges <= end]


def first_supported(follow_up: Spells, focus: float) -> float:
    """When the first subject enters; 0 if that is so soon that the first interval's hazard can stand in."""
    first = float(follow_up.entry.min())
    return significant_floor(first) if first > 0.05 * focus else 0.0


def _cuts(events: Floats, start: float, end: float, bins: int, crowd: float = 1.0) -> Floats:
    """Quantiles of a mixture of the event times and a uniform spread; `crowd` favours the early ones."""
    if bins < 2 or end <= start:
        return np.empty(0)
    events = events[(events > start) & (events <= end)]
    times = np.unique(np.r_[np.linspace(start, end, 4 * bins), events])
    share = np.searchsorted(events, times, side="right") / max(len(events), 1)
    mixture = 0.7 * share + 0.3 * (times - start) / (end - start)
    return np.unique(times[np.searchsorted(mixture / mixture[-1], (np.arange(1, bins) / bins) ** crowd)])
