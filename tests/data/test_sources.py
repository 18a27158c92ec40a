import io
import sys
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from irtfish.data import limits


def test_standard_input(read, text, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    read.assert_clean(read("-"))


def test_workbook(read, clean, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        clean.to_excel(book, sheet_name="spring", index=False, startrow=2, startcol=1)
        book.sheets["spring"]["A1"] = "Wellbeing"
        clean.replace({"calm": {1: 99}}).to_excel(book, sheet_name="autumn", index=False)
    read.assert_clean(read(path))
    assert "Read spring, of the sheets spring and autumn" in read(path).notices[0]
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
    read.assert_clean(read(saved(clean.to_parquet(), "survey.parquet")))


def test_frames_and_arrays(read, clean):
    read.assert_clean(read(clean))
    read.assert_clean(read(clean.set_index("id")))
    read.assert_clean(read(clean.convert_dtypes()))
    read.assert_clean(
        read(pd.read_csv(read.inputs / "long.csv", dtype=str).set_index(["id", "item"]))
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
    read.assert_clean(read(clean))


def test_a_late_letter_decides_the_encoding(read, saved, simulate):
    frame = simulate(30_000, [2] * 4).assign(id=[f"p{k}" for k in range(29_999)] + ["Søren"])
    for encoding in ("utf-8", "cp1252"):
        assert read(saved(frame.to_csv(index=False).encode(encoding))).ids[-1] == "Søren"


def test_named_encoding(read, saved, text):
    path = saved(text.replace("glæde", "radość").encode("cp1250"))
    assert read(path, encoding="cp1250").items[-1].name == "radość"
    assert "Read the text as Windows-1252" in read(path).notices[0]
    assert "Cannot read the file as text" in read.refusal(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "The file is empty."),
        ("a,b\n", "a header but no rows"),
        ("a,a\n0,1\n1,0\n", "More than one column is named a."),
        ("a,,b,c\n0,1,1,0\n1,0,0,1\n", "Column 2 has values but no name"),
        ('a,b\n0,1\n1,"0\n1,1\n', "quotation mark"),
        (b"\x1f\x8b\x08 broken", "Cannot read"),
        (b"PK\x03\x04 broken", "Cannot read the file as a workbook"),
        (b"$FL2 broken", "Cannot read the file as SPSS"),
        (b"<stata_dta> broken", "Cannot read the file as Stata"),
        (b"HEADER RECORD*******LIB broken", "Cannot read the file as SAS"),
        (b"PAR1 broken PAR1", "Cannot read the file as Parquet"),
    ],
)
def test_unreadable_files(read, saved, content, words):
    assert words in read.refusal(saved(content))


def test_absent_file(read, tmp_path):
    assert "No such file" in read.refusal(tmp_path / "none.csv")


def test_stata_missing_values_and_labels(read, clean, tmp_path):
    frame = clean.rename(columns={"glæde": "joy"}).astype({"id": object, "calm": object})
    frame.loc[3, "calm"] = "a"
    path = str(tmp_path / "survey.dta")
    pyreadstat.write_dta(frame, path, missing_user_values={"calm": ["a"]})
    assert np.argwhere(read.matrix(read(tmp_path / "survey.dta")) < 0).tolist() == [[3, 0]]
    pyreadstat.write_dta(frame.drop(index=3), path, variable_value_labels={"joy": {5: "Refused"}})
    assert "5 (Refused)" in read.refusal(tmp_path / "survey.dta")


def test_the_encoding_reaches_spss(read, clean, saved, tmp_path):
    frame = clean.rename(columns={"glæde": "joy"}).astype({"id": object}).replace({"001": "zXz"})
    pyreadstat.write_sav(frame, str(tmp_path / "survey.sav"))
    path = saved((tmp_path / "survey.sav").read_bytes().replace(b"zXz", "złz".encode("cp1250")))
    assert read(path, encoding="cp1250").ids[0] == "złz"


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_zip_archives(read, saved, text, monkeypatch):
    read.assert_clean(read(saved(zipped({"d/": "", "d/a.csv": text, "__MACOSX/d/._a.csv": "x"}))))
    assert "a.csv and b.csv" in read.refusal(saved(zipped({"a.csv": text, "b.csv": text})))
    monkeypatch.setattr(limits, "BYTES", 10_000)
    workbook = zipped({"[Content_Types].xml": " " * 20_000})
    for bomb in (zipped({"a.csv": "0,1\n" * 5000}), workbook, zipped({"a.xlsx": workbook})):
        assert "10,000 bytes" in read.refusal(saved(bomb))
