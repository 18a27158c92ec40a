import errno
import fcntl
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

import pytest

from irtfish.cmdstan import build
from irtfish.cmdstan.toolchain import Toolchain, cache_lock
from irtfish.models import MODELS

from helpers import DATA
from processes import cache_without_models, started


def test_other_build_settings_get_other_programs_and_objects(tmp_path, monkeypatch):
    builder = build._Builder(Toolchain(tmp_path, "2.39.0"), "")

    def keys():
        return builder.path(MODELS[0]), builder._key()

    found = [keys()]
    for name in ("STAN_NUM_THREADS", "CXX"):  # A job may set these, and must find its program.
        monkeypatch.setenv(name, "2")
        assert keys() == found[0]
    for name in ("STAN_THREADS", "STAN_CPP_OPTIMS", "CXXFLAGS_OPTIM"):
        monkeypatch.setenv(name, "true")
        found.append(keys())
    (tmp_path / "make").mkdir()
    for text in ("CXXFLAGS += -march=native", "STAN_OPENCL = true"):
        (tmp_path / "make" / "local").write_text(text)
        found.append(keys())
    assert [len(set(column)) for column in zip(*found, strict=True)] == [6, 6]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_the_cache_is_shared_safely_on_a_file_system_without_locks(code, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    def enter():
        with cache_lock("model"):
            return "entered"

    monkeypatch.setenv("IRTFISH_CACHE", str(tmp_path))
    for name in ("flock", "lockf"):
        monkeypatch.setattr(fcntl, name, refuse)
    with ThreadPoolExecutor(1) as pool:
        with cache_lock("model"):
            second = pool.submit(enter)
            assert not wait([second], timeout=0.3).done
        assert second.result() == "entered"


@pytest.mark.slow
def test_sixteen_fits_on_an_empty_cache_compile_once(tmp_path):
    def announce_make():
        def hook(event, arguments):
            if event == "subprocess.Popen" and arguments[1][-1].endswith("model.o"):
                print("ran make")

        sys.addaudithook(hook)

    fit = ("fit", DATA / "lsat7.csv", "--method=importance", "--no-checks", "--no-report")
    empty_cache = cache_without_models(tmp_path / "cache")
    folders = [tmp_path / str(n) for n in range(16)]
    shutil.rmtree(tmp_path / "cache" / "objects", ignore_errors=True)
    install = Path(empty_cache["CMDSTAN"]) / "src"
    before = sorted(install.rglob("*"))
    with ExitStack() as stack:
        runs = [
            stack.enter_context(
                started(
                    *fit,
                    "--out",
                    folder / "out",
                    folder=folder,
                    env=empty_cache,
                    before=announce_make,
                )
            )
            for folder in folders
        ]
        assert [run.end() for run in runs] == [0] * 16, runs[0].log
    assert sum(run.log.count("ran make") for run in runs) == 1
    assert sorted(install.rglob("*")) == before
    if Toolchain(Path(empty_cache["CMDSTAN"]), "").plain_main:  # A small fit makes do with that.
        assert not (tmp_path / "cache" / "objects").exists()
    assert sum("Compiling" in run.log for run in runs) > 1
    assert len(list((tmp_path / "cache" / "models").iterdir())) == 1
    assert len({(folder / "out" / "parameters.csv").read_bytes() for folder in folders}) == 1
