"""report.html of real fits: what it says, what it draws, and how it behaves in a browser."""

import re
from dataclasses import replace
from functools import cache
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import irtfish
from irtfish.reporting import page as pages
from irtfish.reporting import scale
from irtfish.reporting.chart import BLUE, INK, Axis, Stroke
from irtfish.reporting.overlay import Overlay
from irtfish.reporting.publish import publish
from irtfish.system.progress import Progress

from helpers import DATA, cli, fitted, quick, rows
from numpy_models import probabilities, respond

BRIEF = {"draws": 50, "chains": 2}
NAMES = ['<img src="x.png">', "$\\frac{a}$ & 数学", "{{ 7 * 7 }}", "../../up", "e", "f"]


@cache
def with_dif():
    rng = np.random.default_rng(3)
    girl, age = np.arange(600) % 2, rng.integers(10, 13, 600)
    trait = rng.normal(0.5 * girl + 0.4 * (age - 11))[:, None] - np.outer(
        girl, [1.5, 0, 0, 0, 0, 0]
    )
    frame = respond("fishburn1", trait, np.linspace(1, -1, 6), rng).set_axis(NAMES, axis=1)
    frame = frame.assign(sex=np.where(girl, "<b>girl", "<a>boy"), age=age)
    return quick(frame, dif="sex", covariates="age", checks=True)


@cache
def comparison():
    return quick(DATA / "lsat7.csv", ["fishburn2", "sirm"], checks=True)


CASES = {
    "dif": with_dif,
    "ratio": lambda: comparison().fits["fishburn2"],
    "ordinal": lambda: fitted(
        "science", "gpcm", checks=True, priors="paper", link="probit", **BRIEF
    ),
    "two items": lambda: fitted("lsat7", items="Q1,Q2", draws=30, chains=1),
    "comparison": comparison,
    "unchecked": lambda: irtfish.compare(comparison(), fitted("lsat7", link="probit")),
}


@cache
def html(case):
    return pages.page(CASES[case]()).decode()


def words(text):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", text, flags=re.S)).split())


def methods(text):
    return words(re.search(r'<p class="methods">.*?</p>', text, flags=re.S)[0])


def saved(result, folder, report=False):
    publish(result, folder, False, report, Progress(quiet=True))
    return folder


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


def test_the_methods_paragraph_states_what_was_used():
    ordinal, ratio, dif = (methods(html(case)) for case in ("ordinal", "ratio", "dif"))
    assert "with slopes [P(Y = r | Y is r−1 or r) = F(a·(θ − δ_r)), F standard normal]" in ordinal
    assert "mean 0 and standard deviation 1." in ordinal
    assert "were: Normal(0, 1) on each threshold; LogNormal(0, 1) on each slope." in ordinal
    assert "The logarithm of the trait" in ratio
    assert "normal distribution for the logarithms of the items' easiness parameters" in ratio
    assert "scale 1.5); LogNormal(0, 1) on the standard deviation." in ratio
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


def test_anchors_are_shown_as_fixed(tmp_path):
    values = pd.DataFrame({"item": ["Q1", "Q2", "Q3"], "easiness": [1.9, 0.8, 3.0]})
    values.to_csv(tmp_path / "anchors.csv", index=False)
    text = pages.page(quick(DATA / "lsat7.csv", anchor=tmp_path / "anchors.csv")).decode()
    assert "Q3 easiness 3.00 fixed" in words(text)
    assert re.search(r"Drift Effect size .* Q3 1\.\d\d .* flagged", words(text))
    assert "fixing 3 anchor items" in methods(text)
    assert "with an estimated mean" in methods(text)


def stroke(chart, colour, n=0):
    marks = [mark for mark in chart.marks if isinstance(mark, Stroke) and mark.colour == colour]
    return marks[n].points[np.isfinite(marks[n].points[:, 0])].T


def test_a_curve_read_off_by_its_printed_ticks_is_the_models_own():
    fit = CASES["ratio"]()
    chart = scale.item_curves(fit, scale.Span.of(fit), np.array([1]), set())[0]
    labels = [mark for mark in chart.marks if re.fullmatch(r"[\d.]+", getattr(mark, "text", ""))]
    across = [(own.x, np.log(float(own.text))) for own in labels if own.align == "center"]
    up = [(own.y + 2.8, float(own.text)) for own in labels if own.align == "right"]
    trait, drawn = (
        np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), places)
        for ticks, places in zip((across, up), stroke(chart, BLUE), strict=True)
    )
    expected = probabilities("fishburn2", trait, rows(fit, "easiness")["q50"].iloc[1])[:, 1]
    assert drawn == pytest.approx(expected, abs=0.015)


