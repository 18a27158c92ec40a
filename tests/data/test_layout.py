import numpy as np
import pandas as pd
import pytest

from irtfish.data.read import read_coded
from irtfish.errors import InputError


@pytest.fixture
def scored(simulate):
    return simulate(60, [2] * 12, lowest=0)


def strings(frame):
    return frame.astype(str).agg("".join, axis=1)


def test_fixed_width_with_blanks(read, saved, scored):
    cells = scored.astype(str)
    cells.iloc[0, 0] = cells.iloc[1, 5] = cells.iloc[2, 11] = " "
    path = saved("".join(f"{k:04}{row}".rstrip() + "\r\n" for k, row in strings(cells).items()))
    assert "--strings" in read.refusal(path)
    responses = read(path, strings="5-16")
    np.testing.assert_array_equal(read.matrix(responses), scored.mask(cells == " ", -1))
    assert responses.ids[1] == "0001"
    assert read_coded(path, responses.coding, strings="5-16").digest == responses.digest
    assert "no line passes 16" in read.refusal(path, strings="5-17")
    assert "FIRST-LAST" in read.refusal(path, strings="0-16")


def test_a_named_column_of_strings_beside_a_group(read, saved, scored):
    path = saved(strings(scored).to_frame("answers").assign(site=["a", "b"] * 30))
    assert read.refusal(path, factors=["site"]).endswith("--strings=answers")
    responses = read(path, strings="answers", factors=["site"])
    np.testing.assert_array_equal(read.matrix(responses), scored)


def test_the_first_string_of_letters_is_no_header(read, saved, scored):
    rows = strings(scored.replace({0: "B", 1: "A"}))
    path = saved("".join(f"P{k} {row}\n" for k, row in rows.items()))
    key = saved("item,key\n" + "".join(f"item{k + 1},A\n" for k in range(12)), "key.csv")
    np.testing.assert_array_equal(read.matrix(read(path, strings="item2", key=key)), scored)


def test_strings_that_lost_their_leading_zeros(read, scored):
    frame = strings(scored).astype(int).to_frame("answers")
    assert "leading zeros" in read.refusal(frame, strings="answers")


def test_transposed_with_real_item_names(read, saved, clean):
    path = saved(clean.set_index("id").T.rename_axis("item").to_csv())
    responses = read.mended(path)
    read.assert_clean(responses)
    assert read_coded(path, responses.coding, transpose=True).digest == responses.digest
    with pytest.raises(InputError, match="--transpose"):
        read_coded(path, responses.coding)


def test_transposing_an_array(read, scored):
    np.testing.assert_array_equal(read.matrix(read(scored.to_numpy().T, transpose=True)), scored)


def test_more_items_than_persons_is_not_transposed(read, simulate):
    frame = simulate(20, [2] * 60, lowest=0)
    assert read(frame.assign(id=[f"P{k}" for k in range(20)])).patterns.n_persons == 20


def test_school_subjects_beside_ids_are_not_transposed(read, clean):
    frame = clean.set_axis(["id", *(f"subject{k}" for k in range(6))], axis=1)
    assert len(read(frame).items) == 6


def test_a_notice_shows_how_the_first_line_was_split(read):
    path = "exports/response_strings.txt"
    line = (read.inputs / path).read_text().splitlines()[0]
    assert any(f"responses '{line[6:17]}'" in each for each in read(path, strings="7-17").notices)


def test_scoring_strings_gives_advice_that_leads_somewhere(read):
    coding = read("exports/response_strings.txt", strings="7-18").coding
    frame = pd.DataFrame({"id": ["a", "b"], "answers": ["10101", "11100"]})
    with pytest.raises(InputError, match=r"give --strings\.$"):
        read_coded(frame, coding)
    with pytest.raises(InputError, match="one character for each"):
        read_coded(frame, coding, strings="answers")
