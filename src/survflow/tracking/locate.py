"""From `NAME@alias` or `NAME/version` to a registered model's files on this machine."""

from __future__ import annotations

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from ..errors import SurvflowError
from ..services.home import embedded_store, home, home_folder, team_store
from ..services.locks import local_lock
from ..whole import whole_folder

_REFERENCE = re.compile(r"(?:models:/)?(?P<name>[^/@:']+)(?:@(?P<alias>[\w-]+)|/(?P<version>\d{1,9}))")


@dataclass(frozen=True)
class Registered:
    name: str
    version: int
    run_id: str
    location: str  # of the MLflow model
    champion: int | None = None  # the name's, when this was looked up

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"

    def folder(self) -> Path:
        """The MLflow model. One in a team's store is downloaded once; versions never change."""
        address = urlparse(self.location)
        if address.scheme in ("", "file"):
            return Path(url2pathname(address.path))
        from mlflow.artifacts import download_artifacts

        from .store import connect, store_errors

        folder = home_folder("downloads") / f"{self.run_id}-{self.version}"
        with local_lock(f"download of {self}"), store_errors():
            if not folder.exists():
                connect()
                with whole_folder(folder) as partial:
                    download_artifacts(f"models:/{self}", dst_path=str(partial))
        return folder

    def bundle(self) -> Path:
        return self.folder() / "data" / "bundle"


def locate(reference: str) -> Registered:
    if not (parts := _REFERENCE.fullmatch(reference)):
        raise SurvflowError(
            f"{reference} is not a bundle's folder, NAME@alias (such as @champion) or NAME/version."
        )
    name = parts["name"]
    versions, aliases = _in_team_store(name) if team_store() else _in_embedded_store(name)
    if not versions:
        place = "the MLflow store" if team_store() else f"{home()} (SURVFLOW_HOME)"
        raise SurvflowError(f"No model named {name} is registered in {place}.")
    number = aliases.get(parts["alias"]) if parts["alias"] else int(parts["version"])
    if number not in versions:
        choices = [f"{name}@{alias}" for alias in sorted(aliases)] + [f"{name}/{max(versions)}"]
        raise SurvflowError(f"There is no {reference}. There is {', '.join(choices)}.")
    return replace(versions[number], champion=aliases.get("champion"))


def _in_team_store(name: str) -> tuple[dict[int, Registered], dict[str, int]]:
    from .registry import Registry

    registry = Registry(name)
    aliases = registry.aliases()
    versions = {
        number: Registered(name, number, str(version.run_id), str(version.source))
        for number, version in registry.versions().items()
    }
    return versions, aliases


def _in_embedded_store(name: str) -> tuple[dict[int, Registered], dict[str, int]]:
    """Read straight from SQLite: importing MLflow would take longer than a whole prediction."""
    path = embedded_store()
    if not path.exists() or path.with_name(f"{path.name}.unfinished").exists():
        return {}, {}
    with closing(sqlite3.connect(path, timeout=30)) as database:
        aliases = dict(
            database.execute("SELECT alias, version FROM registered_model_aliases WHERE name = ?", [name])
        )
        rows = database.execute(
            "SELECT version, run_id, storage_location FROM model_versions "
            "WHERE name = ? AND current_stage != 'Deleted_Internal'",
            [name],
        )
        return {row[0]: Registered(name, *row) for row in rows}, aliases
