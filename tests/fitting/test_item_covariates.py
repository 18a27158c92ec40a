"""Items' locations that their properties explain, against lme4 and against least squares."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import irtfish
from irtfish.errors import InputError

from helpers import DATA, RELEASED, cli, design, fitted, quick, rows
from numpy_models import BINARY, ORDINAL, respond

BOOK = pd.read_csv(DATA / "aggression_items.csv")
AGGRESSION = {"split": "1", "item_covariates": "btype,situ,mode", "reference": "mode=want"}


def saved(frame, folder):
    frame.to_csv(folder / "items.csv", index=False)
    return folder / "items.csv"


def test_aggression_agrees_with_lme4():
    fit = fitted("aggression", "rasch", codebook=DATA / "aggression_items.csv", **AGGRESSION)
    lme4, found = design("aggression_item_covariates"), rows(fit, "item_coefficient")
    labels = found["item"] + found["category"].str.split().str[0]
    assert fit.trusted and list(labels) == list(lme4["effect"])
    assert ((found["q50"] - list(lme4["effect"].values())).abs() < found["sd"] / 4).all()
    # Maximum likelihood divides the 24 items' squared residuals by 24, and not by 24 less 5.
    unbiased = np.sqrt(24 / 19)
    assert found["sd"].to_numpy() == pytest.approx(
        unbiased * np.array([*lme4["se"].values()]), rel=0.1
    )
    for name, value in {
        "item_sd": unbiased * lme4["item_sd"],
        "trait_sd": lme4["trait_sd"],
    }.items():
        assert abs(rows(fit, name)["q50"].item() - value) < rows(fit, name)["sd"].item() / 2


@pytest.mark.parametrize("model", BINARY + ORDINAL)
def test_with_many_persons_it_is_least_squares_on_the_true_locations(model, tmp_path):
    rng = np.random.default_rng(1)
    length = rng.uniform(20, 40, 11).round()
    location = rng.normal(0.04 * (length - 22), 0.3)
    values = np.add.outer(location, [-0.8, 0.8]) if model in ORDINAL else location
    natural = np.exp if model in ("fishburn2", "sirm") else np.asarray
    frame = respond(model, rng.normal(size=6000), natural(values[:10]), rng)
    book = pd.DataFrame({"item": [f"i{n + 1}" for n in range(11)], "length": length})
    fit = quick(frame, model, codebook=saved(book, tmp_path), item_covariates="length")

    # With the prior's one degree of freedom, the posterior is Student's with nine.
    line = stats.linregress(length[:10], location[:10])
    residuals = location[:10] - line.intercept - line.slope * length[:10]
    sd, centred = np.sqrt((0.25**2 + residuals @ residuals) / 9), length - length[:10].mean()
    error, quantiles = sd / np.linalg.norm(centred[:10]), stats.t(9).ppf([0.025, 0.5, 0.975])
    effect = rows(fit, "item_coefficient")[["q2.5", "q50", "q97.5"]].to_numpy()[0]
    assert effect == pytest.approx(line.slope + error * quantiles, abs=0.6 * error)
    spread = np.sqrt(1.1 * sd**2 + (error * centred[10]) ** 2)
    new = fit.item_predictions.set_index("item").loc["i11"]
    predicted = new[["q2.5", "predicted", "q97.5"]].to_numpy(float)
    predicted = np.log(predicted) if natural is np.exp else predicted
    expected = line.intercept + line.slope * length[10] + spread * quantiles
    assert not new["given"] and predicted == pytest.approx(expected, abs=0.4 * spread)
    explained = rows(fit, "item_variance_explained")["q50"].item()
    assert explained == pytest.approx(
        1 - 9 / stats.chi2(9).median() * sd**2 / location[:10].var(ddof=1), abs=0.15
    )


def test_the_folder_has_predictions_and_serves_as_values(tmp_path):
    new = pd.DataFrame(
        {"item": ["new", "odd"], "btype": ["shout", "hit"], "situ": "self", "mode": "do"}
    )
    book = saved(pd.concat([BOOK, new]), tmp_path)
    options = "--model=rsm", f"--codebook={book}", "--item-covariates=btype,situ,mode", "--out=fit"
    done = cli("fit", DATA / "aggression.csv", *options, cwd=tmp_path)
    assert "no prediction for odd" in done.stderr
    fit = irtfish.load(tmp_path / "fit")
    predicted = fit.item_predictions.set_index("item")["predicted"]
    assert predicted["new"] == predicted["S4DoShout"] == predicted.max() and "odd" not in predicted
    assert "Item not yet given" in (tmp_path / "fit/report.html").read_text()
    made = irtfish.simulate(values=tmp_path / "fit", quiet=True)
    assert made.responses.shape == (316, 25)


def test_numbers_may_stand_for_kinds_of_item(tmp_path):
    book = saved(BOOK.assign(kind=BOOK["btype"].factorize()[0] + 1), tmp_path)
    options = {
        "codebook": book,
        "item_covariates": "Kind",
        "categorical": "kind",
        "reference": "KIND=1",
    }
    fit = quick(DATA / "aggression.csv", "gpcm", **options)
    assert rows(fit, "item_coefficient")["category"].tolist() == ["2 vs 1", "3 vs 1"]
    assert (rows(fit, "item_coefficient")["q2.5"].to_numpy() > [-0.2, 0.5]).all()


@pytest.mark.parametrize(
    ("book", "options", "message"),
    [
        (BOOK, {"item_covariates": "colour"}, "column of that name. It has btype"),
        (BOOK.replace({"self": None}), {}, "no value of situ for S3WantCurse"),
        (BOOK.assign(situ=["1O", *range(23)]), {}, "has '1O' for S1WantCurse"),
        (BOOK.replace({"scold": "Curse"}), {}, "both Curse and curse"),
        (BOOK.assign(situ="other"), {}, "same for every item"),
        (BOOK.assign(situ=BOOK["btype"]), {}, "fully determined"),
        (BOOK.assign(situ=BOOK["item"]), {}, "asks for 26 effects"),
        (BOOK, {"reference": "mode=did"}, "holds do, want"),
        (BOOK, {"priors": "wide"}, "Drop --priors wide"),
        (BOOK, {"anchor": DATA / "anxiety_bank.csv"}, "with --anchor"),
        (BOOK, {"model": RELEASED / "pcm.stan"}, "takes no --item-covariates"),
    ],
)
def test_what_cannot_be_estimated_is_refused(book, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        quick(DATA / "aggression.csv", codebook=saved(book, tmp_path), **AGGRESSION | options)


def test_simulated_effects_are_in_the_items_and_in_a_codebook(tmp_path):
    options = {"persons": 5, "items": 400, "item_effects": "1,-0.5", "item_sd": 0.2, "quiet": True}
    made = irtfish.simulate("grm", tmp_path / "made.csv", **options)
    thresholds = made.parameters[made.parameters["parameter"] == "threshold"]
    book = pd.read_csv(tmp_path / "made_items.csv").set_index("item").assign(one=1)
    location = thresholds.groupby("item")["value"].mean()[book.index]
    effects, squares, *_ = np.linalg.lstsq(book, location)
    assert [*effects, np.sqrt(squares[0] / 397)] == pytest.approx([1, -0.5, -0.25, 0.2], abs=0.06)
