"""Delimited text, read by pyarrow with every cell left as text."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ..errors import SurvflowError
from .limits import check_size
from .settings import DataSettings
from .table import names_role

HEAD_ROWS = 60  # within which the header lies
_HEAD_BYTES = 1 << 22
_BLOCK_BYTES = 1 << 24


class Cells(NamedTuple):
    frame: pd.DataFrame
    delimiter: str
    header: int  # how many rows lie above it
    skipped: list[int]  # the numbers of rows of blanks


def read_csv(
    path: Path, settings: DataSettings, compression: str | None, is_wanted: Callable[[str], bool]
) -> Cells:
    with pa.input_stream(path, compression=compression) as stream:
        head = io.TextIOWrapper(io.BytesIO(stream.read(_HEAD_BYTES)), settings.encoding, newline="")
    lines = [line.lstrip("\ufeff") for line in islice(head, HEAD_ROWS)]
    if not any(line.strip() for line in lines):
        raise SurvflowError(f"{path} is empty. Export it again.")
    splits = {mark: list(csv.reader(lines, delimiter=mark)) for mark in "\t;|,"}
    delimiter = max(splits, key=lambda mark: _regularity(splits[mark]))
    header = header_position(splits[delimiter], settings)
    names = splits[delimiter][header]
    check_size("columns", len(names), str(path))
    wanted = {str(i): name for i, name in enumerate(names) if is_wanted(name) or i == len(names) - 1}
    schema = pa.schema(dict.fromkeys(wanted, pa.large_string()))
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f" \t\x1a{delimiter}"):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    options = (
        pyarrow.csv.ReadOptions(
            use_threads=False,  # rows are numbered only on one thread
            block_size=_BLOCK_BYTES,
            skip_rows=header,
            column_names=list(map(str, range(len(names)))),
            encoding=settings.encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=schema, include_columns=schema.names, null_values=[""], strings_can_be_null=True
        ),
    )
    batches, count = [], 0
    try:
        with pa.input_stream(path, compression=compression) as stream:
            for batch in pyarrow.csv.open_csv(stream, *options):
                batches.append(batch)
                count += len(batch)
                check_size("records", count, str(path))
    except pa.ArrowInvalid as error:
        if not ragged:
            raise UnicodeError if "UTF8" in str(error) else error from None
    if ragged:
        row = ragged[0]
        raise SurvflowError(
            f"{path}, row {row.number}: {row.actual_columns} cells under a header of {row.expected_columns}. "
            "The file is cut short, or a cell has an unquoted separator. Mend the row, or export it again."
        )
    frame = pa.Table.from_batches(batches, schema).slice(1).to_pandas()
    if len(frame) and str(frame.iloc[-1, -1]).endswith(("\n", "\r")):
        row = header + 1 + len(frame) + len(skipped)
        raise SurvflowError(
            f"{path}, row {row}: a quote is never closed, and swallows the rows below. Close it."
        )
    return Cells(frame.set_axis(list(wanted.values()), axis=1), delimiter, header, skipped)


def header_position(rows: Sequence[Sequence[object]], settings: DataSettings) -> int:
    """The first row that spans the table, as a title does not; or the second, under a row of group names."""
    widths = Counter(len(row) for row in rows if _filled(row))
    width = max(widths, key=lambda cells: (widths[cells] * (cells > 1), cells), default=0)
    fullest = max((_filled(row) for row in rows if len(row) == width), default=0)
    least = fullest if fullest < 3 else max(2, 0.6 * fullest)
    spanning = [i for i, row in enumerate(rows) if len(row) >= width - 1 and _filled(row) >= least] or [0]
    return next(
        (i for i in spanning[:2] if rows and names_role(rows[i], "subject_id", settings)), spanning[0]
    )


def _filled(row: Sequence[object]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _regularity(rows: list[list[str]]) -> int:
    """How many rows agree on a number of cells, which the true delimiter makes greatest."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
