import csv
import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irtfish.data.describe import describe
from irtfish.errors import InputError

CLEAN = (Path(__file__).parent / "inputs" / "clean.csv").read_bytes()


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "data"


@pytest.fixture(scope="module")
def survey(simulate):
    def draw(seed):
        rng = np.random.default_rng(seed)
        frame = simulate(60, [rng.integers(2, 6)] * 5, seed=seed).astype("Int64")
        frame = frame.mask(rng.random(frame.shape) < 0.15).rename(columns={"q1": "glæde; a, b"})
        return frame.assign(id=[f"{k:03}" for k in range(60)])

    return draw


@seeded(25)
@given(seed=st.integers(0, 999), columns=st.permutations(range(6)), long=st.booleans())
def test_order_and_shape_do_not_matter(read, survey, seed, columns, long):
    frame = survey(seed)
    other = frame.iloc[:, columns]
    if long:
        other = other.melt("id", var_name="item", value_name="resp")
    first, second = read(frame), read(other.sample(frac=1, random_state=seed, ignore_index=True))
    assert second.digest == first.digest
    assert set(second.items) == set(first.items)
    rows = pd.Index(second.ids).get_indexer(first.ids)
    np.testing.assert_array_equal(second.pattern_of[rows], first.pattern_of)
    items = [second.items.index(item) for item in first.items]
    np.testing.assert_array_equal(read.matrix(second)[np.ix_(rows, items)], read.matrix(first))


@seeded(60)
@given(
    seed=st.integers(0, 999),
    dialect=st.fixed_dictionaries(
        {
            "sep": st.sampled_from(",;\t|"),
            "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
            "na_rep": st.sampled_from(["", "NA", ".", " "]),
            "decimal": st.sampled_from(".,"),
        }
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Spring survey, wave 2\n\n"]),
    floats=st.booleans(),
    packed=st.booleans(),
)
def test_dialect_does_not_matter(
    read, survey, path, seed, dialect, encoding, title, floats, packed
):
    frame = survey(seed)
    written = frame.astype(dict.fromkeys(frame.columns[:-1], float)) if floats else frame
    data = (title + written.to_csv(index=False, **dialect)).encode(encoding)
    path.write_bytes(gzip.compress(data) if packed else data)
    responses, expected = read(path), read(frame)
    assert (responses.digest, responses.items) == (expected.digest, expected.items)
    assert list(responses.ids) == list(expected.ids)


CELLS = st.sampled_from(
    ["0", "1", "2", "0", "1", "", "9", "-1", "2.5", "a", "yes", "no", "1e99", '"']
)
TABLES = st.builds(
    lambda header, rows: "\n".join([header, *map(",".join, rows)]).encode(),
    st.sampled_from(["a,b,c", "id,b,c", "id,item,resp", ",b,c", ""]),
    st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=12),
)
DAMAGED = st.builds(
    lambda at, cut, new: CLEAN[:at] + new + CLEAN[at + cut :],
    st.integers(0, 100),
    st.integers(0, 20),
    st.binary(max_size=5),
)
OPTIONS = st.sampled_from(
    [
        {},
        {"keep": "*"},
        {"split": "1", "reverse": "b"},
        {"count": "c"},
        {"variables": ["c"]},
        {"levels": "0,1,2"},
        {"keep_codes": "9"},
    ]
)


@seeded(400)
@given(data=st.binary(max_size=100) | TABLES | DAMAGED, options=OPTIONS)
@pytest.mark.filterwarnings("error")
def test_any_bytes_give_a_result_or_a_refusal(read, path, data, options):
    path.write_bytes(data)
    try:
        responses = read(path, **options)
    except InputError as error:
        assert re.match(r"[A-Z-].* .*\.", str(error), re.DOTALL), "A refusal is a sentence."
    else:
        assert describe(responses).persons >= 2
        assert (responses.patterns.answered > 0).all()
