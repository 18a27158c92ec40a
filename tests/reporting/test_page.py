"""report.html of real fits: what it says, what it draws, and how it behaves in a browser."""

import re
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
from reporting.cases import CASES, NAMES, comparison, html, methods, with_dif, words

from irtfish.reporting import page as pages

from helpers import DATA, quick, rows


@pytest.mark.parametrize("case", CASES)
def test_a_browser_finds_no_error_no_request_and_nothing_too_wide(case, browser, tmp_path):
    (tmp_path / "report.html").write_text(html(case), encoding="utf-8")
    for width in (1200, 360):
        assert browser.visit(tmp_path / "report.html", width) == ([], [])
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.evaluate("document.querySelectorAll('img, script').length") == 0
    assert browser.evaluate("document.querySelector('svg').getBBox().width") > 100
    assert not re.search(r"\b(nan|None|inf)\b", words(html(case)))


def test_the_browser_would_notice_a_request_and_an_error(browser, tmp_path):
    (tmp_path / "faulty.html").write_text('<img src="absent.png"><script>absent()</script>')
    requests, errors = browser.visit(tmp_path / "faulty.html", 800)
    assert requests == [(tmp_path / "absent.png").as_uri()]
    assert "absent is not defined" in str(errors)


def test_the_verdict_comes_first():
    def lead(case):
        return words(html(case).partition("<nav>")[0])

    assert "The computation is trusted." in lead("dif")
    assert f"work differently between groups: {NAMES[0]}" in lead("dif")
    assert "The computation is not trusted." in lead("two items")
    assert CASES["two items"]().problems[0] in lead("two items")
    assert "was not checked" in lead("two items")
    assert comparison().verdict in lead("comparison")


def test_dif_and_coefficients_are_shown_under_the_users_names():
    text, fit = words(html("dif")), with_dif()
    shift, age = fit.dif.iloc[0], rows(fit, "coefficient").iloc[1]
    assert (
        f"{NAMES[0]} {shift['difference']:.2f} {shift['q2.5']:.2f} to {shift['q97.5']:.2f}" in text
    )
    assert f"coefficient age {age['mean']:.2f} {age['sd']:.2f}" in text
    assert "sex: <b>girl vs <a>boy" in text
    assert all(text.count(name) > 3 for name in NAMES)


def test_anchors_are_shown_as_fixed(tmp_path):
    values = pd.DataFrame({"item": ["Q1", "Q2", "Q3"], "easiness": [1.9, 0.8, 3.0]})
    values.to_csv(tmp_path / "anchors.csv", index=False)
    text = pages.page(quick(DATA / "lsat7.csv", anchor=tmp_path / "anchors.csv")).decode()
    assert "Q3 easiness 3.00 fixed" in words(text)
    assert re.search(r"Drift Effect size .* Q3 1\.\d\d .* flagged", words(text))
    assert "fixing 3 anchor items" in methods(text)
    assert "with an estimated mean" in methods(text)


def test_a_long_test_keeps_its_flagged_items_and_says_what_is_left_out(monkeypatch):
    fit = with_dif()
    last = replace(fit, dif=fit.dif.assign(flagged=fit.dif["item"] == "f"), checks=None)
    monkeypatch.setattr(pages, "_MOST_CURVES", 2)
    text = pages.page(last).decode()
    assert [unescape(x) for x in re.findall(r'<figcaption title="(.*?)"', text)] == [NAMES[0], "f"]
    assert "2 of 6 items are drawn" in words(text)
