"""Several models in one run."""

import pandas as pd
import pytest

import irtfish
from irtfish.fitting import several
from irtfish.models import STAN_FOLDER

from helpers import DATA, cli, fitted, quick


def broken_model(path):
    path.write_text((STAN_FOLDER / "pcm.stan").read_text() + "no_such {}\n")
    return path


def test_a_model_that_does_not_compile_loses_no_other(tmp_path):
    models = ["--model", broken_model(tmp_path / "mine.stan"), "--model", "rasch,sirm"]
    done = cli("fit", DATA / "lsat7.csv", *models, "--cores=1", "--no-checks", cwd=tmp_path)
    assert done.returncode == 4
    assert "mine could not be fitted" in " ".join(done.stdout.split())
    out = tmp_path / "results" / "lsat7-comparison"
    names = ["comparison.csv", "comparison.json", "fishburn1", "report.html", "sirm"]
    assert sorted(entry.name for entry in out.iterdir()) == names
    assert (out / "sirm" / "report.html").exists()
    table = pd.read_csv(out / "comparison.csv")
    assert list(table["model"]) == ["fishburn1", "sirm", "mine"]
    assert list(table["trusted"]) == [True, True, False]
    assert "no_such" in irtfish.load(out).failures["mine"]


def test_nothing_is_written_when_every_model_fails(tmp_path):
    models = [broken_model(tmp_path / name) for name in ("a.stan", "b.stan")]
    with pytest.raises(irtfish.InputError, match="no_such"):
        quick(DATA / "lsat7.csv", models, out=tmp_path / "out")
    assert sorted(tmp_path.iterdir()) == models


def test_an_unforeseen_error_in_one_fit_loses_no_other(monkeypatch):
    fit_model = several.fit_model

    def failing(job, choice, progress):
        return 1 / 0 if choice.label == "sirm" else fit_model(job, choice, progress)

    monkeypatch.setattr(several, "fit_model", failing)
    found = quick(DATA / "lsat7.csv", ["sirm", "fishburn1"])
    assert "ZeroDivisionError" in found.failures["sirm"]
    assert (found.chosen, found.decisive, found.trusted) == ("fishburn1", False, False)
    assert found.fits["fishburn1"].parameters.equals(fitted("lsat7", "fishburn1").parameters)
