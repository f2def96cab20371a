"""From cause-specific hazards, constant within intervals, to cumulative incidence."""

import numpy as np
from numba import njit

from ..arrays import Floats, Ints


def incidence(hazard: Floats, edges: Floats, start: Floats, horizons: Floats) -> Floats:
    """P(each cause within each horizon after `start`, given none before): the integral of S dΛ.

    `hazard` (copies, points, causes, intervals) is each cause's cumulative hazard over each interval. The
    result (points, causes, horizons) is the mean over the copies.
    """
    order = np.argsort(horizons)
    arrays = (np.array(array, float) for array in (edges, start, np.asarray(horizons)[order]))
    risks: Floats = _integrate(np.ascontiguousarray(hazard, np.float32), *arrays)
    return risks[..., np.argsort(order)]


@njit(cache=True, nogil=True, error_model="numpy")
def _integrate(hazard: Floats, edges: Floats, start: Floats, horizons: Floats) -> Floats:
    copies, points, causes, _ = hazard.shape
    risks, reached = np.zeros((points, causes, len(horizons))), np.empty(causes)
    for point in range(points):
        if point == 0 or start[point] != start[point - 1]:
            first_piece, interval, share = _pieces(edges, start[point], horizons)
        for copy in range(copies):
            for cause in range(causes):
                reached[cause] = 0
            alive = 1.0
            for h in range(len(horizons)):
                passed = 0.0
                for piece in range(first_piece[h], first_piece[h + 1]):
                    j, total = interval[piece], 0.0
                    if causes == 1:  # nothing to share out, so one exponential serves all the pieces
                        passed += share[piece] * hazard[copy, point, 0, j]
                        continue
                    for cause in range(causes):
                        total += hazard[copy, point, cause, j]
                    if total != 0:
                        leaving = -alive * np.expm1(-total * share[piece])
                        for cause in range(causes):
                            reached[cause] += leaving * hazard[copy, point, cause, j] / total
                        alive -= leaving
                if passed != 0:
                    reached[0] -= (1 - reached[0]) * np.expm1(-passed)
                for cause in range(causes):
                    risks[point, cause, h] += reached[cause] / copies
    return risks


@njit(cache=True, error_model="numpy")
def _pieces(edges: Floats, start: float, horizons: Floats) -> tuple[Ints, Ints, Floats]:
    """Cut the time ahead at the edges and horizons: each horizon's first piece, and each piece's interval
    and share of it."""
    first_piece = np.zeros(len(horizons) + 1, np.uint32)
    interval, share = np.empty(len(edges) + len(horizons), np.uint32), np.empty(len(edges) + len(horizons))
    pieces, j, now = 0, 0, start
    for h in range(len(horizons)):
        end = start + horizons[h]
        while j < len(edges) - 1 and now < end:
            stop = min(edges[j + 1], end)
            if stop > now:
                interval[pieces], share[pieces] = j, (stop - now) / (edges[j + 1] - edges[j])
                pieces, now = pieces + 1, stop
            j += now >= edges[j + 1]
        first_piece[h + 1] = pieces
    return first_piece, interval, share
