"""Tables for people, and JSON for programs."""

from __future__ import annotations

import json
import math
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

Row = Mapping[Any, Any]

CELL = ("landmark", "horizon", "cause")
HEADLINE = {"c_index": "Uno's C", "auc": "AUC", "brier": "Brier", "skill": "Brier skill"}


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value, inf_nan_mode="null", fallback=str)))


def print_sentences(sentences: Iterable[str], indent: str = "") -> None:
    width = min(shutil.get_terminal_size((110, 0)).columns, 110)
    for sentence in sentences:
        print(
            textwrap.fill(_printable(sentence), width, initial_indent=indent, subsequent_indent=f"{indent}  ")
        )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([_text(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip())


def print_scores(columns: Mapping[str, Iterable[Row]]) -> None:
    """One line for each landmark, horizon and cause; each column's rows are one metric's."""
    by_cell = {
        title: {tuple(row[key] for key in CELL): row for row in rows} for title, rows in columns.items()
    }
    cells = sorted({cell for rows in by_cell.values() for cell in rows})
    lines = [[*cell, *(estimate(rows.get(cell, {})) for rows in by_cell.values())] for cell in cells]
    print_table([*CELL, *columns], lines)


def by_metric(rows: Sequence[Row], titles: Mapping[str, str] = HEADLINE) -> dict[str, list[Row]]:
    return {title: [row for row in rows if row["metric"] == metric] for metric, title in titles.items()}


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def estimate(row: Row) -> str:
    value, low, high = (row.get(key) for key in ("value", "low", "high"))
    if not _is_known(value):
        return "not estimable"
    return f"{value:.3f} ({low:.3f} to {high:.3f})" if _is_known(low) and _is_known(high) else f"{value:.3f}"


def _is_known(value: Any) -> bool:
    return value is not None and math.isfinite(value)


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}" if _is_known(value) else ""
    return _printable(str(value))


def _printable(text: str) -> str:
    """Codes are users' text, and must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
