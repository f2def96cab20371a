"""From a path or a DataFrame to a `Table`. The libraries' own errors quote cells, so none is passed on."""

from __future__ import annotations

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import SurvflowError
from .limits import check_size
from .settings import DataSettings
from .table import Habits, Table, as_text, plain_name

Source = pd.DataFrame | str | os.PathLike[str]
T = TypeVar("T")

_HEAD_BYTES, _HEAD_ROWS = 1 << 20, 60
_BLOCK_BYTES = 1 << 24
_UNNAMED = re.compile(r"(Unnamed: \d+)?")  # a saved row index, or a spreadsheet's spare column


def open_table(
    source: Source,
    settings: DataSettings,
    habits: Habits | None = None,
    *,
    label: str = "data",
    only: Collection[str] | None = None,
) -> Table:
    """Read CSV, gzipped CSV, Parquet or a spreadsheet, whatever its name; `only` spares unwanted columns."""
    if isinstance(source, pd.DataFrame):
        table = Table(source, f"The {label} table", settings)
    elif not isinstance(source, str | os.PathLike):
        raise SurvflowError(f"`{label}` must be a path or a pandas DataFrame, not a {type(source).__name__}.")
    else:
        path = Path(source).expanduser()
        if not path.exists():
            raise SurvflowError(f"{path} does not exist. Check the path of the {label}.")
        wanted = None if only is None else {plain_name(name) for name in only}
        table = guarded(path, lambda: _read_file(path, settings, wanted))
    table.frame = _with_named_columns(table.frame, table.name)
    table.habits = habits or table.habits
    return table


def guarded(path: Path, read: Callable[[], T]) -> T:
    """Run a library's reader, and turn its failure into a refusal with no chained cause."""
    try:
        return read()
    except SurvflowError:
        raise
    except (UnicodeError, LookupError):
        fault = (
            "is not text in the expected encoding. Save it as UTF-8, or set `cohort.encoding` (say, cp1252)"
        )
    except PermissionError:
        fault = "may not be read by this user. Change its permissions"
    except (OSError, pa.ArrowException, csv.Error):
        fault = "is cut short, damaged, or not CSV, Parquet or a spreadsheet. Export it again"
    raise SurvflowError(f"{path} {fault}.")


def _read_file(path: Path, settings: DataSettings, wanted: set[str] | None) -> Table:
    if path.is_dir():
        return _read_parquet(path, settings, wanted)
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        return _read_parquet(path, settings, wanted)
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _read_spreadsheet(path, settings)
    return _read_csv(path, settings, wanted, "gzip" if signature.startswith(b"\x1f\x8b") else None)


def parquet_files(folder: Path) -> list[Path]:
    """All that lie under a folder, but for hidden ones."""
    found = folder.rglob("*.parquet")
    shown = (path for path in found if not any(name[0] in "._" for name in path.relative_to(folder).parts))
    return sorted(path for path in shown if path.is_file())


def _read_parquet(path: Path, settings: DataSettings, wanted: set[str] | None) -> Table:
    """One file, or a folder of the parts of one table."""
    import pyarrow.dataset

    files = list(map(str, parquet_files(path) if path.is_dir() else [path]))
    format = pyarrow.dataset.ParquetFileFormat(dictionary_columns=[settings.columns.code or "code"])
    dataset = pyarrow.dataset.dataset(files, format=format, partitioning="hive", partition_base_dir=str(path))
    if len({frozenset(part.physical_schema.names) for part in dataset.get_fragments()}) != 1:
        raise SurvflowError(
            f"{path} is a folder, but not of the Parquet parts of one table. Give the table's file."
        )
    check_size("records", dataset.count_rows(), str(path))
    names = [name for name in dataset.schema.names if wanted is None or plain_name(name) in wanted]
    # A nullable integer would otherwise become a float, which corrupts long ids.
    frame = dataset.to_table(names).to_pandas(
        date_as_object=False, types_mapper={pa.int64(): pd.Int64Dtype()}.get
    )
    return Table(frame, str(path), settings)


def _read_spreadsheet(path: Path, settings: DataSettings) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = None
    with suppress(CalamineError), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {name: sheet for name in book.sheet_names if (sheet := book.get_sheet_by_name(name)).height}
    if sheets is None:
        raise OSError
    name = next(iter(sheets)) if len(sheets) == 1 else settings.sheet
    if name not in sheets:
        raise SurvflowError(f"{path} has {len(sheets)} sheets with data. Name one of them in `cohort.sheet`.")
    rows = sheets[name].to_python(skip_empty_area=False)
    header = _header_position(rows[:_HEAD_ROWS])
    cells = pd.DataFrame(rows[header + 1 :], columns=list(map(as_text, rows[header])), dtype=object)
    frame = cells.mask(cells == "").infer_objects()
    return _without_empty_rows(Table(frame, str(path), settings), first_row=header + 2)


