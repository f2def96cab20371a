"""Tell a source's format from its contents, and hand it to that format's reader."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from ...errors import SurvflowError
from ..files import Source, open_table, parquet_files
from ..reading import Reading
from ..records import Records
from ..settings import DataSettings, Format
from ..spellings import commonest_spellings
from ..table import Habits
from .extract import Extract
from .folder import Folder
from .omop import read_omop
from .synthea import read_synthea
from .tabular import read_tabular

_FOLDERS = {"meds": "Parquet shards under data/", "omop": "a `person` table", "synthea": "a `patients` table"}


def read_extract(
    source: Source, settings: DataSettings, habits: Habits, trained: Reading | None = None
) -> Extract:
    """`trained` is the reading of the model for which this is new data."""
    extract = _read_format(source, settings, habits, trained)
    if settings.match_case or extract.kinds:  # a wide table's levels are respelt column by column
        return extract
    records = extract.records
    codes = commonest_spellings(records.codes, records.code)
    if codes == records.codes:
        return extract
    return replace(extract, records=Records.join([replace(records, codes=codes)]))


def _read_format(source: Source, settings: DataSettings, habits: Habits, trained: Reading | None) -> Extract:
    folder = None
    if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).is_dir():
        folder = Folder(path, settings, habits)
    found = [] if folder is None else _formats_in(folder)
    if trained is None and settings.format in _FOLDERS and (folder is None or settings.format not in found):
        raise SurvflowError(
            f"`cohort.format` needs a folder with {_FOLDERS[settings.format]}. Check the path."
        )
    if folder is None or not found:
        if folder is not None and not parquet_files(folder.path):
            needs = "; ".join(f"{name.upper()} needs {contents}" for name, contents in _FOLDERS.items())
            raise SurvflowError(
                f"{source} is a folder in no known format ({needs}). For one table, give its file."
            )
        return read_tabular(open_table(source, settings, habits), trained)

    format = settings.format if settings.format in found else found[0]
    if format == "omop":
        return read_omop(folder, with_vocabulary=trained is None)
    if format == "synthea":
        return read_synthea(folder)
    from .meds import read_meds  # its schema's package takes long to import

    return read_meds(folder)


def _formats_in(folder: Folder) -> list[Format]:
    evidence: dict[Format, list[Path]] = {
        "meds": parquet_files(folder.path / "data"),
        "omop": folder.files("person"),
        "synthea": folder.files("patients"),
    }
    return [format for format, files in evidence.items() if files]
