"""From a path or a DataFrame to a `Table`. The libraries' own errors quote cells, so none is passed on."""

from __future__ import annotations

import csv
import errno
import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import SurvflowError
from .csv_files import HEAD_ROWS, header_position, read_csv
from .limits import check_size
from .settings import DataSettings
from .table import Habits, Table, as_text, names_role, plain_name

Source = pd.DataFrame | str | os.PathLike[str]

# The machine's faults rather than the file's, so trying again may help.
SYSTEM_FAULTS = {
    errno.EIO,
    errno.ESTALE,
    errno.ETIMEDOUT,
    errno.ENOSPC,
    errno.EAGAIN,
    errno.EMFILE,
    errno.ENOMEM,
}

_UNNAMED = re.compile(r"(Unnamed: \d+)?")  # a saved row index, or a spreadsheet's spare column


def open_table(
    source: Source,
    settings: DataSettings,
    habits: Habits | None = None,
    *,
    label: str = "data",
    only: Collection[str] = (),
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
        wanted = {plain_name(name) for name in only}
        key = "event" if label == "outcomes" else "subject_id"
        table = _guarded(
            path, lambda: _read_file(path, settings, lambda name: not only or plain_name(name) in wanted, key)
        )
    table.frame = _with_named_columns(table.frame, table.name)
    table.habits = habits or table.habits
    return table


def _guarded(path: Path, read: Callable[[], Table]) -> Table:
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
    except (OSError, pa.ArrowException, csv.Error) as error:
        if getattr(error, "errno", None) in SYSTEM_FAULTS:
            raise
        fault = "is cut short, damaged, or not CSV, Parquet or a spreadsheet. Export it again"
    raise SurvflowError(f"{path} {fault}.")


def _read_file(path: Path, settings: DataSettings, is_wanted: Callable[[str], bool], key: str) -> Table:
    if path.is_dir():
        return _read_parquet(path, settings, is_wanted)
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        return _read_parquet(path, settings, is_wanted)
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _read_spreadsheet(path, settings, key)
    cells = read_csv(path, settings, "gzip" if signature[:2] == b"\x1f\x8b" else None, is_wanted)
    table = Table(cells.frame, str(path), settings, delimiter=cells.delimiter)
    return _without_empty_rows(table, cells.header + 2, cells.skipped)


def parquet_files(folder: Path) -> list[Path]:
    """All that lie under a folder, but for hidden ones."""
    found = folder.rglob("*.parquet")
    shown = (path for path in found if not any(name[0] in "._" for name in path.relative_to(folder).parts))
    return sorted(path for path in shown if path.is_file())


def _read_parquet(path: Path, settings: DataSettings, is_wanted: Callable[[str], bool]) -> Table:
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
    names = list(filter(is_wanted, dataset.schema.names))
    # An integer column with gaps would otherwise become floats, which corrupt long ids.
    frame = dataset.to_table(names).to_pandas(
        date_as_object=False, integer_object_nulls=True, split_blocks=True
    )
    return Table(frame, str(path), settings)


def _read_spreadsheet(path: Path, settings: DataSettings, key: str) -> Table:
    """The sheet that the settings name, or the only one with a column for the role `key`."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = None
    with suppress(CalamineError), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        every = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        sheets = {name: sheet for name, sheet in every.items() if sheet.height}
    if sheets is None:
        raise OSError
    heads = {name: sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS) for name, sheet in sheets.items()}
    headers = {name: header_position(head, settings) for name, head in heads.items()}
    fitting = [name for name in sheets if names_role(heads[name][headers[name]], key, settings)] or list(
        sheets
    )
    if not fitting:
        raise SurvflowError(f"{path} is empty. Export it again.")
    is_named = settings.sheet in sheets and key == "subject_id"  # outcomes may lie beside the named sheet
    name = settings.sheet if is_named or len(fitting) > 1 else fitting[0]
    if name is None or name not in sheets:
        raise SurvflowError(f"{path} has {len(fitting)} sheets with data. Name one in `cohort.sheet`.")
    rows, header = sheets[name].to_python(skip_empty_area=False), headers[name]
    cells = pd.DataFrame(rows[header + 1 :], columns=list(map(as_text, rows[header])), dtype=object)
    frame = cells.mask(cells == "").infer_objects()
    return _without_empty_rows(Table(frame, str(path), settings), first_row=header + 2)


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
