"""Covariates, groups, DIF and anchors."""

import numpy as np
import pandas as pd
import pytest

import irtfish
from irtfish import InputError

from helpers import DATA, fitted, quick, rows
from simulation import item_values, respond, two_groups


def covers(row, value):
    return row["q2.5"].item() < value < row["q97.5"].item()


def test_dif_is_found_apart_from_the_true_difference():
    found = false = 0
    for seed in range(3):
        frame, shift = two_groups("fishburn1", seed)
        fit = quick(frame, dif="sex")
        assert fit.trusted
        assert (rows(fit, "coefficient")["mean"].item()) == pytest.approx(0.5, abs=0.13)
        assert np.abs((fit.dif["difference"] - shift) / fit.dif["sd"]).max() < 4
        assert (fit.dif[["level", "reference"]] == ["m", "f"]).all(axis=None)
        found += fit.dif["flagged"][shift > 0].sum()
        false += fit.dif["flagged"][shift == 0].sum()
    assert found == 9
    assert false <= 0.07 * 51
    assert "i3" in fit.findings[0]


def test_dif_of_an_item_that_one_group_never_saw_is_unknown():
    frame, _ = two_groups("pcm", 1, shifted=(1,), persons=400, items=6, size=1.0)
    frame["i6"] = frame["i6"].where(frame["sex"] == "f")
    fit = quick(frame, "pcm", dif="sex", reference="sex=m")
    dif = fit.dif.set_index("item")
    assert np.isnan(dif.loc["i6", "difference"])
    assert dif.index[dif["flagged"]].tolist() == ["i2"]
    assert dif.loc["i2", "difference"] < 0
    assert dif.loc["i2", "effect_size"] < 0
    assert rows(fit, "coefficient")["category"].item() == "f vs m"


def test_coefficients_are_in_the_users_units_and_groups_differ_in_sd():
    rng = np.random.default_rng(4)
    income, school = rng.normal(30_000, 8000, 1500), rng.choice(["b", "a", "c"], 1500)
    sd = np.where(school == "c", 1.6, 0.8)
    trait = rng.normal(4e-5 * (income - income.mean()) + 0.7 * (school == "b"), sd)
    frame = respond("grm", trait, item_values("grm", 8, rng, 3), rng).assign(
        income=income, school=school
    )
    fit = quick(frame, "grm", covariates="income", group="school")
    coefficients, sds = rows(fit, "coefficient"), rows(fit, "trait_sd")
    assert coefficients["category"].tolist() == ["b vs a", "c vs a", ""]
    assert sds["category"].tolist() == ["a", "b", "c"]
    own = pd.concat([coefficients, sds])
    assert np.abs((own["mean"] - [0.7, 0, 4e-5, 0.8, 0.8, 1.6]) / own["sd"]).max() < 3


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda f: f.assign(x=[np.nan, *range(999)]), {"covariates": "x"}, "x"),
        (lambda f: f.assign(x=3.5), {"covariates": "x"}, "same for everyone"),
        (lambda f: f.assign(x=f.index % 7, y=f.index % 7 * 2), {"covariates": "x,y"}, "determined"),
        (lambda f: f.assign(g=f.index % 2), {"dif": "g", "reference": "g=5"}, "holds 0, 1"),
        (
            lambda f: f.assign(g=f.index % 2, h=f.index % 3),
            {"dif": "g", "group": "h"},
            "same column",
        ),
    ],
)
def test_unusable_covariates_are_refused(change, options, words):
    with pytest.raises(InputError, match=words):
        quick(change(pd.read_csv(DATA / "lsat7.csv")), **options)


def second_form(model, tmp_path, drift=0.0, slopes=False):
    """A fit of a first form, and a form for abler persons that shares 6 of its 18 items."""
    rng = np.random.default_rng(8)
    values = item_values(model, 30, rng, categories=3)
    a = rng.uniform(0.8, 1.6, 30) if slopes else None
    first = respond(model, rng.normal(0, 1, 3000), values, rng, a).iloc[:, :18]
    quick(first, model, out=tmp_path / "first", slopes=slopes)
    trait = rng.normal(0.6, 1.2, (1000, 1)) - drift * (np.arange(30) == 13)
    return respond(model, trait, values, rng, a).iloc[:, :11:-1]


@pytest.mark.parametrize(
    ("model", "slopes"), [("fishburn1", False), ("sirm", False), ("grm", True)]
)
def test_anchors_link_a_second_form(model, slopes, tmp_path):
    fit = quick(second_form(model, tmp_path, slopes=slopes), anchor=tmp_path / "first")
    assert fit.trusted
    assert fit.model == model
    assert covers(rows(fit, "trait_mean"), 0.6)
    assert rows(fit, "trait_sd")["mean"].item() == pytest.approx(1.2, abs=0.15)
    assert not fit.anchors["flagged"].any()
    keys = ["parameter", "item", "category"]
    both = irtfish.load(tmp_path / "first").parameters.merge(
        fit.parameters[fit.parameters["sd"] == 0], on=keys
    )
    assert both["item"].nunique() == 6
    np.testing.assert_allclose(both["mean_y"], both["q50_x" if slopes else "mean_x"], rtol=1e-5)
    assert fit.parameters["item"].unique().tolist() == [f"i{n}" for n in range(30, 12, -1)] + [""]


