"""What the readers of an export's many tables have in common."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ..codes import LEVEL_MARK
from ..files import open_table
from ..flow import Step
from ..ids import locate, read_ids, unite
from ..records import Records
from ..settings import DataSettings, Format
from ..table import Habits, Table
from ..times import Times
from .extract import Extract

Labels = tuple[Ints, list[str]]  # each row's position among some texts; -1 for none


@dataclass(frozen=True)
class Folder:
    path: Path
    settings: DataSettings
    habits: Habits

    def files(self, name: str) -> list[Path]:
        """A table's files in any letter case, numbered ones too: `2b_concept.csv`, `person_01.parquet`."""
        pattern = re.compile(
            rf"(\d\w?_)?{name}([_-]?\d+)?(\.(csv|tsv|txt|parquet|xlsx)(\.gz)?)?", re.IGNORECASE
        )
        return sorted(path for path in self.path.iterdir() if pattern.fullmatch(path.name))

    def tables(self, name: str, columns: Collection[str]) -> Iterator[Table]:
        """These columns of each of a table's files that has rows."""
        for path in self.files(name):
            table = open_table(path, self.settings, self.habits, only=columns)
            if len(table):
                yield table


@dataclass(frozen=True)
class Part:
    """Records from one table, with its own numbering of subjects."""

    ids: pd.Index[Any]
    records: Records
    day_only: Bools
    happened: Floats


def part(
    table: Table,
    id_column: str,
    codes: Labels,
    times: Times | None = None,
    value: Floats | None = None,
    happened: Floats | None = None,
) -> Part:
    """A record for each row that has a code and, unless they are static facts, a time."""
    subject, ids = read_ids(table, id_column)
    nothing = np.full(len(table), np.nan)
    time = nothing if times is None else times.values
    rows = (codes[0] >= 0) & ((times is None) | ~np.isnan(time))
    records = Records(subject, time, codes[0], nothing if value is None else value, codes[1]).take(rows)
    day_only = np.zeros(len(table), bool) if times is None or times.day_only is None else times.day_only
    return Part(ids, records, day_only[rows], (time if happened is None else happened)[rows])


def constant(table: Table, code: str) -> Labels:
    return np.zeros(len(table), int), [code]


def prefixed(prefix: str, labels: Labels) -> Labels:
    return labels[0], [prefix + text for text in labels[1]]


def suffixed(codes: Labels, suffixes: Labels, where: Bools, joint: str = LEVEL_MARK) -> Labels:
    """The codes, each followed by its row's suffix in the marked rows that have one."""
    texts = ["", *(joint + text for text in suffixes[1])]
    pairs = codes[0].astype(np.int64) * len(texts) + np.where(where, suffixes[0] + 1, 0)
    positions, distinct = pd.factorize(np.maximum(pairs, 0))
    names = [codes[1][pair // len(texts)] + texts[pair % len(texts)] for pair in distinct] if codes[1] else []
    return np.where(codes[0] < 0, -1, positions), names


def gather(format: Format, people: Sequence[Part], events: Sequence[Part], steps: list[Step]) -> Extract:
    """The records of those who are in the table of people."""
    ids = unite([piece.ids for piece in people])
    parts = [*people, *events]
    records = Records.join(
        [replace(piece.records, subject=locate(piece.ids, ids)[piece.records.subject]) for piece in parts]
    )
    listed = records.subject >= 0
    if not listed.all():
        steps = [
            *steps,
            Step(rule="records of people whom the export does not list", records=int((~listed).sum())),
        ]
    return Extract(
        format,
        ids,
        records.take(listed),
        dated=True,
        happened=np.concatenate([piece.happened for piece in parts])[listed],
        day_only=np.concatenate([piece.day_only for piece in parts])[listed],
        steps=steps,
    )
