"""From a Fit to its folder, and back."""

import csv
import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import irtfish
from irtfish import InputError
from irtfish.results.files import write_fit

from helpers import DATA, ROOT, fitted, quick

INPUTS = ROOT / "tests" / "data" / "inputs"
BRIEF = {"method": "importance", "draws": 100}


def test_a_folder_reads_back_whole_and_holds_no_formula(tmp_path):
    frame = pd.read_csv(INPUTS / "markup_names.csv", dtype={"id": str})
    frame.loc[:2, "id"] = ["@SUM(A1)", "NA.", "-x"]
    frame["g"] = ["=a", "+b"] * 40
    fit = quick(frame, out=tmp_path / "out", checks=True, dif="g", **BRIEF)
    for path in (tmp_path / "out").glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-x"))]

    back = irtfish.load(tmp_path / "out")
    pairs = [
        (getattr(fit, f.name), getattr(back, f.name)) for f in fields(fit) if f.name != "checks"
    ]
    pairs += zip(vars(fit.checks).values(), vars(back.checks).values(), strict=True)
    for written, read in pairs:
        if isinstance(written, pd.DataFrame):
            pd.testing.assert_frame_equal(written, read, check_dtype=False, rtol=1e-9)
        elif written is fit.posterior:
            assert written.equals(read)
        elif hasattr(written, "log_prob"):
            np.testing.assert_array_equal(written.log_prob, read.log_prob)
            np.testing.assert_array_equal(written.points, read.points)
            np.testing.assert_equal(vars(written.population), vars(read.population))
        elif written is fit.pointwise:
            np.testing.assert_equal(vars(written), vars(read))
        elif written is fit.run:
            assert written.options == read.options
        else:
            assert written == read


def test_damaged_and_later_folders_are_refused(tmp_path):
    (tmp_path / "out").mkdir()
    write_fit(fitted("lsat7"), tmp_path / "out")
    (tmp_path / "out" / "arrays.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="damaged"):
        irtfish.load(tmp_path / "out")
    (tmp_path / "out" / "fit.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(InputError, match="later irtfish"):
        irtfish.load(tmp_path / "out")
    with pytest.raises(InputError, match="no result folder"):
        irtfish.load(tmp_path)


def test_a_folder_of_format_1_still_opens_and_scores():
    """Never write this folder again: it stands for those that users have kept."""
    folder = ROOT / "tests" / "results" / "format-1"
    fit = irtfish.load(folder)
    assert (fit.model, fit.data.persons) == ("pcm", 90)
    assert len(fit.checks.item_fit) == len(fit.dif) == 3
    assert fit.posterior["posterior"]["threshold"].shape == (1, 20, 6)
    assert fit.diagnostics.proposals == 20
    frame = pd.read_csv(DATA / "aggression.csv").iloc[:90, :4].assign(g=["a", "b"] * 45)
    assert quick(frame, "pcm", dif="g", **BRIEF).data.hash == fit.data.hash
    scores = irtfish.score(folder, frame, quiet=True).persons
    np.testing.assert_allclose(scores["mean"], fit.persons["mean"], atol=1e-4)
