"""A name's versions, its aliases, and the decisions stored on them."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MlflowModel

from ..errors import SurvflowError
from ..models.card import Card
from ..services.locks import shared_lock
from .packaging import save_mlflow_model
from .runs import RunLog
from .settings import Decision, PairedTest
from .store import connect, is_absence, store_errors


class Registry:
    """Moving `@champion` is the last act of any change, so a failure leaves the champion as it was."""

    @store_errors()
    def __init__(self, name: str) -> None:
        self.name = name
        self._client = connect()

    @store_errors()
    def aliases(self) -> dict[str, int]:
        try:
            aliases = self._client.get_registered_model(self.name).aliases
        except MlflowException as error:
            if is_absence(error):
                return {}
            raise
        return {alias: int(version) for alias, version in aliases.items()}

    def champion(self) -> int | None:
        return self.aliases().get("champion")

    @store_errors()
    def versions(self) -> dict[int, ModelVersion]:
        found = self._client.search_model_versions(f"name = '{self.name}'")
        return {int(version.version): version for version in found}

    def version_from(self, run_id: str) -> int | None:
        return next((number for number, version in self.versions().items() if version.run_id == run_id), None)

    @store_errors()
    def register(self, bundle: Path, card: Card, run: RunLog, tags: Mapping[str, str]) -> int:
        """A run has one version, the new challenger, which appears only once all its files are stored."""
        number = self.version_from(run.run_id)
        if number is None:
            model_id = self._log_model(bundle, card, run)
            try:
                self._client.create_registered_model(self.name)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            source = f"models:/{model_id}"
            created = self._client.create_model_version(
                self.name, source, run.run_id, dict(tags), model_id=model_id
            )
            number = int(created.version)
        if number != self.champion():
            self._client.set_registered_model_alias(self.name, "challenger", str(number))
        return number

    def skill(self, version: int) -> PairedTest | None:
        """The version against the covariate-free model, in its own run."""
        text = self.versions()[version].tags.get("skill")
        return PairedTest.model_validate_json(text) if text else None

    def decisions(self) -> list[Decision]:
        """Of all versions; each version's own are in the order in which they were made."""
        return [decision for version in self.versions().values() for decision in _decisions(version)]

    @store_errors()
    def apply(self, decision: Decision) -> None:
        """Store the decision and act on it, unless the champion is no longer the one that it was about."""
        with shared_lock(f"promotion of {self.name}"):
            aliases = self.aliases()
            if aliases.get("champion") != decision.champion:
                raise SurvflowError(
                    f"The champion of {self.name} changed while version {decision.version} was being judged, "
                    "so nothing was promoted. Try again."
                )
            self._store(decision)
            if decision.promoted:
                version = str(decision.version)
                self._client.set_model_version_tag(self.name, version, "replaced", decision.champion or "")
                if aliases.get("challenger") == decision.version:
                    self._client.delete_registered_model_alias(self.name, "challenger")
                self._client.set_registered_model_alias(self.name, "champion", version)

    @store_errors()
    def roll_back(self, reason: str) -> tuple[int, int]:
        """Restore the champion that this one replaced. Gives the versions before and after."""
        with shared_lock(f"promotion of {self.name}"):
            champion, versions = self.champion(), self.versions()
            if champion is None:
                raise SurvflowError(f"{self.name} has no champion to roll back.")
            before = int(versions[champion].tags.get("replaced") or 0)
            if before not in versions or versions[before].tags.get("promotion") == "rolled back":
                raise SurvflowError(f"Version {champion} of {self.name} has no earlier champion to restore.")
            self._store(
                Decision(version=champion, champion=champion, outcome="rolled back", reasons=(reason,))
            )
            self._client.set_registered_model_alias(self.name, "champion", str(before))
            return champion, before

    def _store(self, decision: Decision) -> None:
        version = str(decision.version)
        earlier = _decisions(self._client.get_model_version(self.name, version))
        if earlier[-1:] != [decision]:
            key = f"decision.{len(earlier) + 1:03}"
            self._client.set_model_version_tag(self.name, version, key, decision.model_dump_json())
        for key, value in (
            ("promotion", decision.outcome),
            ("promotion_reasons", " ".join(decision.reasons)),
        ):
            self._client.set_model_version_tag(self.name, version, key, value)

    def _log_model(self, bundle: Path, card: Card, run: RunLog) -> str:
        for abandoned in self._client.search_logged_models(
            [run.experiment_id], f"source_run_id = '{run.run_id}'"
        ):
            self._client.delete_logged_model(abandoned.model_id)
        model_id = str(self._client.create_logged_model(run.experiment_id, "model", run.run_id).model_id)
        folder = bundle.with_name("mlflow-model")
        shutil.rmtree(folder, ignore_errors=True)
        save_mlflow_model(bundle, card, folder, MlflowModel(run_id=run.run_id, model_id=model_id))
        self._client.log_model_artifacts(model_id, str(folder))
        self._client.finalize_logged_model(model_id, "READY")
        shutil.rmtree(folder)
        return model_id


def _decisions(version: ModelVersion) -> list[Decision]:
    keys = sorted(key for key in version.tags if key.startswith("decision."))
    return [Decision.model_validate_json(version.tags[key]) for key in keys]
