"""Tell a source's format from its contents, and hand it to that format's reader."""

from __future__ import annotations

from ..files import Source, open_table
from ..reading import Reading
from ..settings import DataSettings
from ..table import Habits
from .extract import Extract
from .tabular import read_tabular


def read_extract(
    source: Source, settings: DataSettings, habits: Habits, trained: Reading | None = None
) -> Extract:
    return read_tabular(open_table(source, settings, habits), trained)
