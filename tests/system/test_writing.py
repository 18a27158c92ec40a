"""What killed runs left behind, and other people's files."""

import json
import os
import socket
import time

import pytest

import irtfish
from irtfish import InputError
from irtfish.system.writing import check_writable, new_folder

from processes import contents


def test_another_node_s_leftovers_stay_until_they_are_old(earlier, monkeypatch):
    before = contents(earlier)
    aside = earlier.rename(earlier.with_name(".out.irtfish-old.node7.cluster.41"))
    unfinished = earlier.with_name(".out.irtfish-new.node7.cluster.41")
    unfinished.mkdir()
    check_writable(earlier, overwrite=True)
    assert set(earlier.parent.iterdir()) == {aside, unfinished}
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    check_writable(earlier, overwrite=True)
    assert list(earlier.parent.iterdir()) == [earlier]
    assert contents(earlier) == before


def test_a_killed_run_with_this_process_number_blocks_nothing(earlier):
    for role in ("new", "old"):
        left = earlier.with_name(f".out.irtfish-{role}.{socket.gethostname()}.{os.getpid()}")
        left.mkdir()
        (left / "half").touch()
    with new_folder(earlier, overwrite=True) as new:
        (new / "whole").touch()
    assert [path.name for path in earlier.parent.rglob("*")] == ["out", "whole"]


def test_a_file_that_appears_during_the_fit_is_not_deleted(earlier):
    with pytest.raises(InputError, match=r"notes\.txt"), new_folder(earlier, overwrite=True):
        (earlier / "notes.txt").write_text("mine")
    assert (earlier / "notes.txt").read_text() == "mine"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_files_that_only_look_like_irtfish_s_stay(earlier, tmp_path, monkeypatch):
    backup = earlier.with_name(".out.old.backup.2024")
    backup.write_text("mine")
    monkeypatch.setattr(time, "time", lambda: 1e11)
    check_writable(earlier, overwrite=True)
    assert backup.read_text() == "mine"

    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "tables.json").write_text(json.dumps({"files": ["mine.csv"]}))
    (tmp_path / "tables" / "mine.csv").touch()
    with pytest.raises(irtfish.InputError, match="no irtfish result"):
        check_writable(tmp_path / "tables", overwrite=True)
