import errno
import stat

import pytest

from survflow import SurvflowError
from survflow.services.failures import safe_to_store
from survflow.services.home import home_folder
from survflow.services.locks import opening_database
from survflow.whole import whole_folder


def test_a_new_home_is_private_and_ignored_by_git(home):
    home_folder("runs")
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert (home / ".gitignore").read_text() == "*\n"


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(OSError), whole_folder(tmp_path / "result") as partial:
        (partial / "first").touch()
        raise OSError
    assert not list(tmp_path.iterdir())
    with whole_folder(tmp_path / "result") as partial:
        (partial / "second").touch()
    assert [file.name for file in (tmp_path / "result").iterdir()] == ["second"]


def test_only_a_database_whose_creation_was_cut_off_is_discarded(tmp_path):
    database = tmp_path / "store.db"
    with pytest.raises(KeyboardInterrupt), opening_database(database):
        database.write_text("half")
        raise KeyboardInterrupt
    with opening_database(database):
        assert not database.exists()
        database.write_text("whole")
    with pytest.raises(KeyboardInterrupt), opening_database(database):
        raise KeyboardInterrupt
    with opening_database(database):
        assert database.read_text() == "whole"


def test_a_librarys_message_is_withheld_and_ours_are_kept():
    with pytest.raises(ValueError, match="Jane") as raised:
        float("Jane Doe")
    stored = str(safe_to_store(raised.value))
    assert "ValueError in test_state.py" in stored
    assert "Jane" not in stored
    for error in (SurvflowError("row 3"), OSError(errno.ENOSPC, "No space left on device")):
        assert safe_to_store(error) is error
