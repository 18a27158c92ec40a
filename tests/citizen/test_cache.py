import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from helpers import DATA
from processes import started


@pytest.mark.slow
def test_sixteen_fits_on_an_empty_cache_compile_once(empty_cache, tmp_path):
    def announce_make():
        def hook(event, arguments):
            if event == "subprocess.Popen" and arguments[1][-1].endswith("model.o"):
                print("ran make")

        sys.addaudithook(hook)

    fit = ("fit", DATA / "lsat7.csv", "--method=importance", "--no-checks", "--no-report")
    folders = [tmp_path / str(n) for n in range(16)]
    install = Path(empty_cache["CMDSTAN"]) / "src"
    before = sorted(install.rglob("*"))
    with ExitStack() as stack:
        runs = [
            stack.enter_context(
                started(
                    *fit, "--out", own / "out", folder=own, env=empty_cache, before=announce_make
                )
            )
            for own in folders
        ]
        assert [run.end() for run in runs] == [0] * 16, runs[0].log
    assert sum(run.log.count("ran make") for run in runs) == 1
    assert sorted(install.rglob("*")) == before
    assert sum("Compiling" in run.log for run in runs) > 1
    assert len(list((tmp_path / "cache" / "models").iterdir())) == 1
    assert len({(own / "out" / "parameters.csv").read_bytes() for own in folders}) == 1
