"""The Optuna search: resumable, repeatable, and inside its budget."""

from __future__ import annotations

import hashlib
import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import optuna
import torch
from optuna.trial import FrozenTrial, TrialState
from threadpoolctl import threadpool_limits

from ..cohort.cohort import Cohort
from ..errors import SurvflowError
from ..features.visit_clock import count_in_visits
from ..models.card import Trial
from ..models.model import Model
from ..models.network import torch_threads
from .assembly import assemble
from .auto import AutoPlan
from .candidate import Diverged, Monitor, OutOfTime
from .findings import note_sampling
from .networks import choose_device
from .plan import NamedPlan, Plan
from .problem import Problem, prepare
from .questions import Times, choose_questions
from .settings import ModelSettings
from .store import Store, Study

__all__ = ["Search", "Study"]

RECORDS_A_SECOND = 300_000  # of budget; more would leave no time to train
THREADED_CELLS = 30_000_000  # below this many summaries, a second thread costs more than it gives


class Search:
    """A trial's seed and suggestions depend only on the seed and the trials before it, so a resumed search
    equals an unbroken one."""

    def __init__(
        self,
        cohort: Cohort,
        settings: ModelSettings,
        *,
        landmarks: Times = None,
        horizons: Times = None,
        study: Study | None = None,
        started: float | None = None,
    ) -> None:
        """`started`, on `time.monotonic`, is when the budget began; by default, now."""
        self.started = time.monotonic() if started is None else started
        self.cohort, self.settings, self.study = cohort, settings, study
        self.device = choose_device(settings.device)
        self.landmarks, self.horizons = choose_questions(cohort, landmarks, horizons, settings.clock)

    @cached_property
    def affordable_share(self) -> float:
        """Of the subjects: all, unless merely encoding them would use up the budget."""
        budget = self.settings.budget or math.inf
        share = min(RECORDS_A_SECOND * (budget + 5) / (len(self.cohort.records) + 1), 1.0)
        return self.study.share(share) if self.study else share

    @cached_property
    def problem(self) -> Problem:
        cohort, settings = self.cohort, self.settings
        if (share := self.affordable_share) < 1:
            ids = cohort.outcomes["subject_id"].sort_values().sample(frac=share, random_state=settings.seed)
            cohort = cohort.subset(ids)
        in_visits = settings.clock == "visits"
        with _machine(threads=1):
            return prepare(
                count_in_visits(cohort) if in_visits else cohort,
                self.landmarks,
                self.horizons,
                seed=settings.seed,
                plain=settings.encoder in ("linear", ("linear",)),
                in_visits=in_visits,
            )

    @cached_property
    def threads(self) -> int:
        is_heavy = self.problem.inputs.summaries.size > THREADED_CELLS
        return torch.get_num_threads() if is_heavy or (self.settings.hyperparameters.width or 0) > 128 else 1

    @cached_property
    def plan(self) -> Plan:
        if self.settings.is_auto:
            return AutoPlan(self.problem, self.device)
        return NamedPlan(self.problem, self.settings, self.device)

    @cached_property
    def fingerprint(self) -> str:
        return self.cohort.fingerprint()

    @cached_property
    def store(self) -> Store:
        settings = self.settings.model_dump_json(exclude={"budget", "trials", "device"})
        described = (self.landmarks, self.horizons, settings, self.problem.design.model_dump_json())
        with _machine(self.threads):
            return Store(self.study, hashlib.sha256(repr((self.fingerprint, described)).encode()).hexdigest())

    @property
    def planned(self) -> int | None:
        """How many trials a whole search has; None if only the budget ends it."""
        return self.settings.trials or (None if self.settings.budget else self.plan.trials)

    def trials(self) -> list[Trial]:
        """The finished trials, in order."""
        stored = self.store.study.get_trials(deepcopy=False)
        finished = [trial for trial in stored if trial.state.is_finished() and not _is_lost(trial)]
        return [Trial.model_validate(trial.user_attrs["record"]) for trial in finished]

    def run(self, on_trial: Callable[[Trial], None] | None = None, *, shared: bool = False) -> None:
        """Run what remains. With `shared`, other workers run too, and their trials count while running."""
        study, deadline = self.store.study, math.inf
        if budget := self.settings.budget:
            spent = sum(trial.seconds for trial in self.trials())
            deadline = self.started + budget - spent - min(0.04 * budget + 0.1, 5)  # the rest is for blending
        with _machine(self.threads):
            if not shared:
                for lost in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
                    study.tell(lost.number, state=TrialState.FAIL)
            while True:
                stored = [trial for trial in study.get_trials(deepcopy=False) if not _is_lost(trial)]
                has_model = any(trial.state == TrialState.COMPLETE for trial in stored)
                if len(stored) >= (self.planned or math.inf) or (stored and time.monotonic() > deadline):
                    return
                record, is_last = self._run_trial(Monitor(deadline, may_abandon=has_model))
                if on_trial:
                    on_trial(record)
                if is_last:
                    return

    def _run_trial(self, monitor: Monitor) -> tuple[Trial, bool]:
        """The trial's record, and whether further ones would only repeat it."""
        study, began = self.store.study, time.monotonic()
        trial = study.ask()
        index = sum(not _is_lost(earlier) for earlier in study.get_trials(False)[: trial.number])
        seed = int(np.random.SeedSequence([self.settings.seed, index]).generate_state(1)[0] >> 2)
        opening = self.plan.opening(index)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=4, multivariate=False)
        study.sampler = optuna.samplers.PartialFixedSampler(dict(opening), sampler)
        study.pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=4)
        parameters = self.plan.suggest(trial)

        def report(step: int, score: float) -> None:
            trial.report(score, step)
            if not opening and trial.should_prune():
                raise optuna.TrialPruned

        monitor.report = None if self.plan.blends or parameters["encoder"] == "linear" else report
        state, score = TrialState.COMPLETE, None
        try:
            candidate = self.plan.fit(parameters, seed, monitor)
            score = self.problem.scorer.score(candidate.risks)
            self.store.put(trial.number, candidate)
        except (optuna.TrialPruned, OutOfTime):
            state = TrialState.PRUNED
        except Diverged:
            state = TrialState.FAIL
        record = Trial(
            number=trial.number,
            member=str(parameters.pop("member")),
            parameters=parameters,
            state="failed" if state == TrialState.FAIL else "pruned" if score is None else "complete",
            score=score,
            seconds=time.monotonic() - began,
            curves={name: tuple(curve) for name, curve in monitor.curves.items() if curve},
        )
        trial.set_user_attr("record", record.model_dump(mode="json"))
        study.tell(trial, score, state)
        return record, not trial.params and not self.settings.trials

    def model(self) -> Model:
        trials = self.trials()
        candidates = {
            trial.number: self.store.get(trial.number) for trial in trials if trial.score is not None
        }
        if not candidates:
            raise SurvflowError(
                f"The loss turned non-finite in all {len(trials)} trials, so there is no model. "
                "Lower `learning_rate`, or leave it to the search."
            )
        with _machine(self.threads):
            model = assemble(self.problem, trials, candidates, blends=self.plan.blends)
        findings = (*model.card.findings, *note_sampling(self.affordable_share))
        return model.with_card(fingerprint=self.fingerprint, findings=findings)


def _is_lost(trial: FrozenTrial) -> bool:
    """Its process died. It does not count, so the next trial takes its place."""
    return trial.state == TrialState.FAIL and trial.user_attrs.get("record", {}).get("state") != "failed"


@contextmanager
def _machine(threads: int) -> Iterator[None]:
    """Training's own threads, random numbers and quiet; the caller's are put back after."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with (
            torch_threads(threads),
            threadpool_limits(1, "blas"),
            torch.random.fork_rng(),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
