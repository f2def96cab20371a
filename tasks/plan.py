"""What a run will do, settled before any training."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from survflow.cohort.splits import SplitRule
from survflow.config import Config
from survflow.services.home import home_folder
from survflow.services.identity import code_version, digest
from survflow.settings import Settings
from survflow.tasks.cohorts import simulation_settings
from survflow.tasks.step import logger, step
from survflow.whole import write_whole

if TYPE_CHECKING:
    import pandas as pd

    from survflow.cohort.cohort import Cohort


class Plan(Settings):
    """Paths and settings only: Prefect stores what a flow is given."""

    config: Config
    cohort: Path
    fingerprint: str
    counts: dict[str, int]
    landmarks: tuple[float, ...]
    horizons: tuple[float, ...]
    run_id: str
    folder: Path
    studies: Path  # a Dask worker may have another home
    done_before: bool

    @property
    def bundle(self) -> Path:
        return self.folder / "model"

    @property
    def assessment(self) -> Path:
        return self.folder / "assessment"

    @property
    def cross_validation(self) -> Path:
        return self.folder / "cross_validation"

    @property
    def risks(self) -> Path:
        return self.folder / "test_risks.csv"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def cross_validated_scores(self) -> pd.DataFrame | None:
        import pandas as pd

        file = self.cross_validation / "scores.parquet"
        return pd.read_parquet(file) if file.exists() else None

    def split(self) -> tuple[Cohort, Cohort]:
        """The training subjects, and the test subjects."""
        return halves(self.cohort, self.config.split)


@lru_cache(maxsize=1)
def halves(folder: Path, rule: SplitRule) -> tuple[Cohort, Cohort]:
    """Kept for the tasks that follow. A cohort's folder is named after its content, so it cannot go stale."""
    from survflow.cohort.cohort import Cohort
    from survflow.cohort.splits import split_cohort

    return split_cohort(Cohort.load(folder), rule)


def run_folder(name: str, run_id: str) -> Path:
    return home_folder("runs", name, run_id)


@step
def make_plan(config: Config, folder: Path) -> Plan:
    """Split the subjects, choose the questions on the training ones, and open the MLflow run."""
    from survflow.cohort.cohort import Cohort
    from survflow.cohort.splits import split_cohort
    from survflow.evaluation.subgroups import check_subgroups
    from survflow.tracking.registry import Registry
    from survflow.tracking.runs import RunLog
    from survflow.training.questions import choose_questions

    cohort = Cohort.load(folder)
    check_subgroups(cohort, config.evaluation)
    train, test = split_cohort(cohort, config.split)
    asked = simulation_settings(config).questions if config.has_truth else (config.landmarks, config.horizons)
    landmarks, horizons = choose_questions(train, *asked, config.model.clock)

    run = RunLog.open(config.name, digest(folder.name, _essence(config)))
    plan = Plan(
        config=config,
        cohort=folder,
        fingerprint=cohort.fingerprint(),
        counts=cohort.counts(),
        landmarks=landmarks,
        horizons=horizons,
        run_id=run.run_id,
        studies=home_folder("studies"),
        folder=run_folder(config.name, run.run_id),
        done_before=run.finished and Registry(config.name).version_from(run.run_id) is not None,
    )
    write_whole(plan.folder / "plan.json", plan.model_dump_json())
    if not plan.done_before:
        if config.split.by != "subject":  # such a rule may sort a later export's subjects otherwise
            train.outcomes[["subject_id"]].to_parquet(plan.folder / "training_subjects.parquet")
        logger.info(f"Split: {len(train.outcomes):,} subjects to train on, {len(test.outcomes):,} to test on")
        settings = _essence(config) | {"landmarks": landmarks, "horizons": horizons}
        run.describe(settings, {"data_fingerprint": plan.fingerprint, "code_version": code_version()})
        run.log_text("config.json", config.model_dump_json(indent=1))
    return plan


def _essence(config: Config) -> dict[str, Any]:
    """Where the files lie, what runs the trials, and an unused section do not make it another run."""
    unused = "simulation" if config.data else "cohort"
    return config.model_dump(
        mode="json", exclude={"data": True, "outcomes": True, unused: True, "study": {"workers", "scheduler"}}
    )
