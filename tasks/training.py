"""The search, and the model that it ends in."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from survflow.services.home import team_database
from survflow.services.identity import digest
from survflow.tasks.plan import Plan
from survflow.tasks.step import logger, step
from survflow.whole import whole_folder

if TYPE_CHECKING:
    from survflow.models.card import Trial
    from survflow.training.search import Search, Study


def study_name(plan: Plan) -> str:
    config = plan.config
    identity = digest(plan.cohort.name, config.split, plan.landmarks, plan.horizons, config.model)
    return config.study.name or f"{config.name}-{identity}"


@step
def open_study(plan: Plan) -> None:
    """Create it before the workers start, or they would race to."""
    _mend_journal(plan)
    _search(plan).trials()


@step
def run_trials(plan: Plan) -> None:
    """One parallel worker's share of the study."""
    _search(plan).run(shared=True)


@step
def tune(plan: Plan) -> None:
    """Run what is left of the study, and blend its trials into the model."""
    from survflow.tracking.runs import RunLog

    _mend_journal(plan)
    run, search = RunLog(plan.run_id), _search(plan)
    done = len(search.trials())
    logger.info("Tuning%s", f", going on from {done} finished trials" if done else "")
    with _progress(search.planned, done) as advance:

        def on_trial(trial: Trial) -> None:
            run.log_trials(trial)
            score = trial.state if trial.score is None else f"{trial.state}, score {trial.score:.4f}"
            logger.info("  trial %d, %s: %s, %.1f s", trial.number, trial.member, score, trial.seconds)
            advance()

        search.run(on_trial)
    model = search.model().with_card(split=plan.config.split, fingerprint=plan.fingerprint)
    run.log_trials(*model.card.trials)
    run.log_figures({"validation_score": model.card.score})
    with whole_folder(plan.bundle) as partial:
        model.save(partial)


def _study(plan: Plan) -> Study:
    from survflow.training.search import Study

    return Study(study_name(plan), plan.studies / study_name(plan), storage=team_database())


def _mend_journal(plan: Plan) -> None:
    """A kill leaves Optuna's lock behind, and a full disk half a line. Call it only while no worker runs."""
    journal = _study(plan).journal
    journal.with_name(f"{journal.name}.lock").unlink(missing_ok=True)
    if journal.exists():
        os.truncate(journal, journal.read_bytes().rfind(b"\n") + 1)


def _search(plan: Plan) -> Search:
    from survflow.training.search import Search

    train, _ = plan.split()
    return Search(
        train, plan.config.model, landmarks=plan.landmarks, horizons=plan.horizons, study=_study(plan)
    )


@contextmanager
def _progress(planned: int | None, done: int) -> Iterator[Callable[[], None]]:
    """A bar, where standard error is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = ("Trials", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=planned, completed=done)
        yield lambda: progress.advance(bar)
