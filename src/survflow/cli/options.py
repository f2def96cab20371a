"""From the words of a command line to the values that the library takes."""

from argparse import Namespace
from pathlib import Path

from ..errors import SurvflowError


def overrides(arguments: Namespace) -> list[str]:
    """The options as `key=value` changes to a config, with paths that mean the same from any folder."""
    given = {key: value for key, value in vars(arguments).items() if value is not None}
    changes = [f"{key}={existing(given[key])}" for key in ("data", "outcomes") if key in given]
    changes += [f"{key}={given[key]}" for key in ("name", "landmarks", "horizons") if key in given]
    if "budget" in given:  # it replaces the config's own amount of work
        changes += ["model.trials=null", f"model.budget={given['budget']}"]
    return changes + list(arguments.set)


def existing(text: str) -> Path:
    path = Path(text).expanduser().absolute()
    if not text or not path.exists():
        raise SurvflowError(f"There is no file or folder `{text}`.")
    return path


def optional(text: str | None) -> Path | None:
    return None if text is None else existing(text)


def output(text: str, *inputs: Path | str | None) -> Path:
    """A file to write, which must not be one that is being read."""
    path = Path(text).expanduser().absolute()
    if path.is_dir():
        raise SurvflowError(f"--out takes a file's name, and {path} is a folder.")
    if path.exists() and any(
        path.resolve().is_relative_to(read.resolve()) for read in inputs if isinstance(read, Path)
    ):
        raise SurvflowError(f"{path} is an input, and is never changed; choose another --out.")
    return path


def times(text: str | None) -> list[str] | None:
    return None if text is None else text.split(",")


def moment(text: str | None) -> Path | str | None:
    """`--at`: a file, or else a landmark or a date as typed."""
    is_file = text is not None and (Path(text).is_file() or Path(text).suffix[1:].isalpha())
    return optional(text) if is_file else text


def with_alias(model: str, alias: str) -> str:
    return model if "@" in model or "/" in model else f"{model}@{alias}"
