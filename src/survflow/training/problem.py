"""A cohort made ready for training: prediction points, their inputs, folds and the shared score."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..cohort.cohort import Cohort
from ..cohort.reading import Reading
from ..errors import SurvflowError
from ..features.design import Design, Inputs, typical_span
from ..features.grid import make_edges
from ..features.histories import Histories, pack
from ..features.points import Spells, draw_points
from ..features.rounding import significant, significant_floor
from ..features.vocabulary import Vocabulary
from .candidate import Diverged
from .questions import follow_up_of, followed_until
from .scoring import Scorer
from .screening import choose_columns

FOLDS = 5
LEAST_EVENTS = 5
MOST_POINTS = 1_000_000
VOCABULARY_SUBJECTS = 50_000


@dataclass(frozen=True)
class Problem:
    design: Design
    inputs: Inputs
    follow_up: Spells  # by point, with time counted from it and causes numbered from 1 without gaps
    fold: Ints  # by point; a subject's points share one
    priority: Floats  # by point, at random; the landmarks come first
    allowed: Bools  # (folds, columns) what screening chose without that fold
    scorer: Scorer
    reading: Reading
    landmarks: tuple[float, ...]
    horizons: tuple[float, ...]
    seed: int
    plain: bool
    causes: tuple[int, ...]
    marks: tuple[float, ...]  # the times that the questions end at, which every grid includes
    end: float  # of every grid
    instant_events: int  # left out, since they had no time at risk
    anchored: bool
    in_visits: bool

    @property
    def subjects(self) -> int:
        return len(self.inputs.histories.first_visit) - 1

    @property
    def events(self) -> int:
        return sum(self.events_by_cause)

    @property
    def events_by_cause(self) -> list[int]:
        subject, event = self.inputs.subject, self.follow_up.event
        return [len(np.unique(subject[event == k + 1])) for k in range(len(self.causes))]

    def edges(self, bins: int) -> Floats:
        if self.in_visits:
            return np.arange(self.end + 1)
        return make_edges(self.follow_up, bins, self.marks, self.end)

    def held_out_risks(self, hazard: Callable[[Inputs], Floats], held_out: Ints, edges: Floats) -> Floats:
        """The scorer's risks, each row's from the copy that left out its fold; NaN where none did."""
        scorer = self.scorer
        risks = np.full((len(scorer), scorer.causes, len(scorer.times)), np.nan, np.float32)
        copy, rows = np.nonzero(self.fold[scorer.point] == held_out[:, None])
        for start in range(0, len(rows), 8192):
            part = slice(start, start + 8192)
            by_copy = hazard(self.inputs.take(scorer.point[rows[part]]))
            risks[rows[part]] = scorer.risks(
                by_copy[copy[part], np.arange(by_copy.shape[1])], edges, rows[part]
            )
        if np.isnan(risks[rows]).any():
            raise Diverged
        return risks

    def training_points(self, fold: int, most: int) -> Ints:
        """Those outside the fold, thinned without regard to their future."""
        points = np.flatnonzero(self.fold != fold)
        return np.sort(points[np.argsort(self.priority[points])[:most]])

    def folds(self, work: float, affordable: float) -> int:
        """How many of the folds to train: fewer as each gets costlier, and better informed."""
        return int(np.clip(affordable // max(work, 1), 1, FOLDS))


def prepare(
    cohort: Cohort,
    landmarks: tuple[float, ...],
    horizons: tuple[float, ...],
    *,
    seed: int,
    plain: bool = False,
    in_visits: bool = False,
) -> Problem:
    """`plain` keeps values on their own scale and few summaries, so that coefficients can be read."""
    rng = np.random.default_rng(seed)
    outcomes = cohort.outcomes.sort_values("subject_id")
    subjects = follow_up_of(outcomes)
    followed = np.flatnonzero(subjects.time > subjects.entry)
    ids, subjects = pd.Index(outcomes["subject_id"])[followed], subjects.take(followed)
    if (events := int(np.sum(subjects.event > 0))) < LEAST_EVENTS:
        raise SurvflowError(f"Too few events to train on: {events}, and at least {LEAST_EVENTS} are needed.")
    causes = np.unique(subjects.event[subjects.event > 0])
    subjects = Spells(subjects.entry, subjects.time, np.searchsorted(np.r_[0, causes], subjects.event))

    fold = np.empty(len(ids), np.int64)
    fold[np.lexsort((rng.random(len(ids)), subjects.event))] = np.arange(len(ids)) % FOLDS

    sample = cohort.records["subject_id"].isin(ids[:: 1 + len(ids) // VOCABULARY_SUBJECTS])
    vocabulary = Vocabulary.fit(cohort.records[sample], plain=plain)
    histories = pack(cohort.records, ids, vocabulary)
    lived = histories.time < np.repeat(subjects.time, np.diff(histories.first_visit))
    anchored = not in_visits and not (histories.time[lived] > 0).any()
    subject: Ints
    time: Floats
    if anchored:
        subject, time = np.arange(len(ids)), np.zeros(len(ids))
        marks = {landmark + horizon for landmark in landmarks for horizon in horizons}
    else:
        subject, time = _points(histories, subjects, landmarks, in_visits, 3 if plain else 10, rng)
        marks = set(horizons)
        if len(time) > MOST_POINTS:
            kept = rng.random(len(time)) * len(time) < MOST_POINTS
            subject, time = subject[kept], time[kept]
    limit = followed_until(subjects) - (0 if anchored else landmarks[0])
    if max(marks) > limit:
        raise SurvflowError(
            f"Horizon {horizons[-1]:g} from landmark {landmarks[-1]:g} is past what the training data "
            f"supports: together they may reach up to {significant_floor(limit):g}."
        )
    end = max(marks) if in_visits else max(significant_floor(limit), *marks)

    follow_up = subjects.take(subject).since(time)
    latest = 0.0 if anchored else max(significant(float(histories.time[lived].max()), 2), *landmarks)
    times = (min(significant_floor(float(time.min())), landmarks[0]), latest) if not anchored else (0.0, 0.0)
    design = Design.everything(vocabulary, typical_span(histories, subject, time), times, plain=plain)
    design, inputs, allowed = choose_columns(
        design, histories, subject, time, follow_up, fold[subject], max(marks), plain=plain
    )
    scorer = Scorer.at(landmarks, horizons, subjects, subject, time, anchored, in_visits, rng)
    return Problem(
        design=design,
        inputs=inputs,
        follow_up=follow_up,
        fold=fold[subject],
        priority=rng.random(len(time)) + ~np.isin(time, landmarks),
        allowed=allowed,
        scorer=scorer,
        reading=cohort.reading,
        landmarks=landmarks,
        horizons=horizons,
        seed=seed,
        plain=plain,
        causes=tuple(causes.tolist()),
        marks=tuple(sorted(marks)),
        end=end,
        instant_events=int((outcomes["event"] > 0).sum()) - events,
        anchored=anchored,
        in_visits=in_visits,
    )


def _points(
    histories: Histories,
    subjects: Spells,
    landmarks: tuple[float, ...],
    in_visits: bool,
    most: float,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    if in_visits:
        return draw_points(histories, subjects, landmarks, between=0, at_visits=np.inf, rng=rng)
    # A small cohort gains from seeing each history cut at many times; a large one has variety enough.
    each = float(np.clip(np.sqrt(200_000 / len(subjects)), 0.5, most))
    return draw_points(histories, subjects, landmarks, between=0.8 * each, at_visits=0.2 * each, rng=rng)
