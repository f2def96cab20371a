"""The base of every config section and stored record, and the wording of what is wrong with one."""

import difflib
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import SurvflowError


class Settings(BaseModel):
    """Frozen, and a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)


AnySettings = TypeVar("AnySettings", bound=Settings)


def checked(settings: type[AnySettings], values: dict[str, Any]) -> AnySettings:
    """Settings from a user's values, or a refusal that lists what is wrong with them."""
    try:
        return settings.model_validate(values)
    except ValidationError as error:
        mistakes = _describe_mistakes(error, settings)
    raise SurvflowError(mistakes)


def _describe_mistakes(error: ValidationError, settings: type[BaseModel]) -> str:
    """One line for each wrong key, with the nearest right one where it looks misspelt."""
    lines: dict[str, str] = {}
    for mistake in error.errors():
        keys, section = [], settings
        for key in map(str, mistake["loc"]):
            keys.append(key)
            inner = section.model_fields[key].annotation if key in section.model_fields else None
            if not (isinstance(inner, type) and issubclass(inner, BaseModel)):
                break
            section = inner
        problem = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "extra_forbidden" and len(keys) == len(mistake["loc"]):
            near = difflib.get_close_matches(keys[-1], section.model_fields, n=1)
            hint = f"did you mean `{near[0]}`?" if near else f"the keys are {', '.join(section.model_fields)}"
            problem = f"no such key; {hint}"
        elif mistake["type"] == "extra_forbidden":
            problem = f"no such key as `{mistake['loc'][-1]}`"
        lines.setdefault(".".join(keys), f"{'.'.join(keys)}: {problem}" if keys else problem)
    return "\n  ".join(["The settings are not valid.", *lines.values()])