def test_a_drifting_anchor_is_flagged(tmp_path):
    fit = quick(second_form("fishburn1", tmp_path, drift=0.8), anchor=tmp_path / "first")
    drifted = fit.anchors[fit.anchors["flagged"]]
    assert drifted["item"].tolist() == ["i14"]
    assert covers(drifted, 0.8)


def test_fixing_every_item_leaves_the_population_to_estimate(tmp_path):
    """Items that are all 1 logit easier mean persons who are 1 logit lower."""
    free = rows(fitted("lsat7"), "easiness")
    lines = [
        f"{item};{value + 1:.4f}".replace(".", ",")
        for item, value in free[["item", "mean"]].to_numpy()
    ]
    (tmp_path / "bank.csv").write_text("\n".join(["Item;Easiness", *lines]))
    fit = quick(DATA / "lsat7.csv", anchor=tmp_path / "bank.csv")
    assert rows(fit, "trait_mean")["mean"].item() == pytest.approx(-1, abs=0.02)
    assert rows(fit, "trait_sd")["mean"].item() == pytest.approx(1.01, abs=0.03)
    assert fit.indices.n_parameters == 2


@pytest.mark.parametrize(
    ("text", "model", "words"),
    [
        ("item,easiness\nZ,1", "fishburn1", "None of the items"),
        ("item,easiness\nQ1,high", "fishburn1", "no number"),
        ("item,difficulty\nQ1,1", "fishburn1", "does not have"),
        ("item,easiness,slope\nQ1,1,2", "fishburn1", "--slopes"),
        ("item,easiness\nQ1,1", "2pl", "no slopes"),
        ("item,easiness\nQ1,1\nQ1,2", "fishburn1", "one easiness"),
        ("item,difficulty\nQ1,-1", "sirm", "above 0"),
        ("name,value\nQ1,1", "fishburn1", "needs the columns"),
    ],
)
def test_bad_anchor_files_are_refused(text, model, words, tmp_path):
    (tmp_path / "bank.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        quick(DATA / "lsat7.csv", model, anchor=tmp_path / "bank.csv")


def test_anchors_from_another_model_are_refused(tmp_path):
    quick(DATA / "lsat7.csv", out=tmp_path / "first", link="probit", method="importance")
    with pytest.raises(InputError, match="link probit"):
        quick(DATA / "lsat7.csv", "fishburn1", anchor=tmp_path / "first")


def test_booklet_items_do_not_blur_the_dif_of_the_common_ones():
    frame, shift = two_groups("fishburn1", 5, shifted=(2,), items=22, size=1.0)
    men = frame["sex"] == "m"
    for n in range(7, 23):
        frame[f"i{n}"] = frame[f"i{n}"].where(men == n % 2)
    fit = quick(frame, dif="se*")
    common = fit.dif[:6]
    assert common["sd"].max() < 0.15
    assert common["flagged"].tolist() == (shift[:6] > 0).tolist()
    assert rows(fit, "coefficient")["sd"].item() < 0.1
    assert covers(rows(fit, "coefficient"), 0.5)


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    """A graded probit fit with a name that needs guarding in a spreadsheet, and its data."""
    frame = pd.read_csv(DATA / "science.csv").rename(columns={"Work": "-work"})
    folder = tmp_path_factory.mktemp("bank") / "fit"
    quick(frame, "grm", link="probit", out=folder, method="importance", draws=1000)
    return frame, folder


def test_parameters_file_keeps_its_model(bank, tmp_path):
    frame, folder = bank
    brief = {"method": "importance", "draws": 50, "free": "Fut*"}
    whole = quick(frame, anchor=folder, **brief)
    assert whole.anchors["item"].tolist() == ["Comfort", "-work", "Benefit"]
    assert "Anchored 3 items" in whole.data.recodings[-1]
    assert quick(frame, anchor=folder / "parameters.csv", **brief).parameters.equals(
        whole.parameters
    )
    pd.read_csv(folder / "parameters.csv").to_csv(tmp_path / "copy.csv")
    with pytest.raises(InputError, match="which model"):
        quick(frame, anchor=tmp_path / "copy.csv")
    copied = quick(frame, "grm", link="probit", anchor=tmp_path / "copy.csv", **brief)
    assert copied.parameters.equals(whole.parameters)


def test_anchors_that_cannot_link_are_refused(bank):
    frame, folder = bank
    other = frame.add_prefix("new_")
    for data, options, words in [
        (pd.concat([frame, other], ignore_index=True), {}, "No person links"),
        (other.assign(Comfort=np.nan), {}, "Nobody answered|No person links"),
        (frame.assign(g=frame.index % 2), {"dif": "g"}, "Every item is anchored"),
        (frame, {"free": "Past"}, "--free names Past"),
    ]:
        with pytest.raises(InputError, match=words):
            quick(data, anchor=folder, **options)


def test_anchors_from_another_split_are_refused(tmp_path):
    quick(DATA / "science.csv", split=3, out=tmp_path / "first", method="importance")
    with pytest.raises(InputError, match="--split=3"):
        quick(DATA / "science.csv", split=4, anchor=tmp_path / "first" / "parameters.csv")


def test_groups_with_no_item_in_common_are_refused():
    frame = pd.read_csv(DATA / "lsat7.csv")
    both = pd.concat(
        [frame.assign(g="a"), frame.add_prefix("new_").assign(g="b")], ignore_index=True
    )
    with pytest.raises(InputError, match="No items link group 'b'"):
        quick(both, group="g", equivalent_groups=True)
