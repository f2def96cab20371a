"""Digests that tell whether work has been done before."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from pydantic_core import to_jsonable_python

_LIBRARIES = (
    "great_expectations",
    "lightgbm",
    "numba",
    "numpy",
    "optuna",
    "pandas",
    "scikit-survival",
    "torch",
)


def digest(*parts: object) -> str:
    """Of settings, numbers and text."""
    return hashlib.sha256(json.dumps(to_jsonable_python(parts), sort_keys=True).encode()).hexdigest()[:16]


@cache
def code_version() -> str:
    """The release, and a digest of the package's source and of its numerical libraries' versions."""
    packages = ("survflow", "survflow.expectations", "survflow.flows", "survflow.tasks")
    sources = {
        hashlib.sha256(file.read_bytes()).hexdigest()
        for package in packages
        for file in Path(str(files(package))).rglob("*")
        if file.suffix in (".py", ".html", ".css") or (file.suffix == ".yaml" and "expectations" in package)
    }
    return f"{version('survflow')}+{digest(sorted(sources), [version(name) for name in _LIBRARIES])}"
