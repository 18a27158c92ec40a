"""The report of a stored folder of the first format. This needs no Stan."""

import pytest
from reporting.cases import methods, words

import irtfish
from irtfish.reporting.page import page

from helpers import ROOT, rows


@pytest.fixture(scope="module")
def fit():
    return irtfish.load(ROOT / "tests" / "results" / "format-1")


def test_its_methods_state_the_wide_priors_that_were_then_the_default(fit):
    text = methods(page(fit).decode())
    assert "were: Normal(0, 3) on each threshold; LogNormal(0, 1) on each estimated" in text
    assert "common normal distribution" not in text


def test_it_shows_the_stored_estimates_and_the_order_of_the_thresholds(fit):
    text = words(page(fit).decode()).replace("−", "-")
    for row in rows(fit, "threshold").itertuples():
        step = f"{int(row.category) - 1} → {row.category}"
        assert f"{row.item} threshold {step} {row.mean:z.2f} {row.sd:.2f}" in text
    assert "Order of the thresholds" in text
    assert "by construction" not in text
