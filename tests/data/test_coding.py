import numpy as np
import pandas as pd
import pytest

from irtfish.data.coded import Item


def codes(responses):
    return ["".join(item.codes) for item in responses.items]


@pytest.mark.parametrize("lowest", [0, 1, -1, -2])
def test_codes_may_start_anywhere(read, clean, lowest):
    assert read(clean.set_index("id") - 1 + lowest).digest == read(clean).digest


@pytest.mark.parametrize("pair", [(1, 2), (False, True), ("No", "YES"), ("FALSE", "TRUE")])
def test_binary_codes(read, simulate, pair):
    frame = simulate(100, [2] * 5, lowest=0)
    np.testing.assert_array_equal(read.matrix(read(frame.map(lambda k: pair[k]))), frame)


@pytest.mark.parametrize(
    "categories", [[3, 3, 7, 7, 7], [7, 3, 3, 3, 3], [5, 5, 2, 5, 5], [2] * 6 + [3, 4]]
)
def test_mixed_scales_keep_their_own_categories(read, simulate, categories):
    responses = read(simulate(300, categories))
    assert responses.patterns.structure.n_categories.tolist() == categories


def test_scales_that_start_at_different_codes(read, simulate):
    frame = simulate(400, [11, 11, 11, 5, 5], lowest=0)
    frame[["q4", "q5"]] += 1
    assert codes(read(frame))[3:] == ["12345", "12345"]


def test_unused_ends(read, simulate):
    frame = simulate(40, [5] * 6)
    frame["q1"] = frame["q1"].replace({1: 3}).mask(frame.index == 0, 2)
    frame["q2"] = frame["q2"].clip(upper=4)
    # Scores count from the scale's lowest code. An unused top code needs no threshold.
    assert codes(read(frame))[:2] == ["12345", "1234"]
    assert codes(read(frame, levels="1,2,3,4,5"))[:2] == ["12345", "12345"]
    turned = read(frame.assign(q1=6 - frame["q1"], q2=6 - frame["q2"]), reverse="q1,q2")
    assert codes(turned)[:2] == ["54321", "5432"]
    assert turned.digest == read(frame).digest


def test_a_short_scale_is_reversed_on_its_own_range(read, simulate):
    frame = simulate(30, [3, 7, 7, 7, 7])
    assert codes(read(frame.assign(q1=4 - frame["q1"]), reverse="q1"))[0] == "321"


def test_split(read, clean):
    expected = (clean.drop(columns="id") >= 4).astype(int)
    levels = "Never,Rarely,Sometimes,Often,Always"
    for responses in (
        read(clean, split=4),
        read("labels.csv", levels=levels, split="often"),
        read("reverse_keyed.csv", reverse="rested", split=4),
    ):
        np.testing.assert_array_equal(read.matrix(responses), expected)
    for split in (1, 6, "often"):
        assert "--split must be" in read.refusal(clean, split=split)


def test_reversing_before_a_split_needs_the_ends(read, saved, clean):
    clean["calm"] = clean["calm"].clip(lower=2)
    path = saved(clean.assign(calm=6 - clean["calm"]))
    assert read.mended(path, reverse="calm", split=3).digest == read(clean, split=3).digest


def test_choosing_columns(read, clean):
    assert [item.name for item in read(clean, items="c*", exclude="cheerful").items] == [
        "calm",
        "curious",
    ]
    assert "Did you mean calm?" in read.refusal(clean, exclude="Clam")
    assert "two jobs" in read.refusal(clean, id="calm", variables=["calm"])
    assert "only calm is left" in read.refusal(clean, items="calm")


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


def test_key(read, saved):
    path = saved("id,a,b,c\n1,A,b,C\n2,B,,D\n3,,,\n4,a,C,A\n5,-,B,C\n")
    key = saved("item;key\na;A\nb;B\nc;C|D\n", "key.csv")
    assert read.matrix(read(path, key=key, missing="-")).tolist() == [
        [1, 1, 1],
        [0, -1, 1],
        [-1, -1, -1],
        [1, 0, 0],
        [-1, 1, 1],
    ]
    assert read.matrix(read(path, key=key, missing="-", omitted="wrong")).tolist() == [
        [1, 1, 1],
        [0, 0, 1],
        [-1, -1, -1],
        [1, 0, 0],
        [0, 1, 1],
    ]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("item,key\na,1\nb,2\nc,3\n", "Nobody gave the key's answer"),
        ("item,key\na,A\nb,B\n", "no answer for c"),
        ("item,key\na,A\na,B\n", "second answer for a on line 3"),
        ("item,key\na,A\nb,\n", "line 3"),
        ("item,key\nx,A\n", "No item of the key"),
        ("a,b,c\nA,B,C\n", "header item,key"),
    ],
)
def test_bad_keys(read, saved, key, words):
    path = saved("a,b,c\nA,B,C\nB,A,A\nA,C,C\n")
    assert "--header=yes" in read.refusal(path)
    assert words in read.refusal(path, header="yes", key=saved(key, "key.csv"))


def test_known_items_keep_their_codes(read, clean):
    known = [Item("calm", tuple("0123456")), Item("active", tuple("12345"))]
    responses = read(clean.assign(active=3), known=known)
    assert (responses.items[0], responses.items[3]) == tuple(known)
    np.testing.assert_array_equal(read.matrix(responses)[:, 0], clean["calm"])
    assert "5: 12 cells" in read.refusal(clean, known=[Item("calm", tuple("1234"))])


def test_a_known_item_is_reversed_once(read):
    known, expected = [Item("rested", tuple("54321"))], read("clean.csv").digest
    assert read("reverse_keyed.csv", known=known).digest == expected
    assert read("reverse_keyed.csv", known=known, reverse="rested").digest == expected
    upright = [Item("rested", tuple("12345"))]
    assert "not reversed" in read.refusal("reverse_keyed.csv", known=upright, reverse="rested")


def test_digest_tells_data_apart(read, clean):
    swapped = clean.copy()
    swapped.loc[[0, 1], "calm"] = clean.loc[[1, 0], "calm"].to_numpy()  # the same margins
    doubled = pd.concat([clean, clean.assign(id="b" + clean["id"])], ignore_index=True)
    frames = clean, swapped, doubled, clean.rename(columns={"calm": "quiet"})
    assert len({read(frame).digest for frame in frames}) == 4
