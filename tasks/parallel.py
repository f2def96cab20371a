"""A study's trials on Dask workers, which read the cohort from the home that they share."""

import logging
import os
from importlib.util import find_spec
from typing import Any

from survflow.errors import SurvflowError
from survflow.services.home import team_database
from survflow.services.service import LOOPBACK
from survflow.tasks.plan import Plan
from survflow.tasks.step import logger
from survflow.tasks.training import open_study, run_trials


def run_trials_on_dask(plan: Plan) -> None:
    """Dask hands a lost worker's task to another, and `tune` then repeats the trial that was cut off."""
    study = plan.config.study
    if not find_spec("prefect_dask"):
        raise SurvflowError("Parallel trials need survflow's `dask` extra; install it.")
    if study.scheduler and not team_database():
        raise SurvflowError(
            "A scheduler's workers share the study through PostgreSQL; set SURVFLOW_DATABASE_URL."
        )
    from prefect_dask.task_runners import DaskTaskRunner

    open_study(plan)
    logger.info("Running trials on %d Dask workers", study.workers)
    cluster = None if study.scheduler else _local_cluster(plan)
    with DaskTaskRunner(address=study.scheduler, cluster_kwargs=cluster) as runner:
        for future in [runner.submit(run_trials, {"plan": plan}) for _ in range(study.workers)]:
            future.result()


def _local_cluster(plan: Plan) -> dict[str, Any]:
    workers = plan.config.study.workers
    return {
        "n_workers": workers,
        "threads_per_worker": 1,
        "host": LOOPBACK,
        "security": True,  # throwaway certificates: Dask runs whatever reaches its port
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": f"{LOOPBACK}:0", "dashboard": False},
        "memory_limit": None,
        "silence_logs": logging.CRITICAL,
        "local_directory": str(plan.folder / "dask"),
        "env": {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // workers))},
    }
