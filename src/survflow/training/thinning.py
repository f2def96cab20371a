"""Dropping the copies that hardly move a blend's risks, which makes it several times quicker to ask."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..models.hazards import incidence
from ..models.members import Member
from .problem import Problem

TOLERANCE = 1e-4  # the squared change in risks, as a share of the Brier score: the skill that may be lost
MOST_ROWS = 1000


def thin(
    problem: Problem, members: Mapping[int, Member], weights: Mapping[int, float]
) -> tuple[dict[int, Member], dict[int, float]]:
    """The members that remain, each with fewer copies, and their weights. No outcome is looked at."""
    scorer = problem.scorer
    rows = slice(None, None, 1 + len(scorer) // MOST_ROWS)
    inputs, start = problem.inputs.take(scorer.point[rows]), scorer.start[rows]
    by_member = [
        [
            incidence(hazard[None], np.array(member.spec.edges), start, np.array(problem.horizons))
            for hazard in member.hazard(inputs)
        ]
        for member in members.values()
    ]
    owner = np.repeat(np.arange(len(members)), [len(copies) for copies in by_member])
    shares = np.array([weights[number] for number in members])
    kept = needed_copies(np.concatenate(by_member), owner, shares)
    thinned = {
        number: member.keeping(np.flatnonzero(kept[owner == index]))
        for index, (number, member) in enumerate(members.items())
        if kept[owner == index].any()
    }
    total = sum(weights[number] for number in thinned)
    return thinned, {number: weights[number] / total for number in thinned}


def needed_copies(risks: Floats, owner: Ints, weights: Floats) -> Bools:
    """Drop the least missed copy again and again, while the blend stays within the tolerance.

    `risks` are (copies, points, causes, horizons). A member's weight is split among the copies that it keeps.
    """

    def shares(kept: Bools) -> Floats:
        each = kept * weights[owner] / np.maximum(np.bincount(owner, kept), 1)[owner]
        return np.asarray(each / each.sum())

    kept = np.ones(len(owner), bool)
    whole = np.tensordot(shares(kept), risks, 1)
    # Each question has its own Brier score, so that a rare cause counts as much as a common one.
    changes = ((risks - whole) / np.sqrt((whole * (1 - whole)).mean(axis=0) + 1e-12)).reshape(len(owner), -1)
    products = changes @ changes.T / changes.shape[1]
    while kept.sum() > 1:
        options = (kept & ~np.eye(len(kept), dtype=bool))[kept]
        errors = [share @ products @ share for share in map(shares, options)]
        if not min(errors) <= TOLERANCE:
            break
        kept = options[np.argmin(errors)]
    return kept
