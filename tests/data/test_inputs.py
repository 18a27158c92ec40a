"""One test for each kind of file in inputs/, and the real data sets."""

import numpy as np
import pandas as pd
import pytest

NAMES = ["calm", "rested", "cheerful", "active", "curious", "glæde"]


def test_clean(read, clean):
    responses = read("clean.csv")
    assert [item.name for item in responses.items] == NAMES
    assert {item.codes for item in responses.items} == {tuple("12345")}
    assert list(responses.ids) == list(clean["id"])
    np.testing.assert_array_equal(read.matrix(responses), clean[NAMES] - 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("excel_title.csv", {}),
        ("unicode_tabs.txt", {}),
        ("float_codes.csv", {}),
        ("r_row_names.csv", {}),
        ("long.csv", {}),
        ("labels.csv", {"levels": "Never,Rarely,Sometimes,Often,Always"}),
        ("age_column.csv", {"exclude": "age"}),
        ("reverse_keyed.csv", {"reverse": "rested"}),
        ("constant_item.csv", {}),
    ],
)
def test_same_as_clean(read, clean, name, options):
    responses = read(name, **options)
    assert responses.digest == read("clean.csv").digest
    assert [item.name for item in responses.items] == NAMES
    assert list(responses.ids) == list(clean["id"])
    np.testing.assert_array_equal(read.matrix(responses), clean[NAMES] - 1)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("labels.csv", ["Always, Never, Often, Rarely and Sometimes", "--levels"]),
        ("missing_codes.csv", ["line 5 in column calm", "--missing=99,-9"]),
        ("age_column.csv", ["Column age", "--exclude=age"]),
        ("binary_with_sex.csv", ["Column sex", "--exclude=sex"]),
        ("reverse_keyed.csv", ["Item rested", "--reverse=rested", "--exclude", "--keep"]),
        ("half_point.csv", ["line 13", "cheerful", "2.5"]),
        ("ragged.csv", ["line 31"]),
        ("long_duplicate.csv", ["Person 006", "item calm", "line 7 and line 482"]),
        (
            "unlinked_forms.csv",
            ["(calm, rested and cheerful)", "(active, curious and glæde)", "--equivalent-groups"],
        ),
    ],
)
def test_refused(read, name, words):
    message = read.refusal(name)
    assert [word for word in words if word not in message] == []


def test_no_header(read, clean):
    responses = read("no_header.csv")
    assert [item.name for item in responses.items] == [f"item{k}" for k in range(1, 7)]
    assert list(responses.ids) == list(range(1, 81))
    np.testing.assert_array_equal(read.matrix(responses), clean[NAMES] - 1)


def test_missing_marks_and_codes(read):
    marks = read("missing_marks.csv")
    assert np.argwhere(read.matrix(marks) < 0).tolist() == [[3, 0], [17, 0], [40, 3]]
    assert read.mended("missing_codes.csv").digest == marks.digest


def test_person_without_answers(read):
    responses = read("person_without_answers.csv")
    assert responses.patterns.n_persons == 79
    assert list(responses.ids[responses.pattern_of < 0]) == ["010"]


def test_reversed_item_can_be_kept(read):
    for options in ({"keep": "rested"}, {"curves_may_fall": True}):
        assert read("reverse_keyed.csv", **options).items[1].codes == tuple("12345")
    assert read.mended("reverse_keyed.csv").items[1].codes == tuple("54321")


def test_constant_item_has_a_notice(read):
    assert "Left out consent: everyone scored the same." in read("constant_item.csv").notices


def test_unused_category_keeps_its_place(read):
    responses = read("unused_category.csv")
    assert responses.items[4].codes == tuple("12345")
    assert responses.patterns.totals[20:25].tolist() == [17, 37, 0, 19, 7]
    assert any("3 of curious" in notice for notice in responses.notices)


def test_unlinked_forms_can_be_accepted(read):
    assert (
        read.mended("unlinked_forms.csv").digest
        == read("unlinked_forms.csv", anchors={"calm": (), "active": ()}).digest
    )


def test_markup_names_stay_as_they_are(read):
    names = [item.name for item in read("markup_names.csv").items]
    assert names[:4] == ["<b>calm</b>", "=1+1", "cheerful", 'a,"b"']


@pytest.mark.parametrize(
    ("name", "lowest"), [("lsat7", 0), ("maths5", 0), ("aggression", 0), ("science", 1)]
)
def test_real_data_need_no_option(read, name, lowest):
    path = read.data / f"{name}.csv"
    expected = pd.read_csv(path).drop(columns="id", errors="ignore") - lowest
    np.testing.assert_array_equal(read.matrix(read(path)), expected)


def test_aggression_long_is_aggression(read):
    path = read.data / "aggression_long.csv"
    long = read(path, long="id,item,resp", levels="no,perhaps,yes")
    wide = read(read.data / "aggression.csv")
    assert long.digest == wide.digest
    assert (long.patterns.chosen != wide.patterns.chosen).nnz == 0
    assert "no, perhaps and yes" in read.refusal(path)


def test_sat12_with_its_key(read):
    path, key = read.data / "sat12_raw.csv", read.data / "sat12_key.csv"
    raw = pd.read_csv(path).to_numpy()
    right = (raw == pd.read_csv(key)["key"].to_numpy()).astype(int)
    plain = read(path, key=key)
    np.testing.assert_array_equal(read.matrix(plain), right)
    assert any("count as wrong: 8" in notice for notice in plain.notices)
    np.testing.assert_array_equal(
        read.matrix(read(path, key=key, missing="8", omitted="wrong")), right
    )
    np.testing.assert_array_equal(
        read.matrix(read(path, key=key, missing="8")), np.where(raw == 8, -1, right)
    )


def test_unscored_answers_are_refused(read):
    assert "options chosen in a multiple-choice test" in read.refusal(
        read.data / "sat12_raw.csv", missing="8"
    )
    message = read.refusal(read.data / "timss_raw.csv")
    assert all(word in message for word in ("raw answer codes", "M032757", "--key", "--exclude"))
    assert "irtfish fit" not in message  # no options can mend this file