def _read_csv(path: Path, settings: DataSettings, wanted: set[str] | None, compression: str | None) -> Table:
    import pyarrow.csv

    with pa.input_stream(path, compression=compression) as stream:
        head = io.TextIOWrapper(io.BytesIO(stream.read(_HEAD_BYTES)), settings.encoding, newline="")
        lines = [line.lstrip("\ufeff") for line in islice(head, _HEAD_ROWS)]
    if not any(line.strip() for line in lines):
        raise SurvflowError(f"{path} is empty. Export it again.")
    splits = {mark: list(csv.reader(lines, delimiter=mark)) for mark in "\t;|,"}
    delimiter = max(splits, key=lambda mark: _regularity(splits[mark]))
    header = _header_position(splits[delimiter])
    names = splits[delimiter][header]
    check_size("columns", len(names), str(path))
    kept = [i for i, name in enumerate(names) if wanted is None or plain_name(name) in wanted]
    blank_rows: list[int] = []
    ragged_rows: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f" \t{delimiter}"):
            ragged_rows.append(row)
            return "error"
        blank_rows.append(row.number)
        return "skip"

    batches, count, schema = [], 0, pa.schema([(str(i), pa.large_string()) for i in kept])
    try:
        with pa.input_stream(path, compression=compression) as stream:
            for batch in pyarrow.csv.open_csv(
                stream,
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
                    column_types=schema,
                    include_columns=schema.names,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                batches.append(batch)
                count += len(batch)
                check_size("records", count, str(path))
    except pa.ArrowInvalid as error:
        if not ragged_rows:
            raise UnicodeError if "UTF8" in str(error) else error from None
    if ragged_rows:
        row = ragged_rows[0]
        raise SurvflowError(
            f"{path}, row {row.number}: {row.actual_columns} cells under a header of {row.expected_columns}. "
            "The file is cut short, or a cell has an unquoted separator. Mend the row, or export it again."
        )
    frame = (
        pa.Table.from_batches(batches, schema).slice(1).to_pandas().set_axis([names[i] for i in kept], axis=1)
    )
    table = Table(frame, str(path), settings, from_text=True, delimiter=delimiter)
    return _without_empty_rows(table, first_row=header + 2, skipped=blank_rows)


def _filled(row: Sequence[object]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _regularity(rows: list[list[str]]) -> int:
    """How many rows agree on a number of cells, which the true delimiter makes greatest."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _header_position(rows: Sequence[Sequence[object]]) -> int:
    """The first row that spans the table; a title above it is shorter, or mostly empty."""
    widths = Counter(len(row) for row in rows if _filled(row))
    width = max(widths, key=lambda cells: (widths[cells] * (cells > 1), cells), default=0)
    fullest = max((_filled(row) for row in rows if len(row) == width), default=0)
    least = fullest if fullest < 3 else max(2, 0.6 * fullest)
    return next((i for i, row in enumerate(rows) if len(row) >= width - 1 and _filled(row) >= least), 0)


def _without_empty_rows(table: Table, first_row: int, skipped: Sequence[int] = ()) -> Table:
    numbers = np.arange(first_row, first_row + len(table) + len(skipped))
    filled = table.frame.notna().any(axis=1).to_numpy()
    table.row_numbers = np.delete(numbers, [number - first_row for number in skipped])[filled]
    if not filled.all():
        table.frame = table.frame[filled]
    return table


def _with_named_columns(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    given = frame.columns.tolist()
    if any(name is not None and name not in given for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
        given = frame.columns.tolist()
    check_size("columns", len(given), source)
    names = [as_text(name) for name in given]
    kept = [i for i, name in enumerate(names) if not _UNNAMED.fullmatch(name)]
    if len({names[i] for i in kept}) < len(kept):
        first, second = next((names.index(names[i]), i) for i in kept if names.index(names[i]) < i)
        raise SurvflowError(f"{source}: columns {first + 1} and {second + 1} have the same name. Rename one.")
    if names == given and len(kept) == len(names):
        return frame
    return frame.set_axis(names, axis=1).iloc[:, kept]
