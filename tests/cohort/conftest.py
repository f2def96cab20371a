import io
import textwrap
import traceback

import pandas as pd
import pytest

from survflow.errors import SurvflowError


@pytest.fixture
def frame():
    """A DataFrame from indented CSV text."""
    return lambda text, **options: pd.read_csv(io.StringIO(textwrap.dedent(text).strip()), **options)


@pytest.fixture
def write(tmp_path):
    """Write indented text to a file under a fresh folder."""

    def write(text, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def rows():
    """A table's rows as tuples, with None for an empty cell."""
    return lambda table: [tuple(row) for row in table.astype(object).where(table.notna(), None).to_numpy()]


@pytest.fixture
def refusal():
    """The message of the refusal that a call must raise, with no chained error that could quote a cell."""

    def refusal(call, *arguments, **options):
        with pytest.raises(SurvflowError) as caught:
            call(*arguments, **options)
        assert caught.value.__context__ is None, "".join(traceback.format_exception(caught.value))
        return str(caught.value)

    return refusal
