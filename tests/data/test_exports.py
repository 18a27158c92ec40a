"""One test for each kind of file in inputs/exports/."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def survey(read):
    """The responses that several of the files hold, as categories."""
    return pd.read_stata(read.inputs / "exports/stata.dta").to_numpy() - 1


def names(responses):
    return [item.name for item in responses.items]


@pytest.mark.parametrize(
    "name", ["qualtrics.csv", "surveymonkey.csv", "numbered_labels.csv", "stata.dta", "sas.xpt"]
)
def test_read_without_options(read, survey, name):
    np.testing.assert_array_equal(read.matrix(read(f"exports/{name}")), survey)


@pytest.mark.parametrize("name", ["zipped.csv.zip", "hidden_sheet.xlsx"])
def test_same_as_science(read, name):
    assert read(f"exports/{name}").digest == read(read.data / "science.csv").digest


def test_qualtrics_columns_that_look_like_items(read, saved, survey):
    frame = pd.read_csv(read.inputs / "exports/qualtrics.csv", dtype=str)
    frame.loc[2:40, ["Status", "Finished"]] = "1", "0"
    responses = read(saved(frame))
    np.testing.assert_array_equal(read.matrix(responses), survey)
    assert responses.ids[0] == "R_0x"
    assert "Finished" in names(read(saved(frame), keep="Finished"))


def test_a_platforms_names_are_items_elsewhere(read, clean):
    assert names(read(clean.rename(columns={"calm": "progress"})))[0] == "progress"
    assert "--keep" in read.refusal(clean.rename(columns={"calm": "form_complete"}))


def test_surveymonkey_names(read):
    assert names(read("exports/surveymonkey.csv"))[1] == "Please rate - Statement 1"


@pytest.mark.parametrize("options", [{}, {"items": "phq*"}])
def test_redcap(read, options):
    responses = read("exports/redcap.csv", **options)
    assert names(responses) == [f"phq{k}" for k in range(8)]
    assert responses.coding.id == "record_id"


def test_passed_column(read):
    assert "decides passed" in read.refusal("exports/passed_column.csv", exclude="female")
    assert names(read.mended("exports/passed_column.csv")) == [f"q{k}" for k in range(12)]


@pytest.mark.parametrize(("name", "totals"), [("thirds", 3), ("proportions", [2, 3, 4, 5, 6])])
def test_parts_of_a_point(read, name, totals):
    responses = read(f"exports/{name}.csv")
    counts = (pd.read_csv(read.inputs / f"exports/{name}.csv") * totals).round()
    np.testing.assert_array_equal(read.matrix(responses), counts)
    assert responses.patterns.totals.all()
    assert not any("--levels" in notice for notice in responses.notices)


def test_response_strings(read):
    lines = (read.inputs / "exports/response_strings.txt").read_text().splitlines()
    path = "exports/response_strings.txt"
    for responses in (read.mended(path), read(path, strings="7-18")):
        assert read.matrix(responses).tolist() == [list(map(int, line[6:])) for line in lines]
        assert list(responses.ids) == [line[:5] for line in lines]


def test_transposed(read):
    frame = pd.read_csv(read.inputs / "exports/transposed.csv", index_col=0).T
    responses = read.mended("exports/transposed.csv")
    np.testing.assert_array_equal(read.matrix(responses), frame)
    assert (list(responses.ids), names(responses)) == (list(frame.index), list(frame))


def test_dont_know_by_its_label(read):
    path = "exports/dont_know.sav"
    assert "5 (Don't know)" in read.refusal(path)
    assert {item.codes for item in read.mended(path).items} == {tuple("1234")}
    assert read(path, keep_codes="5").items[0].codes == tuple("12345")


def test_dont_know_by_its_persons(read):
    assert read.refusal("exports/dont_know_6.csv").endswith(" --missing=6")
    assert read("exports/dont_know_6.csv", keep_codes="6").items[0].codes == tuple("123456")


def test_uncomputed_formulas(read):
    path = "exports/uncomputed_formulas.xlsx"
    assert "Benefit has a formula with no stored result on row 3" in read.refusal(path)
    assert len(read(path, exclude="Benefit").items) == 3
