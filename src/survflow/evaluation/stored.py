"""How results are kept on disk between the steps of a run."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self, get_type_hints

import pandas as pd
from pydantic import TypeAdapter


@dataclass(frozen=True)
class Stored:
    """A result that is saved as one file for each field: Parquet for tables, JSON for the rest."""

    def save(self, folder: str | Path) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, kind in self._fields().items():
            value = getattr(self, name)
            if isinstance(value, Stored):
                value.save(folder / name)
            elif isinstance(value, pd.DataFrame):
                value.to_parquet(folder / f"{name}.parquet")
            else:
                (folder / f"{name}.json").write_bytes(TypeAdapter(kind).dump_json(value))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        def read(path: Path, kind: type) -> object:
            if kind is pd.DataFrame:
                return pd.read_parquet(path.with_suffix(".parquet"))
            if kind in Stored.__subclasses__():
                return kind.load(path)
            return TypeAdapter(kind).validate_json(path.with_suffix(".json").read_bytes())

        return cls(**{name: read(Path(folder) / name, kind) for name, kind in cls._fields().items()})

    @classmethod
    def _fields(cls) -> dict[str, type]:
        hints = get_type_hints(cls)
        return {field.name: hints[field.name] for field in fields(cls)}
