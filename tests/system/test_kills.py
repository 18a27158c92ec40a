"""A fit that is stopped at any stage leaves earlier results as they were."""

import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import SoftFileLease

import irtfish
from irtfish.results import files
from irtfish.system.progress import Progress
from irtfish.system.writing import check_writable

from helpers import DATA
from processes import contents, finished, started

FIT = ("fit", DATA / "lsat7.csv", "--no-checks", "--no-report", "--overwrite", "--chains=2")
# Each stage, and a word in the command of the child process that is to be caught at work.
STAGES = {
    "reading": None,
    "compile": "cc1plus",
    "mode": "optimize",
    "sampling": "method=sample",
    "grid": "generate_quantities",
    "table": "generate_quantities",
    "measures": None,
    "writing": None,
}


def hold(*_):
    print("holding")
    while True:
        time.sleep(1)


def never_leave(stage):
    """However late the signal comes, it then finds the fit in this stage."""
    real = Progress.stage

    @contextmanager
    def held(self, name, doing):
        with real(self, name, doing):
            print(f"in {name}")
            yield
            if name == stage:
                hold()

    Progress.stage = held
    if stage == "writing":
        files.write_record = hold


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
@pytest.mark.parametrize("stage", STAGES)
def test_a_killed_fit_leaves_no_partial_result(stage, number, earlier, empty_cache, tmp_path):
    before, word = contents(earlier), STAGES[stage]
    method = (
        ["--method=nuts", "--draws=10000000"] if stage == "sampling" else ["--method=importance"]
    )
    env = empty_cache if stage == "compile" else {}
    arguments = (*FIT, *method, "--out", earlier)
    with started(*arguments, folder=tmp_path, env=env, before=lambda: never_leave(stage)) as run:
        run.until(lambda: f"in {stage}" in run.log)
        run.until(lambda: "holding" in run.log or (word and run.running(word)))
        os.kill(run.pid, number)
        assert run.end() == (128 + number if number == signal.SIGTERM else -number)
        if number == signal.SIGTERM:
            assert run.others() == []
            assert list(run.scratch.iterdir()) == []
            assert list(earlier.parent.iterdir()) == [earlier]
        for lock in (tmp_path / "cache").glob("locks/*"):  # Orphans must not hold it either.
            SoftFileLease(lock, lease_duration=120).acquire(timeout=5)
    assert contents(earlier) == before
    assert [path for path in earlier.parent.iterdir() if path.name[0] != "."] == [earlier]
    assert not list((tmp_path / "cache").glob("models/*"))

    if stage == "writing":
        assert finished(*arguments, folder=tmp_path)[0] == 0
        assert irtfish.load(earlier).run.seed == 1
    check_writable(earlier, overwrite=True)
    assert list(earlier.parent.iterdir()) == [earlier]


def test_ctrl_c_reaches_the_chains_too(tmp_path):
    out = tmp_path / "out"
    with started(*FIT, "--method=nuts", "--draws=10000000", "--out", out, folder=tmp_path) as run:
        run.until(lambda: "Sampling" in run.log and run.running("method=sample"))
        os.killpg(run.pid, signal.SIGINT)
        assert run.end() == 130
        assert run.others() == []
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["log", "tmp"]


def test_a_fit_that_waits_for_another_one_to_compile_can_be_stopped(empty_cache, tmp_path):
    def with_the_lock_taken():
        def take(lock, *arguments, **keywords):
            SoftFileLease.acquire = real
            take.other = SoftFileLease(lock.lock_file, lease_duration=lock.lease_duration)
            take.other.acquire()
            print("waiting")
            return real(lock, *arguments, **keywords)

        real, SoftFileLease.acquire = SoftFileLease.acquire, take

    arguments = (*FIT, "--out", tmp_path / "out")
    with started(*arguments, folder=tmp_path, env=empty_cache, before=with_the_lock_taken) as run:
        run.until(lambda: "waiting" in run.log)
        os.kill(run.pid, signal.SIGTERM)
        assert run.end() == 143


@pytest.mark.parametrize("renames", [1, 2])
def test_a_kill_while_the_folders_change_places(renames, earlier, tmp_path):
    def die_after_renaming():
        def rename(path, target):
            done.append(real(path, target))
            if len(done) == renames:
                os.kill(os.getpid(), signal.SIGKILL)
            return done[-1]

        done, real, Path.rename = [], Path.rename, rename

    arguments = (*FIT, "--method=importance", "--out", earlier)
    assert finished(*arguments, folder=tmp_path, before=die_after_renaming)[0] == -signal.SIGKILL
    check_writable(earlier, overwrite=True)
    assert list(earlier.parent.iterdir()) == [earlier]
    assert irtfish.load(earlier).run.seed == (99 if renames == 1 else 1)
