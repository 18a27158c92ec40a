"""From files as users bring them to result folders, and back."""

import csv
import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irtfish
from irtfish import InputError
from irtfish.system.tables import read_table, write_table

from helpers import DATA, ROOT, fitted, quick

INPUTS = ROOT / "tests" / "data" / "inputs"
BRIEF = {"method": "importance", "draws": 100}


def test_long_labelled_data_give_the_fit_of_the_wide_file():
    long = quick(
        DATA / "aggression_long.csv", long="id,item,resp", levels="no,perhaps,yes", **BRIEF
    )
    wide = quick(DATA / "aggression.csv", **BRIEF)
    pd.testing.assert_frame_equal(*(f.parameters.drop(columns="category") for f in (long, wide)))
    pd.testing.assert_frame_equal(long.persons, wide.persons)
    assert (long.indices, long.data.hash) == (wide.indices, wide.data.hash)


def test_a_pattern_table_gives_the_fit_of_its_persons():
    table = pd.read_csv(DATA / "lsat7.csv").value_counts().reset_index(name="n")
    fit = quick(table, count="n")
    pd.testing.assert_frame_equal(fit.parameters, fitted("lsat7").parameters)
    assert fit.indices == fitted("lsat7").indices
    assert fit.persons["count"].tolist() == table["n"].tolist()


def test_raw_answers_are_fitted_with_their_key():
    fit = quick(DATA / "sat12_raw.csv", key=DATA / "sat12_key.csv")
    raw, key = pd.read_csv(DATA / "sat12_raw.csv"), pd.read_csv(DATA / "sat12_key.csv")
    assert (fit.model, fit.trusted) == ("fishburn1", True)
    assert fit.persons["score"].tolist() == (raw == key["key"].to_numpy()).sum(axis=1).tolist()


def test_a_person_without_answers_keeps_an_empty_row():
    fit = quick(INPUTS / "person_without_answers.csv", checks=True, **BRIEF)
    person = fit.persons.set_index("id").loc["010"]
    assert (fit.data.persons, len(fit.persons), person["answered"]) == (79, 80, 0)
    assert person[["score", "mean", "sd", "lz"]].isna().all()


@pytest.mark.parametrize(("model", "lost"), [("pcm", "34"), ("sequential", "4"), ("grm", "")])
def test_thresholds_that_an_unused_category_leaves_open_are_flagged(model, lost):
    """Nobody chose 3, but there are still persons on both sides of every cumulative split."""
    fit = quick(INPUTS / "unused_category.csv", model, **BRIEF)
    curious = fit.thresholds[fit.thresholds["item"] == "curious"]
    assert curious["category"].tolist() == ["2", "3", "4", "5"]
    assert "".join(curious["category"][~curious["located"]]) == lost
    assert any("curious (4)" in finding for finding in fit.findings) == bool(lost)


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
    for own, read in pairs + list(
        zip(vars(fit.checks).values(), vars(back.checks).values(), strict=True)
    ):
        if isinstance(own, pd.DataFrame):
            pd.testing.assert_frame_equal(own, read, check_dtype=False, rtol=1e-9)
        elif own is fit.posterior:
            assert own.equals(read)
        elif hasattr(own, "log_prob"):
            np.testing.assert_array_equal(own.log_prob, read.log_prob)
        elif own is fit.pointwise:
            np.testing.assert_array_equal(own.elpd, read.elpd)
        elif own is fit.run:
            assert own.options == read.options
        else:
            assert own == read


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@' \t\r\n\",a1.NA", min_size=1, max_size=5), min_size=1, max_size=6))
def test_any_name_survives_a_result_file(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_table(pd.DataFrame({"item": names, "mean": 1.5}), path)
    assert read_table(path)["item"].tolist() == names


def test_earlier_results_and_other_files_are_safe(tmp_path):
    out, data = tmp_path / "out", DATA / "lsat7.csv"
    quick(data, out=out, **BRIEF)
    with pytest.raises(InputError, match="--overwrite"):
        quick(data, out=out, **BRIEF)
    quick(data, "sirm", out=out, overwrite=True, **BRIEF)
    (out / "dif.csv").write_text("mine")
    with pytest.raises(InputError, match=r"dif\.csv"):
        quick(data, out=out, overwrite=True, **BRIEF)
    assert irtfish.load(out).model == "sirm"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_damaged_and_later_folders_are_refused(tmp_path):
    quick(DATA / "lsat7.csv", out=tmp_path / "out", **BRIEF)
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
