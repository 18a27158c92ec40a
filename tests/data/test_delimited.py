import gzip

import numpy as np
import pytest

from irtfish.data import delimited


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
    read.assert_clean(read(saved(change(text))))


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
