"""Cores, logs, and what killed runs left behind."""

import io
import os
import socket
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info

from irtfish.errors import InputError
from irtfish.system import writing as folder
from irtfish.system.host import granted_cores, quota_cores
from irtfish.system.progress import Progress
from irtfish.system.workers import Workers
from irtfish.system.writing import check_writable, new_folder

from helpers import DATA
from processes import contents, finished


def pin():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.mark.parametrize(
    ("env", "restrict"), [({"SLURM_CPUS_PER_TASK": "1"}, lambda: None), ({}, pin)]
)
def test_a_fit_keeps_to_the_one_core_that_it_is_granted(env, restrict, tmp_path):
    def watch():
        def run(self, jobs, *arguments):
            def counted(job):
                with busy:
                    blas = max(own["num_threads"] for own in threadpool_info())
                    print(f"threads {2 - busy._value} {blas}")
                    return job()

            return real(self, [lambda job=job: counted(job) for job in jobs], *arguments)

        restrict()
        busy, real, Workers.run = threading.Semaphore(2), Workers.run, run

    options = ("--method=importance", "--cores=8", "--no-checks", "--no-report")
    fit = ("fit", DATA / "lsat7.csv", *options, "--out", tmp_path / "out")
    code, log = finished(*fit, folder=tmp_path, env=env, before=watch)
    assert code == 0
    assert {line for line in log.splitlines() if line.startswith("threads")} == {"threads 1 1"}


@pytest.mark.parametrize("name", ["SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS", "LSB_DJOB_NUMPROC"])
def test_each_scheduler_is_heeded(name, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr("irtfish.system.host.quota_cores", list)
    monkeypatch.setenv(name, "3")
    assert (granted_cores(), granted_cores(2), granted_cores(9)) == (3, 2, 3)
    monkeypatch.setenv(name, "72(x2)")
    assert granted_cores() == 64


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"jobs/7/cpu.max": "max 100000", "jobs/cpu.max": "250000 100000"}, [2]),
        ({"cpu.max": "50000 100000"}, [1]),
        ({"cpu,x/a/cpu.cfs_quota_us": "400000", "cpu,x/a/cpu.cfs_period_us": "100000"}, [4]),
        ({"cpu,x/cpu.cfs_quota_us": "-1", "cpu,x/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_control_group_quotas(files, expected, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": "2:cpu,x:/a\n0::/jobs/7"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert quota_cores(tmp_path) == expected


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


def test_another_node_s_leftovers_stay_until_they_are_old(earlier, monkeypatch):
    before = contents(earlier)
    aside = earlier.rename(earlier.with_name(".out.irtfish-old.node7.cluster.41"))
    unfinished = earlier.with_name(".out.irtfish-new.node7.cluster.41")
    unfinished.mkdir()
    check_writable(earlier, overwrite=True)
    assert set(earlier.parent.iterdir()) == {aside, unfinished}
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(folder.time, "time", lambda: later)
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
    assert [own.name for own in earlier.parent.rglob("*")] == ["out", "whole"]


def test_a_file_that_appears_during_the_fit_is_not_deleted(earlier):
    with pytest.raises(InputError, match=r"notes\.txt"), new_folder(earlier, overwrite=True):
        (earlier / "notes.txt").write_text("mine")
    assert (earlier / "notes.txt").read_text() == "mine"
    assert list(earlier.parent.iterdir()) == [earlier]
