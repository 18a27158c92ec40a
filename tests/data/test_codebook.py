import numpy as np
import pandas as pd
import pytest

from irtfish.linking.reading import read_anchors

DETAILS = "Exported by,Item bank,version 3,today\nItem\n\n"


@pytest.fixture
def codebook(clean):
    frame = pd.DataFrame({"Item": [*clean.columns[1:], "unused"], "trait": "mood"})
    return frame.assign(Reverse=np.where(frame["Item"].isin(["rested", "unused"]), "yes", ""))


def test_reverse_in_any_format(read, saved, codebook, tmp_path):
    codebook.to_excel(tmp_path / "items.xlsx", index=False, startrow=2)
    for path in (
        tmp_path / "items.xlsx",
        saved(DETAILS + codebook.to_csv(index=False), "details.csv"),
        saved(codebook.to_csv(sep=";").encode("utf-16"), "numbered.csv"),
        saved(codebook.to_parquet(), "items.parquet"),
    ):
        responses = read("reverse_keyed.csv", codebook=path)
        read.assert_clean(responses)
        assert responses.coding.reverse == ("rested",)


def test_a_key_beside_items_that_are_scored_already(read, saved, simulate):
    scored = simulate(200, [2, 2, 2, 3, 3], lowest=0)
    raw = scored.replace({name: {0: "C", 1: "B"} for name in ("q1", "q2", "q3")})
    path = saved("item,key\nq1,B\nq2,b\nq3,A|B\nq4,\nq5,\nq6,D\n")
    np.testing.assert_array_equal(read.matrix(read(raw, codebook=path)), scored)
    key = saved("item,key\nq1,C\n", "key.csv")
    assert "C in --key, but B in the codebook" in read.refusal(raw, codebook=path, key=key)


def test_a_column_without_a_row(read, saved, codebook):
    path = saved(codebook[codebook["Item"] != "calm"])
    responses = read.mended("reverse_keyed.csv", codebook=path)
    assert responses.coding.left_out == ("calm",)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Item", "name", "needs a column called item"),
        ("calm,", "Calm,", "Spell them alike"),
        ("calm,", ",", "names no item on line 2"),
        ("calm,", "rested,", "second row for rested on line 3"),
        ("calm,mood,", "calm,mood,-1", "-1 under reverse on line 2"),
        ("calm,mood,", "calm,mood,yes", "Correct the codebook, which reverses calm"),
    ],
)
def test_bad_codebooks(read, saved, codebook, old, new, words):
    path = saved(codebook.to_csv(index=False).replace(old, new))
    message = read.refusal("reverse_keyed.csv", codebook=path)
    assert words in message
    assert "If that is what you mean" not in message


def test_details_above_a_key_or_anchors(read, saved):
    data, key = read.data / "sat12_raw.csv", read.data / "sat12_key.csv"
    assert read(data, key=saved(DETAILS + key.read_text())).digest == read(data, key=key).digest
    anchors = read_anchors(str(saved(DETAILS + "item,easiness\nq1,0.5\nq2,-1\n")))
    assert anchors.rows["value"].tolist() == [0.5, -1]


def test_an_error_cell_in_a_codebook(read, codebook, tmp_path):
    codebook.replace({"yes": "#N/A"}).to_excel(tmp_path / "items.xlsx", index=False)
    assert "formula error #N/A" in read.refusal("clean.csv", codebook=tmp_path / "items.xlsx")
