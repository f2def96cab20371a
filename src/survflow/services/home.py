"""The folder that holds all local state, and the addresses of a team's services.

Addresses come from the environment, never from a config: they carry passwords, and configs are logged.
"""

import os
from pathlib import Path


def home() -> Path:
    """Where state lives. Looking does not create it."""
    return Path(os.environ.get("SURVFLOW_HOME") or ".survflow").expanduser().resolve()


def home_folder(*parts: str) -> Path:
    """A folder in the home, made if need be. A new home holds patient data, so git and others stay out."""
    root = home()
    if not root.exists():
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / ".gitignore").write_text("*\n")
    folder = root.joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def embedded_store() -> Path:
    """MLflow's database, where no team's store is named."""
    return home() / "mlflow.db"


def team_store() -> str | None:
    """An MLflow server's URL, or its PostgreSQL database's."""
    return os.environ.get("SURVFLOW_MLFLOW_URI") or None


def team_prefect() -> str | None:
    """A Prefect server's API."""
    return os.environ.get("SURVFLOW_PREFECT_URL") or None


def team_database() -> str | None:
    """A PostgreSQL database for studies and locks."""
    return os.environ.get("SURVFLOW_DATABASE_URL") or None
