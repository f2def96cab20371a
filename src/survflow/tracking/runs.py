"""What a run logs: settings, trials, scores and the report. None of it is about any one patient."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.artifacts import load_text
from mlflow.entities import Metric, Param, Run
from mlflow.exceptions import MlflowException

from ..errors import SurvflowError
from ..models.card import Trial
from ..services.home import home_folder, team_store
from .store import connect, is_absence, store_errors

_PARENT = "mlflow.parentRunId"


class RunLog:
    """One MLflow run. Every method may be repeated, so a run that was cut off can go on."""

    @store_errors()
    def __init__(self, run_id: str) -> None:
        self._client = connect()
        self.run_id = run_id
        try:
            info = self._client.get_run(run_id).info
        except MlflowException as error:
            if is_absence(error):
                raise SurvflowError(f"There is no run {run_id}.") from None
            raise
        self.experiment_id = info.experiment_id
        self.finished = info.status == "FINISHED"
        self._artifacts = info.artifact_uri

    @classmethod
    @store_errors()
    def open(cls, name: str, key: str) -> RunLog:
        """The run with this key, or a new one. The caller holds the name's lock, so no other run is live."""
        client, experiment_id = connect(), _experiment(name)
        for run in client.search_runs([experiment_id], "attributes.status = 'RUNNING'"):
            if "survflow.key" in run.data.tags:
                client.set_terminated(run.info.run_id, "KILLED")
        if earlier := client.search_runs([experiment_id], f"tags.`survflow.key` = '{key}'"):
            run = earlier[0]
            if run.info.status != "FINISHED":
                client.update_run(run.info.run_id, status="RUNNING")
        else:
            run = client.create_run(experiment_id, tags={"survflow.key": key}, run_name=f"{name}-{key[:8]}")
        return cls(run.info.run_id)

    @store_errors()
    def describe(self, config: Mapping[str, Any], provenance: Mapping[str, str]) -> None:
        """Parameters cannot change once logged, so `config` holds only what the run's key covers."""
        values = dict(_flatten(config)) | dict(provenance)
        self._client.log_batch(self.run_id, params=[Param(key, text[:6000]) for key, text in values.items()])

    @store_errors()
    def log_trials(self, *trials: Trial) -> None:
        """Each trial is a nested run with its curves; one already there only gets its weight in the blend."""
        nested = f"tags.`{_PARENT}` = '{self.run_id}'"
        children = self._client.search_runs([self.experiment_id], nested, max_results=50_000)
        known = {child.data.tags.get("trial"): child for child in children}
        for trial in trials:
            child = known.get(str(trial.number)) or self._start_trial(trial)
            if child.info.status == "RUNNING":
                self._fill_trial(child.info.run_id, trial)
            if trial.weight:
                self._client.log_batch(child.info.run_id, _metrics({"weight": trial.weight}))

    @store_errors()
    def log_figures(self, figures: Mapping[str, float | None]) -> None:
        self._client.log_batch(self.run_id, _metrics(figures))

    def log_scores(self, scores: pd.DataFrame, prefix: str = "") -> None:
        """Under names like `c_index/landmark_0/horizon_1/cause_1`, and `c_index` for the mean over cells."""
        by_cell = {
            f"{row.metric}/landmark_{row.landmark:g}/horizon_{row.horizon:g}/cause_{row.cause}": row.value
            for row in scores.itertuples()
        }
        figures: dict[Any, Any] = by_cell | scores.groupby("metric")["value"].mean().to_dict()
        self.log_figures({prefix + name.replace("+", ""): value for name, value in figures.items()})

    @store_errors()
    def log_text(self, name: str, text: str) -> None:
        self._client.log_text(self.run_id, text, name)

    @store_errors()
    def log_file(self, path: Path) -> None:
        self._client.log_artifact(self.run_id, str(path))

    @store_errors()
    def text(self, name: str) -> str:
        return str(load_text(f"{self._artifacts}/{name}"))

    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self.text("summary.json")))

    @store_errors()
    def end(self, status: str = "FINISHED") -> None:
        self._client.set_terminated(self.run_id, status)

    def _start_trial(self, trial: Trial) -> Run:
        tags = {_PARENT: self.run_id, "trial": str(trial.number), "state": trial.state}
        return self._client.create_run(
            self.experiment_id, tags=tags, run_name=f"{trial.number} {trial.member}"
        )

    def _fill_trial(self, run_id: str, trial: Trial) -> None:
        metrics = _metrics({"score": trial.score, "seconds": trial.seconds})
        for name, curve in trial.curves.items():
            metrics += [point for step, value in enumerate(curve) for point in _metrics({name: value}, step)]
        params = [
            Param(key, str(value)) for key, value in {"member": trial.member, **trial.parameters}.items()
        ]
        self._client.log_batch(run_id, metrics, params)
        self._client.set_terminated(run_id, "FAILED" if trial.state == "failed" else "FINISHED")


def _experiment(name: str) -> str:
    client = connect()
    if not (experiment := client.get_experiment_by_name(name)):
        # A server has its own place for artifacts; a bare database would use the current folder.
        is_server = (team_store() or "").startswith("http")
        return str(client.create_experiment(name, None if is_server else home_folder("artifacts").as_uri()))
    if experiment.lifecycle_stage != "active":
        raise SurvflowError(
            f"The MLflow experiment {name} was deleted. Restore it, or choose another --name."
        )
    return str(experiment.experiment_id)


def _metrics(figures: Mapping[str, float | None], step: int = 0) -> list[Metric]:
    now = int(time.time() * 1000)
    return [
        Metric(name, float(value), now, step)
        for name, value in figures.items()
        if value is not None and math.isfinite(value)
    ]


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Sections give dotted keys. Deeper mappings are keyed by users' text, which MLflow may refuse."""
    for key, value in values.items():
        if isinstance(value, Mapping) and (not prefix or prefix == "model."):
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value)
