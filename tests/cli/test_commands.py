"""The command line, as a user meets it."""

import json
import shlex
import subprocess
import sys

import arviz
import numpy as np
import pandas as pd
import pytest

import irtfish
from irtfish.cmdstan.toolchain import find_toolchain
from irtfish.models import MODELS
from irtfish.system.progress import Progress

from helpers import DATA, ROOT, cli

INPUTS = ROOT / "tests" / "data" / "inputs"
# Any attempt to compile or run Stan would end with exit code 3.
NO_STAN = {"CMDSTAN": "/nowhere"}


def test_fit_writes_the_promised_files(tmp_path):
    done = cli("fit", DATA / "science.csv", cwd=tmp_path)
    assert done.returncode == 0
    for words in ("P(Y = r | Y is r−1 or r)", "392 persons", "Comfort", "elpd_loo", "is trusted"):
        assert words in done.stdout
    assert "Finding the posterior mode" in done.stderr
    folder = tmp_path / "results" / "science-pcm"
    parameters = pd.read_csv(folder / "parameters.csv")
    header = "parameter,item,category,mean,sd,q2.5,q50,q97.5,mcse,ess_bulk,ess_tail,r_hat"
    assert ",".join(parameters.columns) == header
    assert parameters["category"][:3].tolist() == [2, 3, 4]
    assert (folder / "persons.csv").read_text().startswith("id,answered,score,mean,sd,q2.5,q97.5,")
    assert pd.read_csv(folder / "item_fit.csv")["flagged"].dtype == bool
    assert (folder / "report.html").exists()
    record = json.loads((folder / "fit.json").read_text())
    assert (record["format_version"], record["model"], record["trusted"]) == (2, "pcm", True)
    assert [record["data"][key] for key in ("persons", "items", "responses")] == [392, 4, 1568]
    assert {"options", "seed", "versions", "seconds", "model_digest"} == record["run"].keys()

    posterior = arviz.from_netcdf(folder / "posterior.nc").posterior
    assert posterior["step"].values[0] == "Comfort:2"
    means = posterior["threshold"].mean(["chain", "draw"])
    np.testing.assert_allclose(means, parameters["mean"][:-1], rtol=1e-5)


def test_an_untrusted_fit_is_written_and_exits_4(tmp_path):
    arguments = ["--draws", 40, "--out", "out", "--quiet", "--no-report"]
    done = cli("fit", "-", *arguments, cwd=tmp_path, input=(DATA / "lsat7.csv").read_text())
    assert (done.returncode, done.stderr) == (4, "")
    assert "NOT TRUSTED" in done.stdout
    assert not irtfish.load(tmp_path / "out").trusted


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.csv"], "missing.csv"),
        (["empty.csv"], "empty"),
        ([INPUTS / "half_point.csv"], "2.5"),
        ([DATA / "timss_raw.csv"], "IDCNTRY"),
        ([DATA / "science.csv", "--model", "rasch"], "--split=3"),
        ([DATA / "lsat7.csv", "--model", "fishbrun3"], "Did you mean fishburn3"),
        ([DATA / "lsat7.csv", "--model", "sirm", "--link", "probit"], "takes no --link"),
        ([DATA / "lsat7.csv", "--chains", "0"], "at least 1"),
        ([DATA / "lsat7.csv", "--out", "."], "no irtfish result"),
    ],
)
def test_bad_input_exits_2_before_any_compiling(arguments, words, tmp_path):
    (tmp_path / "empty.csv").touch()
    done = cli("fit", *arguments, cwd=tmp_path, env=NO_STAN)
    assert done.returncode == 2
    assert words in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["empty.csv"]


def test_toolchain_failures_exit_3_with_their_cause(tmp_path):
    done = cli("fit", DATA / "lsat7.csv", cwd=tmp_path, env=NO_STAN)
    assert done.returncode == 3
    assert "/nowhere holds no CmdStan" in done.stderr

    # Seen from another folder, conda's CmdStan has no compiler beside it, and CXX names none.
    real, copy = find_toolchain(Progress()).cmdstan, tmp_path / "cmdstan"
    copy.mkdir()
    for entry in real.iterdir():
        (copy / entry.name).symlink_to(entry)
    broken = {"CMDSTAN": str(copy), "CXX": "no-such-compiler", "IRTFISH_CACHE": str(tmp_path / "c")}
    done = cli("setup", "--model", "sirm", cwd=tmp_path, env=broken)
    assert done.returncode == 3
    assert "no-such-compiler" in done.stderr


def test_the_command_that_a_refusal_ends_with_works(tmp_path):
    options = ["--model", "grm", "--no-report", "--method=importance", "--draws=25", "--out=a b"]
    refused = cli("fit", INPUTS / "missing_codes.csv", *options, cwd=tmp_path)
    mended = shlex.split(refused.stderr.splitlines()[-1])
    assert (refused.returncode, mended[0]) == (2, "irtfish")
    cli(*mended[1:], cwd=tmp_path)
    fit = irtfish.load(tmp_path / "a b")
    assert (fit.model, fit.data.responses, fit.diagnostics.draws) == ("grm", 477, 100)


def test_models_are_listed_and_explained(tmp_path):
    listing = cli("models", cwd=tmp_path).stdout
    assert all(model.name in listing and model.formula in listing for model in MODELS)
    assert "vector item_log_prob" in cli("models", "graded", cwd=tmp_path).stdout


def test_help_imports_nothing_heavy():
    code = "import sys, irtfish.cli.app; print(*{'numpy', 'pandas', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
