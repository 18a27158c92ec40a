import io
import zipfile

import openpyxl
import pytest


@pytest.fixture
def book(clean, saved):
    """A workbook of the clean data with some cells changed, and then some of its XML."""

    def write(cells, xml=()):
        workbook, data, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
        for row in [list(clean), *clean.to_numpy().tolist()]:
            workbook.active.append(row)
        for place, value in cells.items():
            workbook.active[place] = value
        workbook.save(data)
        with zipfile.ZipFile(data) as old, zipfile.ZipFile(edited, "w") as new:
            for name in old.namelist():
                text = old.read(name).replace(b"<v></v>", b"<v />").replace(b"<v/>", b"<v />")
                for before, after in xml:
                    text = text.replace(before, after)
                new.writestr(name, text)
        return saved(edited.getvalue(), "book.xlsx")

    return write


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#NULL!"])
def test_an_error_cell_is_refused(read, book, error):
    path = book({"B5": error})
    assert f"calm has the formula error {error} on row 5" in read.refusal(path)
    assert (read.matrix(read(path, missing=error)) < 0).sum() == 1


def test_an_error_in_a_covariate(read, book):
    options = {"variables": ["calm"], "missing_covariates": "drop"}
    assert "formula error" in read.refusal(book({"B5": "#REF!"}), **options)


@pytest.mark.parametrize(
    ("column", "options"),
    [("id", {}), ("calm", {}), ("site", {"variables": ["site"], "missing_covariates": "level"})],
)
def test_an_error_that_was_saved_as_text(read, clean, saved, column, options):
    frame = clean.assign(site=["north", "south"] * 40).astype(str)
    frame.loc[[3, 8], column] = "#REF!"
    options = options or {"exclude": "site"}
    assert f"{column} has #REF! on line 5" in read.refusal(saved(frame), **options)
    assert f"{column} has #REF! on" in read.refusal(frame, **options)


@pytest.mark.parametrize("missing", ["#DIV/0!", "calm=#div/0!"])
def test_an_error_in_text_can_be_no_response(read, clean, saved, missing):
    frame = clean.astype(str)
    frame.loc[3, "calm"] = "#DIV/0!"
    assert "--missing='#DIV/0!'" in read.refusal(saved(frame))
    assert (read.matrix(read(saved(frame), missing=missing)) < 0).sum() == 1


def test_an_error_in_an_unused_column_of_text(read, clean, saved):
    read.assert_clean(read(saved(clean.assign(note="#REF!")), exclude="note"))


def test_an_error_in_a_codebook_that_was_saved_as_text(read, saved):
    codebook = saved("item,trait\ncalm,#REF!\n", "items.csv")
    assert "trait has #REF! on line 2" in read.refusal("clean.csv", codebook=codebook)


def test_last_rows_of_nothing_but_formulas(read, book):
    assert "no stored result on row 82" in read.refusal(book({"A82": "=A2", "B82": "=B2"}))


def test_a_stored_result_is_read(read, book, clean):
    stored = f"<v>{clean['calm'][0]}</v>".encode()
    read.assert_clean(read(book({"B2": "=1+1"}, [(b"<v />", stored)])))


def test_a_zero_in_place_of_a_result(read, book):
    assert "no stored result" in read.refusal(book({"B2": "=1+1"}, [(b"<v />", b"<v>0</v>")]))


def test_a_formula_that_gives_empty_text_is_no_response(read, book):
    path = book({"B2": '=""'}, [(b'<c r="B2"', b'<c r="B2" t="str"')])
    assert (read.matrix(read(path)) < 0).sum() == 1
