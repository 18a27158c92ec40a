"""What a log and a terminal are shown."""

import io
import sys

from irtfish.system.progress import Progress


def test_every_line_of_a_log_has_a_time_and_no_control_character(capsys):
    Progress().notice("one\x1b[2J\ntwo")
    assert [line[20:] for line in capsys.readouterr().err.splitlines()] == [r"one\x1b[2J", "two"]


def test_a_terminal_gets_one_line_that_fits(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "21")
    with Progress().stage("mode", "x" * 50):
        pass
    assert terminal.getvalue().split("\r\x1b[K") == ["", "x" * 20, ""]


def test_a_full_log_does_not_stop_the_work(monkeypatch):
    with io.TextIOWrapper(io.FileIO("/dev/full", "w"), write_through=True) as full:
        monkeypatch.setattr(sys, "stderr", full)
        progress = Progress()
        with progress.stage("mode", "Working"):
            progress.notice("Still working")
    assert "mode" in progress.seconds
