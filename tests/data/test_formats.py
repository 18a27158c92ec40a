import gzip
import io
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from irtfish.data import delimited, limits


@pytest.fixture
def text(read):
    return (read.inputs / "clean.csv").read_text(encoding="utf-8")


def assert_clean(read, responses):
    expected = read("clean.csv")
    assert responses.digest == expected.digest
    assert list(responses.ids) == list(expected.ids)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: "Wave 2, spring\nExported:,2024-05-01\n\n" + text,
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace("\n", ",\n").replace("glæde,", "glæde"),
        lambda text: text.replace("\n040", "\n\n,,,,,,\n  \n040") + ",,,,,,\n\n",
        lambda text: text.replace(",", "   "),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace(",", ";").replace(";3", ";3,0"),
        lambda text: text.removeprefix("id,"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_spellings_of_one_file(read, saved, text, change):
    assert_clean(read, read(saved(change(text))))


def test_standard_input(read, text, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert_clean(read, read("-"))


def test_workbook(read, clean, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        clean.to_excel(book, sheet_name="spring", index=False, startrow=2, startcol=1)
        book.sheets["spring"]["A1"] = "Wellbeing"
        clean.replace({"calm": {1: 99}}).to_excel(book, sheet_name="autumn", index=False)
    assert_clean(read, read(path))
    assert "first of the sheets spring and autumn" in read(path).notices[0]
    assert "--sheet picks another" in read.refusal(path, items="calm")
    assert "row 5 in column calm" in read.refusal(path, sheet="autumn")
    assert "spring and autumn" in read.refusal(path, sheet="winter")


def test_spss_declared_missing_values(read, tmp_path):
    frame = pd.read_csv(read.inputs / "missing_codes.csv", dtype={"id": object})
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(
        frame,
        str(path),
        missing_ranges={"calm": [99], "active": [{"lo": -9, "hi": -1}]},
        variable_value_labels={"calm": {1: "Never", 99: "Refused"}},
    )
    responses = read(path)
    assert responses.digest == read("missing_marks.csv").digest
    assert "99 and -9 to -1" in responses.notices[0]


def test_parquet(read, clean, saved):
    assert_clean(read, read(saved(clean.to_parquet(), "survey.parquet")))


def test_frames_and_arrays(read, clean):
    assert_clean(read, read(clean))
    assert_clean(read, read(clean.set_index("id")))
    assert_clean(read, read(clean.convert_dtypes()))
    assert_clean(
        read, read(pd.read_csv(read.inputs / "long.csv", dtype=str).set_index(["id", "item"]))
    )
    assert list(read(clean.drop(columns="id").iloc[10:]).ids[:2]) == ["10", "11"]
    values = clean.drop(columns="id").to_numpy(dtype=float)
    values[-1] = np.nan
    np.testing.assert_array_equal(read.matrix(read(values)), np.nan_to_num(values) - 1)
    assert "persons × items" in read.refusal(values[0])
    assert "not a list" in read.refusal([[0, 1]])


def test_ordered_categoricals_give_the_levels(read, clean):
    labels = pd.CategoricalDtype(["never", "rarely", "sometimes", "often", "always"], ordered=True)
    for name in clean.columns[1:]:
        clean[name] = pd.Categorical.from_codes(clean[name] - 1, dtype=labels)
    assert_clean(read, read(clean))


def test_a_late_letter_decides_the_encoding(read, saved, simulate):
    frame = simulate(30_000, [2] * 4).assign(id=[f"p{k}" for k in range(29_999)] + ["Søren"])
    for encoding in ("utf-8", "cp1252"):
        assert read(saved(frame.to_csv(index=False).encode(encoding))).ids[-1] == "Søren"


def test_named_encoding(read, saved, text):
    path = saved(text.replace("glæde", "radość").encode("cp1250"))
    assert read(path, encoding="cp1250").items[-1].name == "radość"
    assert "--encoding" in read(path).notices[0]
    assert "--encoding" in read.refusal(path, encoding="utf-8")


def test_blocks_and_late_long_cells(read, saved, simulate, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 700)
    frame = simulate(300, [3] * 4)
    wide = frame.astype(str).assign(note='two\n"lines", here')
    wide.loc[250, "q1"] += ".0000000"
    np.testing.assert_array_equal(read.matrix(read(saved(wide))), frame - 1)
    wide.loc[299, "q2"] = "1000001"
    assert "1000001: 1 cell, first on line 600" in read.refusal(saved(wide))


@pytest.mark.parametrize("row", ["002,3,3,3,1,5", '"0,2",3,3,3,1,5', "002,3,3,3,1,5,4,4"])
def test_ragged_rows(read, saved, text, row):
    assert "line 3 has" in read.refusal(saved(text.replace("002,3,3,3,1,5,4", row)))


def test_rows_without_ids_keep_their_positions(read, saved):
    responses = read(saved("a,b\n0,1\n,\n1,0\n\n1,1\n,\n"))
    assert read.matrix(responses).tolist() == [[0, 1], [-1, -1], [1, 0], [1, 1]]


def test_headerless_files_lose_nobody(read, saved, clean):
    rows = clean.drop(columns="id").to_csv(index=False, header=False)
    assert read(saved("Survey,,,,,\n,,,,,\n" + rows)).digest == read("no_header.csv").digest
    assert read(saved(",,,,3,\n" + rows)).patterns.n_persons == 81
    assert "skipped: 1 cell" in read.refusal(saved("5,skipped,2,1,3,4\n" + rows))
    named = clean.assign(id="P" + clean["id"]).to_csv(index=False, header=False)
    assert list(read.mended(saved(named)).ids[:1]) == ["P001"]


def test_numbers_as_item_names(read, saved, clean):
    assert read(saved(clean.set_axis(["id", 1, 2, 3, 4, 5, 6], axis=1))).items[0].name == "1"
    items = clean.drop(columns="id")
    assert read(saved(items.set_axis(range(101, 107), axis=1))).items[0].name == "101"
    path = saved(items.iloc[:, :5].set_axis(range(1, 6), axis=1))
    assert "--header=yes" in read.refusal(path)
    assert [read(path, header=h).patterns.n_persons for h in ("yes", "no")] == [80, 81]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n0,1\n1,0\n", "named a"),
        ("a,,b,c\n0,1,1,0\n1,0,0,1\n", "Column 2 has values but no name"),
        ('a,b\n0,1\n1,"0\n1,1\n', "quotation mark"),
        (b"\x1f\x8b\x08 broken", "Cannot read"),
        (b"PK\x03\x04 broken", "workbook"),
        (b"$FL2 broken", "SPSS"),
        (b"PAR1 broken PAR1", "Parquet"),
    ],
)
def test_unreadable_files(read, saved, content, words):
    assert words in read.refusal(saved(content))


def test_absent_file(read, tmp_path):
    assert "No such file" in read.refusal(tmp_path / "none.csv")


@pytest.mark.parametrize("name", ["clean.csv", "long.csv"])
@pytest.mark.parametrize("limit", ["BYTES", "CELLS", "PERSONS", "ITEMS"])
def test_limits(read, monkeypatch, name, limit):
    monkeypatch.setattr(limits, limit, 5)
    assert f"more than 5 {limit.lower()}" in read.refusal(name)


def test_the_limit_on_bytes_holds_after_unpacking(read, saved, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", 10_000)
    assert "10,000 bytes" in read.refusal(saved(gzip.compress(b"0,1\n" * 10_000)))
