import json

import numpy as np
import pandas as pd
import pytest

from irtfish.data.coded import Coding
from irtfish.data.read import read_coded
from irtfish.errors import InputError


def stored(responses):
    coding = Coding.from_json(json.loads(json.dumps(responses.coding.to_json())))
    assert coding == responses.coding
    return coding


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("long.csv", {}),
        ("no_header.csv", {}),
        ("r_row_names.csv", {}),
        ("constant_item.csv", {}),
        ("age_column.csv", {"variables": ["age"]}),
        ("missing_codes.csv", {"missing": "99,-9"}),
        ("labels.csv", {"levels": "Never,Rarely,Sometimes,Often,Always", "split": "Often"}),
        ("reverse_keyed.csv", {"reverse": "rested"}),
    ],
)
def test_the_fitted_file_is_coded_as_before(read, name, options):
    fitted = read(name, **options)
    again = read_coded(read.inputs / name, stored(fitted))
    assert again.digest == fitted.digest
    assert list(again.ids) == list(fitted.ids)


def test_one_person_and_some_items_in_any_order(read, saved):
    fitted = read("reverse_keyed.csv", reverse="rested")
    for text, options in [
        ("glæde,id,rested\n5,007,5\n", {}),
        ("who,what,x\n007,glæde,5\n007,rested,5\n", {"long": ["who", "what", "x"]}),
    ]:
        responses = read_coded(saved(text), stored(fitted), **options)
        assert responses.items == fitted.items
        assert list(responses.ids) == ["007"]
        assert read.matrix(responses).tolist() == [[-1, 0, -1, -1, -1, 4]]


def test_keyed_answers(read):
    path = read.data / "sat12_raw.csv"
    fitted = read(path, key=read.data / "sat12_key.csv", missing="8", omitted="wrong")
    frame = pd.read_csv(path)
    scored = read.matrix(read_coded(frame.iloc[:3, :10], stored(fitted)))
    np.testing.assert_array_equal(scored[:, :10], read.matrix(fitted)[:3, :10])
    assert (scored[:, 10:] == -1).all()
    with pytest.raises(InputError, match="B: 1 cell"):
        read_coded(pd.DataFrame({"Item.1": ["B"]}), fitted.coding)


def test_unknown_items_and_categories(read, saved):
    coding, path = read("clean.csv").coding, saved("calm,restd,active\n6,1,2\n")
    with pytest.raises(InputError, match=r"(?s)no item named restd.*line 2 in column calm"):
        read_coded(path, coding)
    responses = read_coded(path, coding, exclude=["restd"], missing=["6"])
    assert read.matrix(responses).tolist() == [[-1, -1, -1, 1, -1, -1]]


def test_variables_keep_the_kind_that_they_had_in_the_fit(read, clean):
    people = clean.assign(site=["a", "b", "c", "1"] * 20, age=np.arange(80) + 10)
    coding = stored(read(people, variables=["site", "age"]))
    table = read_coded(people.iloc[[3]], coding, variables=["site", "age"]).variables
    assert table.iloc[0].tolist() == ["1", 13.0]
    with pytest.raises(InputError, match="999, which looks like a code"):
        read_coded(people.iloc[[3]].assign(age=999), coding, variables=["site", "age"])


def test_some_unnamed_columns_are_not_matched_by_position(read):
    with pytest.raises(InputError, match="no names"):
        read_coded(np.array([[1, 2, 3]]), read("no_header.csv").coding)


def test_damaged_coding():
    with pytest.raises(InputError, match="damaged"):
        Coding.from_json({"items": []})


def test_a_coding_from_before_recoding_still_loads(read):
    coding = read("clean.csv").coding
    later = ("recode", "recoded", "missing_covariates", "incomplete")
    assert Coding.from_json({k: v for k, v in coding.to_json().items() if k not in later}) == coding
