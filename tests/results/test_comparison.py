"""Which model is chosen, and what the verdict says."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import irtfish

from helpers import DATA, fitted, quick


def with_indices(fit, **changes):
    return replace(fit, indices=replace(fit.indices, **changes))


def doubted(fit):
    return replace(fit, problems=("The chains disagree.",))


@pytest.fixture
def maths():
    return fitted("maths5", "all")


def test_aggression_picks_the_graded_model_but_cannot_rule_out_partial_credit():
    found = fitted("aggression", "all")
    assert list(found.table["model"]) == ["grm", "pcm", "sequential"]
    assert (found.chosen, found.decisive, found.contenders) == ("grm", False, ("grm", "pcm"))
    assert list(found.table["ruled_out"]) == [False, False, True]
    assert "the data cannot tell it from pcm" in found.verdict


def test_maths_picks_the_multiplicative_model(maths):
    assert (maths.chosen, maths.decisive, maths.trusted) == ("fishburn2", True, True)
    assert maths.verdict.startswith("fishburn2 is chosen")
    columns = ["model", "elpd_loo", "elpd_diff", "elpd_diff_se", "weight", "trusted"]
    assert list(maths.table)[:6] == columns
    assert maths.table["elpd_diff"].is_monotonic_decreasing
    assert maths.table["elpd_diff"][1] == pytest.approx(-115, abs=1)
    assert maths.table["weight"].sum() == pytest.approx(1, abs=1e-5)


def test_the_standard_error_is_of_the_differences_person_by_person(maths):
    best, other = (maths.fits[name].pointwise.elpd for name in ("fishburn2", "fishburn4"))
    row = maths.table.set_index("model").loc["fishburn4"]
    assert row["elpd_diff"] == pytest.approx((other - best).sum())
    assert row["elpd_diff_se"] == pytest.approx(np.std(other - best) * np.sqrt(19601))


def test_one_likelihood_counts_once_under_its_canonical_name(maths):
    rasch = maths.fits["fishburn1"]
    luckier = with_indices(maths.fits["sirm"], elpd_loo=rasch.indices.elpd_loo + 0.2)
    found = irtfish.compare(luckier, maths.fits["fishburn4"], rasch)
    assert (found.chosen, found.decisive) == ("fishburn1", True)
    assert list(found.table["same_as"]) == ["", "fishburn1", ""]
    alone = irtfish.compare(rasch, maths.fits["fishburn4"]).table["weight"]
    assert list(found.table["weight"]) == [alone[0], 0, alone[1]]
    assert "fishburn1 and sirm have one likelihood" in found.verdict


def test_ordinal_models_are_the_rasch_model_on_binary_data_unless_an_option_differs():
    fits = fitted("lsat7", "grm"), fitted("lsat7", "fishburn1"), fitted("lsat7", link="probit")
    table = irtfish.compare(fits).table.set_index("model")
    assert table["same_as"].to_dict() == {"fishburn1": "", "grm": "fishburn1", "fishburn1-2": ""}


def test_an_untrusted_fit_is_not_chosen_even_if_it_ranks_first(maths):
    found = irtfish.compare(maths.fits | {"fishburn2": doubted(maths.fits["fishburn2"])})
    top = found.table.iloc[0]
    assert (top["model"], top["weight"], top["chosen"]) == ("fishburn2", 0, False)
    assert (found.chosen, found.trusted) == ("fishburn1", False)
    assert found.table["weight"].sum() == pytest.approx(1, abs=1e-5)
    assert "fishburn2 ranks first, but its computation is not trusted" in found.verdict


def test_a_twin_speaks_for_an_untrusted_canonical_model(maths):
    fits = maths.fits
    assert (
        irtfish.compare(doubted(fits["fishburn1"]), fits["sirm"], fits["fishburn3"]).chosen
        == "sirm"
    )


def test_nothing_is_chosen_when_nothing_is_trusted(maths):
    found = irtfish.compare([doubted(fit) for fit in maths.fits.values()])
    assert found.chosen is None
    assert not found.table[["weight", "chosen", "ruled_out"]].any(axis=None)


def test_a_lead_within_the_monte_carlo_error_decides_nothing(maths):
    noisy = with_indices(maths.fits["fishburn1"], elpd_loo_mcse=60.0)
    found = irtfish.compare(maths.fits["fishburn2"], noisy)
    assert not found.decisive
    assert "Monte Carlo error 60.0" in found.verdict


def test_a_shuffled_pattern_table_pairs_with_the_file_of_persons(maths):
    counted = pd.read_csv(DATA / "maths5.csv").value_counts().rename("n").reset_index()
    shuffled = counted.iloc[::-1, ::-1]
    found = irtfish.compare(maths.fits["fishburn2"], quick(shuffled, "fishburn1", count="n"))
    assert found.table["elpd_diff_se"][1] == pytest.approx(maths.table["elpd_diff_se"][1], rel=0.01)
