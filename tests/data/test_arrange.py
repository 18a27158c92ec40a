import pandas as pd
import pytest


def test_pattern_table(read):
    whole = pd.read_csv(read.data / "lsat7.csv")
    table = whole.value_counts().reset_index(name="n")
    table.loc[len(table)] = [0, 0, 0, 0, 7, 0]
    responses = read(table, count="n")
    assert responses.digest == read(whole).digest
    assert responses.pattern_of[-1] == -1
    assert "count='n'" in read.refusal(table)
    assert responses.row_counts.tolist() == table["n"].tolist()
    for bad in ("-1", "2.5", "1,000", "1.000", ""):
        message = read.refusal(table.astype(str).replace({"n": {"0": bad}}), count="n")
        assert f"'{bad}' on row 33" in message


def test_rows_without_ids_keep_their_positions(read, saved):
    responses = read(saved("a,b\n0,1\n,\n1,0\n\n1,1\n,\n"))
    assert read.matrix(responses).tolist() == [[0, 1], [-1, -1], [1, 0], [1, 1]]


def test_duplicate_and_empty_ids(read, saved, clean):
    assert "id is empty on line 3" in read.refusal(saved(clean.replace({"id": {"002": ""}})))
    path = saved(clean.replace({"id": {"009": "002"}}))
    assert "002 on both line 3 and line 10" in read.refusal(path)
    assert list(read.mended(path, id="id").ids) == list(range(1, 81))


@pytest.mark.parametrize(("column", "slip"), [("item", "Calm"), ("item", "ｃａｌｍ"), ("id", "1")])
def test_respellings_in_long_data(read, column, slip):
    frame = pd.read_csv(read.inputs / "long.csv", dtype=str)
    frame.loc[0, column] = slip
    assert f"Column {column} has {slip} on row 1" in read.refusal(frame)
    assert read(frame, keep=column).digest != read("long.csv").digest
