"""From a search's finished trials to a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..features.grid import first_supported
from ..models.blend import Blend
from ..models.card import Card, Trial
from ..models.model import Model
from .blending import blend_weights, mix
from .candidate import Candidate
from .coefficients import read_coefficients
from .findings import troubleshoot
from .problem import Problem
from .thinning import thin

BEST_OF_A_KIND = 4  # more would slow prediction for next to no gain


def assemble(
    problem: Problem, trials: Sequence[Trial], candidates: Mapping[int, Candidate], *, blends: bool
) -> Model:
    """The blend of the candidates, which are keyed by trial number, or the best one alone."""
    complete = sorted((t for t in trials if t.number in candidates), key=lambda trial: trial.score or 0)
    if blends:
        complete = [
            trial
            for kind in dict.fromkeys(trial.member for trial in complete)
            for trial in [trial for trial in complete if trial.member == kind][:BEST_OF_A_KIND]
        ]
        likelihoods = np.array([problem.scorer.likelihood(candidates[t.number].risks) for t in complete])
        shares = blend_weights(likelihoods, problem.events)
        weights = {t.number: float(share) for t, share in zip(complete, shares, strict=True) if share}
        members, weights = thin(problem, {number: candidates[number].member for number in weights}, weights)
    else:
        best = complete[0].number
        members, weights = {best: candidates[best].member}, {best: 1.0}
    trials = [trial.model_copy(update={"weight": weights.get(trial.number, 0.0)}) for trial in trials]
    blend = Blend(problem.design, tuple(members.values()), tuple(weights.values()), problem.anchored)
    risks = mix([candidates[number].risks for number in weights], np.array(blend.weights))

    earliest = first_supported(problem.follow_up, problem.marks[-1])
    leader = max(trials, key=lambda trial: trial.weight)
    coefficients = read_coefficients(problem, blend.members[0], float(leader.parameters.get("penalty", 0)))
    card = Card(
        reading=problem.reading,
        clock="visits" if problem.in_visits else "calendar",
        causes=problem.causes,
        landmarks=problem.landmarks,
        horizons=problem.horizons,
        longest_horizon=problem.end - earliest,
        prediction_times=(earliest, problem.end) if problem.anchored else problem.design.times,
        subjects=problem.subjects,
        events=problem.events,
        seed=problem.seed,
        score=problem.scorer.score(risks),
        trials=tuple(trials),
        findings=tuple(troubleshoot(problem, blend, risks, trials, coefficients)),
        coefficients=coefficients,
    )
    return Model(card, blend)
