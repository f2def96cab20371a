"""From cause-specific hazards, constant within intervals, to cumulative incidence."""

import numpy as np
from numba import njit

from ..arrays import Floats


def incidence(hazard: Floats, edges: Floats, start: Floats, horizons: Floats) -> Floats:
    """P(each cause within each horizon after `start`, given none before): the integral of S dΛ.

    `hazard` (copies, points, causes, intervals) is each cause's cumulative hazard over each interval. The
    result (points, causes, horizons) is the mean over the copies.
    """
    order = np.argsort(horizons)
    arrays = (np.array(array, float) for array in (edges, start, np.asarray(horizons)[order]))
    risks: Floats = _integrate(np.ascontiguousarray(hazard, np.float32), *arrays)
    return risks[..., np.argsort(order)]


@njit(cache=True, error_model="numpy")
def _integrate(hazard: Floats, edges: Floats, start: Floats, horizons: Floats) -> Floats:
    copies, points, causes, intervals = hazard.shape
    risks, reached = np.zeros((points, causes, len(horizons))), np.empty(causes)
    for copy in range(copies):
        for point in range(points):
            for cause in range(causes):
                reached[cause] = 0
            alive, j, now = 1.0, 0, start[point]
            for h in range(len(horizons)):
                end = start[point] + horizons[h]
                while j < intervals and now < end:
                    stop = min(edges[j + 1], end)
                    total = 0.0
                    for cause in range(causes):
                        total += hazard[copy, point, cause, j]
                    if stop > now and total != 0:
                        leaving = -alive * np.expm1(-total * (stop - now) / (edges[j + 1] - edges[j]))
                        for cause in range(causes):
                            reached[cause] += leaving * hazard[copy, point, cause, j] / total
                        alive -= leaving
                    now = max(now, stop)
                    j += now >= edges[j + 1]
                for cause in range(causes):
                    risks[point, cause, h] += reached[cause] / copies
    return risks
