"""The methods paragraph states what a fit used."""

import re
from dataclasses import replace

import pandas as pd
from reporting.cases import CASES, html, methods, words

from irtfish.reporting import page as pages
from irtfish.reporting.scale import CATEGORY_COLOURS

from helpers import DATA, fitted, quick


def test_the_methods_paragraph_states_what_was_used():
    ordinal, ratio, dif = (methods(html(case)) for case in ("ordinal", "ratio", "dif"))
    assert "generalised partial credit model [P(Y = r | Y is r−1 or r)" in ordinal
    assert " = F(a·(θ − δ_r)), F standard normal]" in ordinal
    assert "mean 0 and standard deviation 1." in ordinal
    assert "were: Normal(0, 1) on each threshold; LogNormal(0, 1) on each slope." in ordinal
    assert "The logarithm of the trait" in ratio
    assert "normal distribution for the logarithms of the items' easiness parameters" in ratio
    assert "beyond τ = 3; LogNormal(0, 1) on the standard deviation." in ratio
    assert "slope" not in dif
    for part in "(sex = <a>boy)", "regressed on age", "Normal(0, 1) on each DIF shift":
        assert part in dif
    assert "in 1 chain of 30 draws" in methods(html("two items"))
    assert "should not be relied on" in methods(html("two items"))
    for case in "ordinal", "ratio", "dif":
        assert ("No-U-Turn" in methods(html(case))) == (CASES[case]().method == "nuts")


def test_a_users_model_is_not_taken_for_the_built_in_one_of_its_name():
    fit = CASES["ratio"]()
    options = fit.run.options | {"model": "/models/fishburn2.stan"}
    text = methods(pages.page(replace(fit, run=replace(fit.run, options=options))).decode())
    assert "We fitted the model in fishburn2.stan." in text
    assert "easiness" not in text


def test_the_graded_models_thresholds_are_said_to_be_ordered():
    text = pages.page(fitted("science", "grm", method="importance")).decode()
    assert "restricted to increasing values" in methods(text)
    assert "orders each item's thresholds by construction" in words(text)


def test_recoding_and_persons_left_out_are_stated():
    fit = CASES["ratio"]()
    coding = replace(fit.data.coding, recode=("7?=0",), recoded=("a", "b"), incomplete=20)
    text = methods(pages.page(replace(fit, data=replace(fit.data, coding=coding))).decode())
    assert "We left out 20 further persons for lack of a covariate or group." in text
    assert "We recoded the responses to a and b (7?=0)." in text


def test_every_citation_has_its_reference():
    for case in CASES:
        cited = re.findall(r"\((\w+)[\w .]*, (\d{4})\)", methods(html(case)))
        listed = re.findall(r"<li>(\w+), [^<]*\((\d{4})\)\.", html(case))
        assert len(cited) >= 2
        assert sorted(cited) == sorted(listed)


def test_a_reversed_items_thresholds_and_curves_bear_its_codes():
    frame = pd.read_csv(DATA / "science.csv")
    text = pages.page(quick(frame.assign(Work=5 - frame["Work"]), "grm", reverse="Work")).decode()
    assert "We reverse-scored Work." in methods(text)
    steps = re.findall(r"Work threshold (\d → \d)", words(text))
    assert steps == ["4 → 3", "3 → 2", "2 → 1"]
    figure = text[text.index('<figcaption title="Work"') :].partition("</figure>")[0]
    for colour, code in zip(CATEGORY_COLOURS, "4321", strict=False):
        assert re.search(rf'fill="{colour}"[^>]*>{code}<', figure)
