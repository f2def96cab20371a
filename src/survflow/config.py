"""A run's config: a YAML file, changed by `key=value` overrides, checked against typed sections."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PositiveInt,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from .cohort.settings import DataSettings
from .cohort.splits import SplitRule
from .errors import SurvflowError
from .evaluation.settings import EvaluationSettings
from .settings import Settings, checked
from .synthetic.settings import SimulationSettings
from .tracking.settings import PromotionSettings
from .training.settings import ModelSettings

LARGEST_CONFIG = 1_000_000  # bytes
DEEPEST_CONFIG = 20
_PATH_KEYS = ("data", "outcomes")
_NAME = re.compile(r"\w([\w .+-]{0,78}\w)?")


def _split_times(value: Any) -> Any:
    """`0,2`, `90d,1y` or a lone number, as a list."""
    if isinstance(value, str):
        return [_number_or_text(part) for part in value.split(",")]
    return [value] if isinstance(value, int | float) else value


def _number_or_text(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text.strip()


def _check_name(name: str) -> str:
    """A name becomes a folder, and a part of `NAME@alias` and `NAME/version`."""
    if not _NAME.fullmatch(name):
        raise ValueError("use up to 80 letters, digits and underscores, with spaces or . + - between them")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Times = Annotated[tuple[FiniteFloat | str, ...], BeforeValidator(_split_times), Field(min_length=1)]


class StudySettings(Settings):
    """Where the search's trials are kept, and what runs them."""

    name: Name | None = None  # by default a study belongs to one cohort, config and version of the code
    workers: PositiveInt = 1
    scheduler: str | None = None  # a Dask scheduler's address; without one, workers are local processes

    @property
    def is_parallel(self) -> bool:
        return self.workers > 1 or self.scheduler is not None


class Config(Settings):
    """Without `data`, the cohort is simulated."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Name
    data: Path | None = None
    outcomes: Path | None = None
    landmarks: Times | None = None
    horizons: Times | None = None
    cohort: DataSettings = DataSettings()
    simulation: SimulationSettings = SimulationSettings()
    split: SplitRule = SplitRule()
    model: ModelSettings = ModelSettings()
    study: StudySettings = StudySettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    promotion: PromotionSettings = PromotionSettings()

    @property
    def has_truth(self) -> bool:
        """The simulator's true risks are on the calendar."""
        return self.data is None and self.model.clock == "calendar"

    @model_validator(mode="after")
    def _describes_data_that_it_has(self) -> Self:
        if self.data is None and (self.outcomes or self.cohort != DataSettings()):
            raise ValueError("`outcomes` and `cohort` describe real data, so give that too, with --data")
        return self


def load_config(source: str | None = None, overrides: Sequence[str] = ()) -> Config:
    """`source` is a file, or the name of a config that survflow ships. Later overrides win."""
    changes = [_parse_override(override) for override in overrides]
    if source is None and not any(keys == ["data"] for keys, _ in changes):
        source = "default"
    values = _read(find_config(source)) if source else {}
    for keys, value in changes:
        section = values
        for key in keys[:-1]:
            inner = section.get(key)
            section[key] = dict(inner) if isinstance(inner, dict) else {}  # a copy: YAML aliases share theirs
            section = section[key]
        section[keys[-1]] = value
    values = _anchored({key: value for key, value in values.items() if value is not None}, Path.cwd())
    return checked(Config, {"name": _default_name(values.get("data"))} | values)


def find_config(source: str) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path.absolute()
    shipped = {file.stem: file for file in Path(str(files("survflow.configs"))).glob("*.yaml")}
    if str(path) in (path.stem, f"{path.stem}.yaml", f"configs/{path.stem}.yaml") and path.stem in shipped:
        return shipped[path.stem]
    raise SurvflowError(
        f"There is no config {source}. Give a YAML file, or one of: {', '.join(sorted(shipped))}."
    )


def _read(path: Path) -> dict[Any, Any]:
    if path.stat().st_size > LARGEST_CONFIG:
        raise SurvflowError(f"{path} is too large for a config. If it holds data, pass it with --data.")
    values = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise SurvflowError(
            f"{path} is not a config of `key: value` lines. If it holds data, pass it with --data."
        )
    return _anchored(values, path.parent)


def _parse_override(override: str) -> tuple[list[str], Any]:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise SurvflowError(f"--set takes key=value, as in model.trials=5, and got `{override}`.")
    is_literal = key in ("name", *_PATH_KEYS)  # `007` and `a: b #1.csv` mean something else to YAML
    return key.split("."), text if is_literal else _parse_yaml(text, f"The value of {key}")


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    parser = YAML(typ="safe", pure=True)
    parser.max_depth = DEEPEST_CONFIG
    try:
        return parser.load(text)
    except (YAMLError, ValueError, TypeError) as error:
        # The parser's own message quotes the line, and the file may be patient data given by mistake.
        mark = error.problem_mark if isinstance(error, MarkedYAMLError) else None
        raise SurvflowError(
            f"{origin} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. Look for wrong "
            f"indentation, an open bracket or quote, a repeated key, or nesting past {DEEPEST_CONFIG} levels."
        ) from None


def _anchored(values: dict[Any, Any], folder: Path) -> dict[Any, Any]:
    """With relative paths counted from `folder`."""
    paths = {key: values[key] for key in _PATH_KEYS if isinstance(values.get(key), str)}
    if "" in paths.values():
        raise SurvflowError("The path of the data or the outcomes is empty; give a file or a folder.")
    return values | {key: folder / Path(path).expanduser() for key, path in paths.items()}


def _default_name(data: Any) -> str:
    """Named after its data, so that unrelated cohorts do not compete for one champion."""
    if not isinstance(data, Path):
        return "synthetic"
    stem = data.resolve().name.split(".")[0]
    name = data.resolve().parent.name if stem.lower() in ("data", "records") else stem
    return re.sub(r"\W+", "-", name)[:80].strip("-") or "model"
