import csv
import gzip
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from typer.main import get_command

from irtfish.cli.app import app
from irtfish.cli.declare import given as as_given
from irtfish.data.describe import describe
from irtfish.errors import InputError

CLEAN = (Path(__file__).parent / "inputs" / "clean.csv").read_bytes()


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
    )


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
        {"recode": "2=1,b:?=0"},
        {"transpose": True},
        {"strings": "b"},
        {"strings": "2-5"},
        {"variables": ["c"], "missing_covariates": "drop"},
        {"factors": ["c"], "missing_covariates": "level"},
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


ODD_NAME = """it's $(so), "odd" [1]*"""
FAULTS = {
    "reversed": lambda frame, rng: frame.assign(**{ODD_NAME: 6 - frame[ODD_NAME]}),
    "pass mark": lambda frame, rng: frame.assign(passed=(frame.sum(axis=1) > 21).astype(int)),
    "age": lambda frame, rng: frame.assign(age=rng.integers(18, 80, len(frame))),
    "weight": lambda frame, rng: frame.assign(weight=rng.uniform(0.5, 3, len(frame))),
    "town": lambda frame, rng: frame.assign(town=rng.choice(["Ry", "Aars"], len(frame))),
}


@seeded(30)
@given(
    seed=st.integers(0, 999),
    faults=st.sets(st.sampled_from(list(FAULTS)), min_size=1),
    code=st.sampled_from(["", "6", "99", "-9", "no idea", "6 - Don't know"]),
    transposed=st.booleans(),
)
def test_a_complete_command_gives_the_clean_data(
    read, simulate, path, seed, faults, code, transposed
):
    rng = np.random.default_rng(seed)
    clean = simulate(400, [5] * 8, seed=seed).rename(columns={"q3": ODD_NAME}).astype("Int64")
    frame = clean = clean.mask(rng.random(clean.shape) < 0.08)
    # A pass mark comes from the sum of the scored items.
    for name in ("pass mark", "reversed", "age", "weight", "town"):
        if name in faults:
            frame = FAULTS[name](frame, rng)
    frame = frame.astype(object).fillna(code).rename(index="P{}".format)
    table = frame.T.rename_axis("item") if transposed else frame.rename_axis("id")
    path.write_text(table.to_csv(), encoding="utf-8")

    *_, invitation, command = read.refusal(path, command=["irtfish", "inspect"]).splitlines()
    assert invitation == "If that is what you mean, run:"
    _, name, *words = shlex.split(command)
    parsed = get_command(app).commands[name].make_context(name, words).params
    assert read(Path(parsed.pop("data")), **as_given(parsed)).digest == read(clean).digest
