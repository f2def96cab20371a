"""Write risks, scores and other results."""

from __future__ import annotations

import os
import re
from pathlib import Path

import pandas as pd

from ..errors import SurvflowError
from ..whole import whole_file
from .files import SYSTEM_FAULTS

_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, gzipped CSV or Parquet, by the name's ending. The file appears whole or not at all."""
    path = Path(path)
    name = path.name.lower()
    if not name.endswith((".csv", ".csv.gz", ".parquet")):
        raise SurvflowError(f"Cannot write {path}: its name must end in .csv, .csv.gz or .parquet.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as draft:
            if name.endswith(".parquet"):
                frame.to_parquet(draft, index=False)
            else:
                _as_inert_text(frame).to_csv(
                    draft, index=False, compression="gzip" if name.endswith(".gz") else None
                )
    except OSError as error:
        if error.errno in SYSTEM_FAULTS:
            raise
        raise SurvflowError(f"Cannot write {path}: {error.strerror or error}.") from None


def _as_inert_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = frame.rename(columns=inert)
    for name, cells in safe.items():
        if cells.dtype.kind == "O" and any(inert(cell) is not cell for cell in cells.unique()):
            safe[name] = cells.astype(object).map(inert)
    return safe
