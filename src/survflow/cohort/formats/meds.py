"""The Medical Event Data Standard: Parquet shards under data/, with optional metadata."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from meds import schema as meds

from ...errors import SurvflowError
from ..files import open_table, parquet_files
from ..ids import locate, read_ids, unite
from ..limits import check_size
from ..records import Records
from ..times import read_dates
from .extract import Extract
from .folder import Folder
from .long import long_records

_COLUMNS = meds.DataSchema.schema().names


def read_meds(folder: Folder) -> Extract:
    shards, total = [], 0
    for path in parquet_files(folder.path / meds.data_subdirectory):
        shards.append(_shard(folder, path))
        total += len(shards[-1][1])
        check_size("records", total, str(folder.path))
    ids = unite([own for own, _ in shards])
    if shared := sum(len(own) for own, _ in shards) - len(ids):
        raise SurvflowError(
            f"{folder.path}: {shared:,} subjects appear in a second shard, so they could be in two splits. "
            "Export it again, with each subject in one shard, as MEDS requires."
        )
    records = Records.join(
        [replace(part, subject=locate(own, ids).astype(np.int32)[part.subject]) for own, part in shards]
    )
    return Extract(
        "meds", ids, records, dated=True, splits=_splits(folder), descriptions=_descriptions(folder)
    )


def _shard(folder: Folder, path: Path) -> tuple[pd.Index[Any], Records]:
    table = open_table(path, folder.settings, folder.habits, only=_COLUMNS)
    subject, ids = read_ids(table, table.require(meds.DataSchema.subject_id_name))
    return ids, long_records(
        table, subject, read_dates(table, table.require(meds.DataSchema.time_name)).values
    )


def _splits(folder: Folder) -> pd.Series[Any] | None:
    path = folder.path / meds.subject_splits_filepath
    if not path.exists():
        return None
    table = open_table(path, folder.settings)
    subject, ids = read_ids(table, table.require(meds.SubjectSplitSchema.subject_id_name))
    names = table[table.require(meds.SubjectSplitSchema.split_name)].astype("str").groupby(subject)
    if twice := int((names.nunique() > 1).sum()):
        raise SurvflowError(f"{path} puts {twice:,} subjects in two splits. Give each subject one.")
    return names.first().set_axis(ids).rename("split")


def _descriptions(folder: Folder) -> dict[str, str]:
    path, schema = folder.path / meds.code_metadata_filepath, meds.CodeMetadataSchema
    if not path.exists():
        return {}
    table = open_table(path, folder.settings, only=(schema.code_name, schema.description_name))
    if not table.named(schema.description_name):
        return {}
    described = table.frame[
        [table.require(schema.code_name), table.require(schema.description_name)]
    ].dropna()
    return dict(described.to_numpy().tolist())
