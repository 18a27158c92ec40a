"""Comparisons on disk and on the command line."""

import json

import pandas as pd
import pytest

import irtfish
from irtfish.results.files import write_fit

from helpers import cli, fitted


def saved(folder, fit):
    folder.mkdir()
    write_fit(fit, folder)
    return folder


@pytest.fixture
def folders(tmp_path):
    fits = fitted("maths5", "all").fits
    return [saved(tmp_path / name, fits[name]) for name in ("fishburn1", "fishburn2")]


def test_compare_writes_a_folder_that_loads_and_compares_again(folders, tmp_path):
    done = cli("compare", *folders, "--out=both", "--no-report", cwd=tmp_path)
    assert done.returncode == 0
    assert "fishburn2 is chosen" in done.stdout
    assert not list(tmp_path.rglob("*.html"))
    loaded, direct = irtfish.load(tmp_path / "both"), irtfish.compare(folders)
    pd.testing.assert_frame_equal(loaded.table, direct.table)
    assert json.loads((tmp_path / "both" / "comparison.json").read_text())["chosen"] == "fishburn2"
    more = irtfish.compare(tmp_path / "both", fitted("maths5", "all").fits["fishburn3"])
    assert list(more.fits) == ["fishburn2", "fishburn1", "fishburn3"]


def test_fits_of_one_model_go_by_their_folders(tmp_path):
    logit = saved(tmp_path / "logit", fitted("lsat7", "fishburn1"))
    probit = saved(tmp_path / "probit", fitted("lsat7", link="probit"))
    assert set(irtfish.compare(logit, probit).fits) == {"logit", "probit"}


def test_earlier_results_and_other_files_are_safe(folders, tmp_path):
    options = {"out": tmp_path / "both", "report": False, "quiet": True}
    irtfish.compare(folders, **options)
    with pytest.raises(irtfish.InputError, match="--overwrite"):
        irtfish.compare(folders, **options)
    irtfish.compare(folders, **options, overwrite=True)
    (tmp_path / "both" / "fishburn1" / "notes.txt").write_text("mine")
    with pytest.raises(irtfish.InputError, match=r"notes\.txt"):
        irtfish.compare(folders, **options, overwrite=True)
    for out in (folders[0], folders[0] / "inside", tmp_path):
        with pytest.raises(irtfish.InputError, match="would disturb"):
            irtfish.compare(folders, out=out, overwrite=True)


def test_what_cannot_be_compared_is_refused(folders, tmp_path):
    for given, message in [
        ([folders[0], fitted("lsat7", "fishburn1")], "different data"),
        ([folders[0], folders[0]], "at least two"),
        ([folders[0], tmp_path / "absent"], "no result folder"),
        ([folders[0], 3], "Only fits"),
        ({"a": folders[0], "../b": folders[1]}, "cannot name"),
    ]:
        with pytest.raises(irtfish.InputError, match=message):
            irtfish.compare(given)