def test_the_wright_map_puts_graded_items_at_their_thresholds():
    fit = fitted("science", "grm", method="importance")
    places = scale.halfway_points(fit.table)
    assert np.isnan(places[fit.table.structure.first_row]).all()
    # The table holds only some of the draws, which their trait_sd identifies.
    draws = fit.posterior["posterior"]
    stored = np.abs(fit.table.trait_sd - draws["trait_sd"].to_numpy().ravel()).argmin(axis=1)
    thresholds = draws["threshold"].to_numpy()[0, stored].mean(axis=0)
    assert places[fit.table.structure.category > 0] == pytest.approx(thresholds, abs=0.001)
    assert "restricted to increasing values" in methods(pages.page(fit).decode())


def test_the_overlay_has_one_set_of_points_at_the_raw_means():
    frame = pd.read_csv(DATA / "lsat7.csv")
    means = frame.iloc[:, 1].groupby(frame.sum(axis=1) - frame.iloc[:, 1]).mean()
    overlay = Overlay.of(comparison())
    [chart] = overlay.charts(np.array([1]))
    assert [name for name, _ in chart.key] == list(comparison().fits)
    assert sum(getattr(mark, "colour", "") == INK for mark in chart.marks) == 1
    heights = (stroke(chart, INK)[1][::2] - (chart.height - 92)) / 86
    assert heights[-3:] == pytest.approx(means.to_numpy()[-3:], abs=0.002)


@pytest.mark.parametrize("ends", [(-0.3, 0.3), (-2, 2), (-12, 9), (-60, 60)])
def test_ratio_ticks_stand_at_their_logarithms(ends):
    ticks = Axis.trait(*ends, ratio=True).ticks
    assert 1 <= len(ticks) <= 9
    assert [at for at, _ in ticks] == pytest.approx([np.log(float(text)) for _, text in ticks])


def test_a_long_test_keeps_its_flagged_items_and_says_what_is_left_out(monkeypatch):
    fit = with_dif()
    last = replace(fit, dif=fit.dif.assign(flagged=fit.dif["item"] == "f"), checks=None)
    monkeypatch.setattr(pages, "_MOST_CURVES", 2)
    text = pages.page(last).decode()
    assert [unescape(x) for x in re.findall(r'<figcaption title="(.*?)"', text)] == [NAMES[0], "f"]
    assert "2 of 6 items are drawn" in words(text)


def test_the_command_builds_the_same_bytes_silently_with_no_home(tmp_path):
    folder = saved(with_dif(), tmp_path / "fit")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nsvg.fonttype: path\nnonsense: 1\n")
    env = {"HOME": str(tmp_path / "absent"), "IRTFISH_CACHE": str(tmp_path / "cache")}
    env |= {"MPLBACKEND": "absent"}
    done = cli("report", folder, "--figures=png", "--format=png", cwd=tmp_path, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert (folder / "report.html").read_bytes() == html("dif").encode()
    assert not (tmp_path / "absent").exists()
    assert list((tmp_path / "cache" / "matplotlib").glob("fontlist*.json"))
    irtfish.report(with_dif(), figures=tmp_path / "svg")
    drawn = {path.name: ElementTree.parse(path) for path in (tmp_path / "svg").iterdir()}
    assert {"item-004-up.svg", "dif-1.svg", "dependence.svg"} <= set(drawn)
    assert set(NAMES) <= set(drawn["wright-map.svg"].getroot().itertext())


def test_figures_are_exported_as_png_and_never_over_others(tmp_path):
    import matplotlib

    before, fit = dict(dict.items(matplotlib.rcParams)), CASES["two items"]()
    files = irtfish.report(fit, figures=tmp_path, format="png")
    assert dict(dict.items(matplotlib.rcParams)) == before
    assert sorted(files) == sorted(tmp_path.iterdir())
    assert all(np.asarray(Image.open(file).convert("L")).std() > 5 for file in files)
    with pytest.raises(irtfish.InputError, match="--overwrite"):
        irtfish.report(fit, figures=tmp_path, format="png")


def test_a_comparisons_pages_are_built_later_and_bad_requests_are_refused(tmp_path):
    folder = saved(comparison(), tmp_path / "all")
    for options, message in [
        ({"format": "gif"}, "--format"),
        ({"out": folder / "comparison.csv", "overwrite": True}, "stays as it is"),
        ({"figures": folder / "comparison.csv"}, "Cannot write"),
    ]:
        with pytest.raises(irtfish.InputError, match=message):
            irtfish.report(folder, **options)
    top, *others = irtfish.report(folder)
    links = re.findall(r'href="\./(.*?)"', top.read_text(encoding="utf-8"))
    assert [folder / link for link in links] == others
    assert len(others) == 2


def test_a_failure_in_drawing_loses_no_other_file(tmp_path, capsys):
    fit = CASES["ratio"]()
    folder = saved(replace(fit, information=fit.information[["trait"]]), tmp_path / "fit", True)
    assert "Could not write report.html" in capsys.readouterr().err
    assert not (folder / "report.html").exists()
    assert irtfish.load(folder).indices == fit.indices
    with pytest.raises(irtfish.InputError, match="Cannot draw"):
        irtfish.report(folder)
