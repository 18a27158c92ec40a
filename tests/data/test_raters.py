"""Reading who rated whom."""

import numpy as np
import pandas as pd
import pytest

import irtfish
from irtfish.data.options import Reading
from irtfish.data.read import read_coded, read_responses
from irtfish.errors import InputError

from helpers import DATA

ESSAYS = pd.read_csv(DATA / "essays.csv")
WIDE = {"id": "idstud", "rater": "rater"}
LONG = {"long": "idstud,variable,value", "rater": "rater"}


def read(frame, variables=(), **options):
    return read_responses(frame, Reading(**options), variables=variables)


def ratings_of(responses):
    """Every rating, as the person, the rater, the item and the code."""
    found, structure = set(), responses.patterns.structure
    for person, pattern in zip(responses.ids, responses.pattern_of, strict=True):
        part = responses.patterns.take(np.array([pattern] if pattern >= 0 else [], dtype=int))
        for rater, row in zip(part.raters, part.rows, strict=True):
            item = responses.items[structure.item[row]]
            code = item.codes[structure.category[row]]
            found.add((person, responses.coding.raters[rater], item.name, code))
    return found


@pytest.mark.parametrize("seed", range(5))
def test_wide_and_long_files_in_any_order_give_every_rating_to_its_rater(seed):
    rng = np.random.default_rng(seed)
    wide = ESSAYS.mask((rng.random(ESSAYS.shape) < 0.3) & ESSAYS.columns.str.match("k"))
    long = wide.melt(["idstud", "rater"]).dropna().astype({"value": int})
    found = [
        read(frame.sample(frac=1, random_state=seed), **options)
        for frame, options in [(wide, WIDE), (long, LONG)]
    ]
    for responses in found:
        assert ratings_of(responses) == set(long.astype(str).itertuples(index=False, name=None))
        assert (
            responses.patterns.totals.sum()
            == responses.patterns.answered @ responses.patterns.counts
        )
    assert found[0].digest == found[1].digest


def test_the_same_ratings_by_other_raters_are_another_pattern():
    frame = pd.DataFrame({"id": [1, 1, 2, 2, 3, 3], "by": list("ababba"), "x": [0, 1, 1, 0, 1, 0]})
    first, second, third = read(frame, rater="by", keep="*").pattern_of
    assert first == third != second


def test_hundreds_of_raters_may_rate_one_person():
    frame = pd.DataFrame({"id": 1, "by": range(400), "x": [1] * 399 + [0]})
    assert read(frame, rater="by").patterns.totals.tolist() == [1, 399]


def test_a_covariate_on_one_of_a_persons_rows_will_do():
    frame = ESSAYS.assign(age=(ESSAYS["idstud"] % 7 + 10).mask(ESSAYS["idstud"].duplicated()))
    frame.loc[frame["idstud"] == 100020106, "age"] = np.nan
    responses = read(frame, ["age"], missing_covariates="drop", **WIDE)
    assert (responses.patterns.n_persons, responses.coding.incomplete) == (134, 1)
    assert responses.patterns.totals.sum() == 5 * (274 - 2)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (ESSAYS, {"rater": "rater"}, "Name that column in --id"),
        (ESSAYS, {"id": "idstud"}, "add --rater"),
        (ESSAYS.melt(["idstud", "rater"]), {"long": LONG["long"]}, "name their column in --rater"),
        (pd.concat([ESSAYS, ESSAYS[:1]]), WIDE, "db03 has two rows for 100020106"),
        (pd.concat([ESSAYS, ESSAYS[:1]]).melt(["idstud", "rater"]), LONG, "person, item and rater"),
        (ESSAYS.replace({"db03": None}), WIDE, "Column rater is empty"),
        (ESSAYS.replace({"db03": "NA"}), WIDE, "--keep if NA is a name"),
        (ESSAYS.replace({100020106: "n/a"}), WIDE, "Column idstud has n/a, a mark for no value"),
        (ESSAYS.replace({100020106: "#REF!"}), WIDE, "Column idstud has #REF! on"),
        (ESSAYS.replace({"db03": "#NUM!"}), WIDE | {"missing": "#NUM!"}, "has #NUM!, a mark"),
        (ESSAYS.replace({"db03": "DB01"}), WIDE, "Spell them alike"),
        (ESSAYS.assign(n=1), WIDE | {"count": "n"}, "cannot go with --count"),
        (ESSAYS, {"id": "rater", "rater": "rater"}, "two jobs"),
    ],
)
def test_what_is_unclear_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        read(frame, **options)


def test_new_ratings_keep_the_raters_numbers_and_unknown_raters_are_named():
    coding = read(ESSAYS, **WIDE).coding
    some = ESSAYS[ESSAYS["rater"].isin(["db54", "db07"])]
    expected = set(some.melt(["idstud", "rater"]).astype(str).itertuples(index=False, name=None))
    assert ratings_of(read_coded(some, coding)) == expected
    with pytest.raises(InputError, match="no severity for new"):
        read_coded(some.replace({"db07": "new"}), coding)
    with pytest.raises(InputError, match="no column rater"):
        read_coded(some.drop(columns="rater").drop_duplicates("idstud"), coding)


def test_inspecting_counts_persons_and_raters():
    found = irtfish.inspect(ESSAYS, **WIDE).description
    assert (found.persons, found.raters, found.responses, found.missing) == (135, 7, 1370, 0)
    assert [item.mean for item in found.items] == pytest.approx(ESSAYS.iloc[:, 2:].mean().tolist())
