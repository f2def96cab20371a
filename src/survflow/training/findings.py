"""Troubleshooting: what went wrong in training, and the remedy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Floats
from ..metrics import concordance
from ..models.blend import Blend
from ..models.card import Coefficient, Finding, Trial
from .problem import Problem

FEW_EVENTS = 50  # of one cause
OVERFIT_GAP = 0.1
MOST_ROWS = 2000


def troubleshoot(
    problem: Problem,
    blend: Blend,
    risks: Floats,
    trials: Sequence[Trial],
    coefficients: Sequence[Coefficient],
) -> Iterator[Finding]:
    """`risks` are the blend's out of fold."""
    if failed := sum(trial.state == "failed" for trial in trials):
        yield Finding(
            name="non_finite_loss",
            message=f"The loss turned non-finite in {failed} of {len(trials)} trials, which were left out.",
            remedy="Lower `learning_rate`, or leave it to the search.",
        )
    curves = max(trials, key=lambda trial: trial.weight).curves
    scores = curves.get("validation_score", ())
    if "train_loss" in curves and min(scores[1:]) > scores[0] - 1e-4:
        yield Finding(
            name="loss_not_falling",
            message="The held-out loss never fell below its start.",
            remedy="Set `learning_rate` nearer 0.003, or raise `penalty`. On simulated data raise `signal` "
            "or lower `noise_std`.",
        )
    for cause, events in zip(problem.causes, problem.events_by_cause, strict=True):
        if events < FEW_EVENTS:
            yield Finding(
                name="few_events",
                message=f"Cause {cause} has fewer than {FEW_EVENTS} events, so its risks are imprecise.",
                remedy="Add subjects or follow-up, merge rare causes, or use the `linear` encoder.",
            )
    if problem.instant_events > 0.01 * problem.events:
        yield Finding(
            name="instant_events",
            message="Over 1 % of the events are at time 0, before any time at risk, and were left out.",
            remedy="Risks are for those who outlive time 0. To count them, add half a unit to all times.",
        )
    if any(abs(each.value) > 5 and (each.standard_error or 0) > abs(each.value) for each in coefficients):
        yield Finding(
            name="separation",
            message="A hazard ratio ran off towards 0 or infinity: a feature all but decides the outcome.",
            remedy="Check that the feature is known before the outcome; if it is, set a `penalty`.",
        )
    trained, held_out = _concordances(problem, blend, risks)
    if trained - held_out > OVERFIT_GAP:
        yield Finding(
            name="overfit",
            message=f"The C-index is {trained:.2f} on subjects trained on, but {held_out:.2f} on the others.",
            remedy="Raise `dropout`, `weight_decay` or `penalty`, lower `width`, or add subjects.",
        )
    if _edge_over_shuffled(problem, risks) < 2:
        yield Finding(
            name="no_signal",
            message="Histories shuffled among subjects score as well as the real ones.",
            remedy="Check that records and outcomes share their ids and clock, and that the records bear on "
            "the outcome. On simulated data raise `signal` or lower `noise_std`.",
        )


def note_sampling(share: float) -> Iterator[Finding]:
    if share < 1:
        yield Finding(
            name="sampled",
            message=f"The budget allowed training on only {share:.0%} of the subjects, drawn at random.",
            remedy="Raise `budget`, or leave it out; a named study also needs a new name.",
        )


def _concordances(problem: Problem, blend: Blend, risks: Floats) -> tuple[float, float]:
    """For any event by the last horizon, at the landmark with most subjects."""
    scorer = problem.scorer
    landmarks, counts = np.unique(scorer.landmark, return_counts=True)
    rows = np.flatnonzero((scorer.landmark == landmarks[counts.argmax()]) & ~np.isnan(risks[:, 0, 0]))
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    ahead = scorer.follow_up.take(rows)
    event = (ahead.event > 0) & (ahead.time <= scorer.times[-1])
    if not (ahead.time[event] < ahead.time.max(initial=0)).any():
        return 0.5, 0.5
    seen = blend.risks(problem.inputs.take(scorer.point[rows]), scorer.start[rows], scorer.times[-1:])
    trained, held_out = (concordance(ahead.time, event, r[..., -1].sum(axis=1)) for r in (seen, risks[rows]))
    return trained, held_out


def _edge_over_shuffled(problem: Problem, risks: Floats) -> float:
    """In standard errors. Swapping risks within a fold and landmark is the same as swapping the inputs."""
    scorer, rng = problem.scorer, np.random.default_rng(problem.seed)
    cell = (problem.fold[scorer.point], scorer.landmark)
    real, gain = np.log(scorer.likelihood(risks)), np.zeros(len(scorer))
    for _ in range(4):
        shuffled = np.empty_like(risks)
        shuffled[np.lexsort(cell)] = risks[np.lexsort((rng.random(len(scorer)), *cell))]
        gain += real - np.log(scorer.likelihood(shuffled))
    by_subject = np.bincount(problem.inputs.subject[scorer.point], np.nan_to_num(gain))
    return float(by_subject.sum() / (np.sqrt(len(by_subject)) * by_subject.std() + 1e-3))
