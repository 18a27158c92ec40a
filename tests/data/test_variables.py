import numpy as np
import pandas as pd
import pytest

from irtfish.data.read import read_coded


@pytest.fixture
def people(clean):
    return clean.assign(age=np.arange(80) % 40 + 20, sex=["m", "f"] * 40, school=[10, 2, 3, 4] * 20)


def test_each_person_keeps_their_values(read, saved, people):
    responses = read(saved(people), variables=["age", "se?"], factors=["school"])
    table = responses.variables.iloc[responses.pattern_of]
    assert table["age"].dtype == np.float64
    assert table["age"].tolist() == people["age"].tolist()
    assert table["sex"].tolist() == people["sex"].tolist()
    assert list(table["sex"].cat.categories) == ["f", "m"]
    assert list(table["school"].cat.categories) == ["2", "3", "4", "10"]
    assert responses.digest == read("clean.csv").digest


def test_patterns_are_distinct_on_variables_too(read):
    frame = pd.read_csv(read.data / "lsat7.csv").assign(x=np.arange(1000) % 3)
    responses = read(frame, variables=["x"])
    assert len(responses.patterns) == len(frame.drop_duplicates())
    assert responses.patterns.counts.tolist() == np.bincount(responses.pattern_of).tolist()
    shuffled = read(frame.sample(frac=1, random_state=1), variables=["x"])
    assert shuffled.variables.equals(responses.variables)
    assert shuffled.digest == read(frame, exclude="x").digest


def test_categorical_columns(read, people):
    people["sex"] = pd.Categorical(people["sex"], ["x", "m", "f"])
    table = read(people, variables=["age", "sex", "school"], categorical="school").variables
    assert list(table["sex"].cat.categories) == ["m", "f"]
    assert len(table["school"].cat.categories) == 4


def test_categorical_alone_makes_no_item(read, clean):
    """The column has the items' own codes, so no screening would stop it."""
    frame = clean.assign(school=clean.iloc[:, -1])
    responses = read(frame, categorical="school")
    assert responses.items == read(clean).items
    assert "school" in responses.coding.left_out
    assert any("only if --covariates" in notice for notice in responses.notices)


def test_group_names_stay_as_typed(read, saved, clean):
    path = saved(clean.assign(room=["1.1", "1.10", "3E1", "007"] * 20))
    levels = read(path, factors=["room"]).variables["room"].cat.categories
    assert list(levels) == ["1.1", "1.10", "007", "3E1"]


def test_long_data(read):
    frame = pd.read_csv(read.data / "aggression_long.csv")
    options = {"levels": "no,perhaps,yes", "variables": ["anger", "gender"]}
    responses = read(frame, **options)
    assert (
        responses.variables["anger"][responses.pattern_of].tolist() == frame["anger"][:316].tolist()
    )
    frame.loc[316, "anger"] = 21
    assert "1 has both 20 and, on row 317, 21" in read.refusal(frame, **options)


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("age", "", "no value for 1 person, first on line 7"),
        ("age", "NA", "no value for 1 person, first on line 7"),
        ("age", "3O", "holds numbers, but has '3O'"),
        ("age", "999", "999, which looks like a code"),
        ("age", "-9", "-9, which looks like a code"),
        ("age", "1,200", "the comma of 1,200 could mark thousands"),
        ("sex", "", "Column sex has no value for 1 person"),
        ("sex", "ｆ", "both f and ｆ"),
        ("sex", "F", "both F and f"),
        ("sex", "refused", "refused, which looks like a code"),
        ("school", "02", "both 02 and 2"),
        ("school", "1", "1, which looks like a code"),
        ("age", "1", "1, which looks like a code"),
        ("school", "99", "99, which looks like a code"),
    ],
)
def test_bad_values(read, saved, people, column, value, words):
    people = people.astype(str)
    people.loc[5, column] = value
    options = {"variables": ["age", "sex"], "factors": ["school"], "missing": "refused,1"}
    assert words in read.refusal(saved(people), **options)


def test_real_values_that_look_like_codes(read, people):
    people.loc[5, "age"] = 99
    options = {"variables": ["age"], "exclude": "sex,school"}
    assert read(people, keep="age", **options).variables["age"].max() == 99
    people["age"] = np.arange(80) % 6 + 7
    assert 9 in read(people, missing="9", **options).variables["age"].tolist()


def test_a_person_without_responses_needs_no_value(read, people):
    people.loc[80] = ["081"] + [np.nan] * 9
    assert read(people, variables=["age", "sex", "school"]).patterns.n_persons == 80


@pytest.fixture
def gaps(people):
    people = people.astype(str)
    people.loc[[1, 2], "age"] = "", "999"
    people.loc[[2, 3, 4], "sex"] = "NA", "refused", ""
    return people


@pytest.mark.parametrize("long", [False, True])
def test_dropping_persons_is_deleting_their_rows(read, gaps, long):
    gaps.loc[1, "calm"] = "6"  # It must not become a category.
    options = {"variables": ["age"], "factors": ["sex"], "exclude": "school"}
    expected = read(gaps.drop(index=[1, 2, 3, 4]), **options)
    if long:
        gaps = gaps.melt(["id", "age", "sex", "school"], var_name="item", value_name="resp")
    responses = read(gaps, missing="999,refused", missing_covariates="drop", **options)
    assert (responses.digest, responses.items) == (expected.digest, expected.items)
    assert responses.variables.equals(expected.variables)
    assert list(responses.ids[responses.pattern_of < 0]) == ["002", "003", "004", "005"]
    assert responses.coding.incomplete == 4
    assert not any("with no response" in notice for notice in responses.notices)
    again = read_coded(gaps, responses.coding, variables=["age"], factors=["sex"])
    assert again.digest == expected.digest


def test_missing_as_a_level(read, gaps):
    options = {"missing": "refused", "missing_covariates": "level"}
    responses = read(gaps, variables=["sex"], exclude="age,school", **options)
    sex = responses.variables["sex"]
    assert list(sex.cat.categories) == ["f", "m", "(missing)"]
    assert np.flatnonzero(sex[responses.pattern_of] == "(missing)").tolist() == [2, 3, 4]
    new = read_coded(gaps.iloc[[3]], responses.coding, factors=["sex"])
    assert new.variables["sex"].tolist() == ["(missing)"]
    assert "no levels" in read.refusal(gaps, variables=["age"], exclude="sex,school", **options)


def test_an_undeclared_code_drops_nobody(read, gaps):
    options = {"variables": ["age"], "exclude": "sex,school", "missing_covariates": "drop"}
    assert "add age=999 to --missing" in read.refusal(gaps, **options)
    assert read(gaps, missing="age=999", **options).patterns.n_persons == 78
