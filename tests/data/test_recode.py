import json

import numpy as np
import pandas as pd
import pytest

from irtfish.data.coded import Coding
from irtfish.data.read import read_coded

TIMSS_KEY = {"M032166": 2, "M032721": 2, "M032626": 4, "M032595": 3, "M032673": 3}
TIMSS = {"items": "M*", "recode": "7?=0,1?=1,2?=2", "missing": "6,9,96,99"}


@pytest.mark.parametrize(("omitted", "score"), [("missing", -1), ("wrong", 0)])
def test_raw_timss(read, saved, omitted, score):
    path = read.data / "timss_raw.csv"
    key = saved(pd.DataFrame(TIMSS_KEY.items(), columns=["item", "key"]))
    raw = pd.read_csv(path).filter(like="M0")
    expected = (raw // 10).replace({7: 0})
    for name, answer in TIMSS_KEY.items():
        expected[name] = (raw[name] == answer).astype(int)
    absent = raw.isna() | raw.isin([6, 9, 96, 99])
    expected = expected.mask(absent, score)
    expected[absent.all(axis=1)] = -1
    fitted = read(path, key=key, omitted=omitted, **TIMSS)
    np.testing.assert_array_equal(read.matrix(fitted), expected)

    coding = Coding.from_json(json.loads(json.dumps(fitted.coding.to_json())))
    assert read_coded(path, coding).digest == fitted.digest
    new = read_coded(pd.DataFrame({"M032166": [2], "M032757": [12]}), coding)
    assert read.matrix(new)[0, :3].tolist() == [1, -1, 1]


def test_a_forgotten_key_is_not_mended_by_reversing(read):
    message = read.refusal(read.data / "timss_raw.csv", **TIMSS)
    assert "multiple-choice" in message
    assert "--reverse" not in message


@pytest.mark.parametrize("name", ["clean.csv", "long.csv"])
def test_rules_do_not_chain_and_an_items_rule_wins(read, clean, name):
    expected = clean.set_index("id").replace({5: 4, 4: 3})
    expected["calm"] = clean["calm"].replace({4: 3, 5: 3}).to_numpy()
    assert read(name, recode="5=4,4=3,calm:5=3").digest == read(expected).digest


def test_labels(read):
    read.assert_clean(read("labels.csv", recode="never=1,Rarely=2,some*=3,Often=4,Always=5"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"recode": "5"}, "OLD=NEW"),
        ({"recode": "5="}, "--missing"),
        ({"recode": "clam:5=4"}, "no such item"),
        ({"recode": "5=9", "missing": "9"}, "means no response"),
    ],
)
def test_bad_rules(read, options, words):
    assert words in read.refusal("clean.csv", **options)


@pytest.mark.parametrize("form", ["{} - {}", "{}={}", "{}. {}", "({}) {}", "{} ({})", "{1} ({0})"])
def test_only_some_points_have_labels(read, clean, form):
    frame = clean.replace({1: form.format(1, "Not at all"), 5: form.format(5, "Very")})
    read.assert_clean(read(frame))
    assert read_coded(frame, read(clean).coding).digest == read(clean).digest


def test_numbered_labels_may_still_be_named_in_full(read, clean):
    labels = [f"{k} - {word}" for k, word in enumerate("abcde", start=1)]
    frame = clean.replace(dict(enumerate(labels, start=1)))
    fitted = read(frame, levels=labels[::-1])
    np.testing.assert_array_equal(read.matrix(fitted), 5 - clean.set_index("id"))
    assert read_coded(frame, fitted.coding).digest == fitted.digest


def test_quantities_state_no_codes(read, clean):
    labels = ["0 times", "1-2 times", "3-5 times", "6-9 times", "10 or more"]
    assert "order is unknown" in read.refusal(clean.replace(dict(enumerate(labels, start=1))))


def test_dont_know_is_refused_at_an_end_but_not_in_the_middle(read, clean):
    read.assert_clean(read(clean.replace({3: "3 - Don't know"})))
    assert "5 (Don’t know)" in read.refusal(clean.replace({5: "5 - Don’t know"}))
