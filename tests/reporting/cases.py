"""The fits that the reports' tests share, and ways of reading a page or a chart."""

import re
from functools import cache
from html import unescape

import numpy as np

import irtfish
from irtfish.reporting import page as pages
from irtfish.reporting.chart import Stroke
from irtfish.reporting.publish import publish
from irtfish.system.progress import Progress

from helpers import DATA, fitted, quick
from numpy_models import respond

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


def stroke(chart, colour, n=0):
    marks = [mark for mark in chart.marks if isinstance(mark, Stroke) and mark.colour == colour]
    return marks[n].points[np.isfinite(marks[n].points[:, 0])].T
