"""irtfish runs when it is installed outside the checkout."""

import os
import subprocess
import sys

import pytest

from helpers import DATA, ROOT


def run(*command, **keywords):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_fit_runs_from_an_installed_copy(source, tmp_path):
    if source == "wheel":  # By way of the source archive, so that it is checked too.
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is no git repository")
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, package)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert f"{site}/irtfish/stan/pcm.stan" in run(site / "bin/irtfish", "models", "pcm", **outside)
    printed = run(site / "bin/irtfish", "fit", DATA / "lsat7.csv", "--out", "out", **outside)
    assert "The computation is trusted" in printed
    assert (tmp_path / "out" / "report.html").exists()
