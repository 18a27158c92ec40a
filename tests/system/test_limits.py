"""Limits on file size, closed pipes, odd temporary folders, and locks."""

import fcntl
import os
import resource
import subprocess
import sys

import pytest

import irtfish

from helpers import DATA, cli, executable
from processes import contents, finished

FIT = ("fit", DATA / "lsat7.csv", "--no-checks", "--no-report", "--cores=1")


def size_limit(n_bytes):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))


@pytest.mark.parametrize(
    ("method", "compiled"), [("importance", True), ("nuts", True), ("nuts", False)]
)
def test_a_file_size_limit_that_stops_stan_is_named(
    method, compiled, earlier, empty_cache, tmp_path
):
    executable("fishburn1")
    before = contents(earlier)
    arguments = (*FIT, f"--method={method}", "--overwrite", "--out", earlier)
    env = {} if compiled else empty_cache
    code, printed = finished(*arguments, folder=tmp_path, env=env, before=size_limit(30_000))
    assert (code, "`ulimit -f`" in printed, "memory" in printed) == (2, True, False), printed
    assert contents(earlier) == before


def test_a_file_size_limit_that_stops_a_result_is_named(earlier, tmp_path):
    out = tmp_path / "scores.csv"
    out.write_text("earlier scores")
    arguments = ("score", earlier, DATA / "lsat7.csv", "--out", out, "--overwrite")
    code, printed = finished(*arguments, folder=tmp_path, before=size_limit(10_000))
    assert (code, "`ulimit -f`" in printed, out.read_text()) == (2, True, "earlier scores")


@pytest.mark.parametrize("method", ["importance", "nuts"])
def test_a_comma_in_tmpdir(method, tmp_path):
    (tmp_path / "a,b").mkdir()
    options = f"--method={method}", "--out=out"
    done = cli(*FIT, *options, cwd=tmp_path, env={"TMPDIR": str(tmp_path / "a,b")})
    assert done.returncode == 0, done.stderr
    assert irtfish.load(tmp_path / "out").method == method


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["--help"], 0), (["models"], 0), (["fit", "none.csv"], 2), ([*FIT, "--draws=20"], 4)],
)
def test_a_closed_pipe_changes_neither_results_nor_exit_code(arguments, code, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "irtfish", *arguments]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == code
    assert len(list(tmp_path.glob("results/*/fit.json"))) == (code == 4)


def test_loading_takes_no_lock(earlier):
    with (earlier / "posterior.nc").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # HDF5's own lock would now be refused.
        assert irtfish.load(earlier).posterior["posterior"]["easiness"].shape[-1] == 5
