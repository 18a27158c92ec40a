"""Gather a result's charts and tables, and fill a template with them."""

import re
import warnings
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from irtfish.analysis.checks import sizes
from irtfish.analysis.shifts import SMALLEST_EFFECT
from irtfish.core.arrays import Ints
from irtfish.inference import grid, trust
from irtfish.reporting import evidence, facets, overlay, scale, tables
from irtfish.reporting.chart import Chart, with_heading
from irtfish.reporting.methods import methods_of
from irtfish.reporting.options import option_charts
from irtfish.reporting.png import png
from irtfish.reporting.svg import chart_template, svg
from irtfish.results.comparison import ERRORS, LEAST_LEAD, Comparison
from irtfish.results.fit import Fit
from irtfish.results.sections import sections
from irtfish.wording import counted, listed, printable

_MOST_CURVES = 500  # on a page, which then takes about 2 MB
Charts = dict[str, list[Chart]]


def _flagged_items(fit: Fit) -> set[str]:
    frames = [fit.checks.item_fit if fit.checks else None, fit.dif, fit.anchors, fit.options]
    flagged = [frame["item"][frame["flagged"]] for frame in frames if frame is not None]
    return set(chain.from_iterable(flagged))


def _drawn_items(fit: Fit, most: int | None) -> Ints:
    """In the test's order. Where there are too many, the flagged ones are kept."""
    flagged = _flagged_items(fit)
    unremarkable = [item.name not in flagged for item in fit.data.coding.items]
    return np.sort(np.argsort(unremarkable, kind="stable")[:most])


def _of_section(fit: Fit, most: int | None) -> tuple[Charts, list[str]]:
    """One trait's charts, and the items that its Wright map cannot place."""
    span, checks = scale.TraitSpan.of(fit), fit.checks
    wright, unplaced = scale.wright_map(fit, span)
    has_scores = checks is not None and len(checks.score_distribution) > 0
    charts = {
        "items": scale.item_curves(fit, span, _drawn_items(fit, most), _flagged_items(fit)),
        "wright": [wright],
        "precision": scale.precision(fit, span),
        "population": [] if fit.population is None else [scale.population(fit, fit.population)],
        "scores": [evidence.score_distribution(checks)] if checks and has_scores else [],
        "dependence": [evidence.dependence(checks)] if checks and len(checks.pair_fit) else [],
    }
    return charts, unplaced


def _of_fit(fit: Fit, most: int | None) -> tuple[Charts, dict[str, Any]]:
    by_trait, parts = sections(fit), []
    charts = {
        "options": option_charts(fit, _drawn_items(fit, most)),
        "correlations": evidence.of_parameter(fit, "correlation", "Correlations between traits"),
        "testlets": evidence.of_parameter(fit, "testlet_sd", "SDs of the testlets' effects"),
        "properties": [
            *evidence.of_parameter(fit, "item_coefficient", "Effects of the items' properties"),
            *facets.against_predictions(fit),
        ],
        "dif": [] if fit.dif is None else evidence.dif(fit.dif),
        "drift": [] if fit.anchors is None else [evidence.drift(fit.anchors)],
        "convergence": evidence.convergence(fit),
    }
    for number, (name, section) in enumerate(by_trait.items(), start=1):
        drawn, unplaced = _of_section(section, most and most // len(by_trait))
        parts.append({"name": name, "fit": section, "charts": drawn, "unplaced": unplaced})
        for kind, found in drawn.items():
            named = [replace(x, name=f"trait{number}-{x.name}") if name else x for x in found]
            charts[kind] = [*charts.get(kind, ()), *named]
    return charts, {"fit": fit, "sections": parts}


def _of_comparison(comparison: Comparison, most: int | None) -> tuple[Charts, dict[str, Any]]:
    shown = overlay.Overlay.of(comparison)
    charts = {
        "ranking": [overlay.ranking(comparison)],
        "items": shown.charts(_drawn_items(shown.first, most)),
    }
    return charts, {"comparison": comparison, "overlay": shown, "fit": shown.first}


def _contents(result: Fit | Comparison, most: int | None) -> tuple[Charts, dict[str, Any]]:
    return _of_fit(result, most) if isinstance(result, Fit) else _of_comparison(result, most)


def _with_options(text: str) -> Markup:
    """With each option's name as code, which no line break splits."""
    return Markup(re.sub(r"(?<= )--[a-z-]+=?", r"<code>\g<0></code>", str(escape(text))))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": tables.number,
        "counted": counted,
        "listed": listed,
        "with_options": _with_options,
        "svg": lambda chart: Markup(svg(chart)),
    }
    environment.globals |= {
        "tables": tables,
        "facets": facets,
        "methods_of": methods_of,
        "limits": trust,
        "sizes": sizes,
        "grid_tolerance": grid.TOLERANCE,
        "most_heat_cells": evidence.MOST_HEAT_CELLS,
        "errors": ERRORS,
        "least_lead": LEAST_LEAD,
        "smallest_effect": SMALLEST_EFFECT,
    }
    return environment


def compile_templates() -> None:
    """Ahead of their use, as that takes longer than filling them."""
    for name in ("base.html", "parts.html", "methods.html", "fit.html"):
        _templates().get_template(name)
    chart_template()


def page(result: Fit | Comparison, linked: bool = True) -> bytes:
    """The whole of report.html. `linked` says that a comparison's models have pages beside it."""
    template = _templates().get_template(
        "fit.html" if isinstance(result, Fit) else "comparison.html"
    )
    with warnings.catch_warnings(action="ignore"):  # What is undefined is simply not drawn.
        charts, facts = _contents(result, _MOST_CURVES)
        html = template.render(charts=charts, linked=linked, **facts)
    return printable(html).encode(errors="backslashreplace")


def figures(result: Fit | Comparison, format: str) -> dict[str, bytes]:
    """Each figure's file name and contents, with a curve for every item."""
    with warnings.catch_warnings(action="ignore"):
        charts, _ = _contents(result, None)
    files = {}
    for chart in chain.from_iterable(charts.values()):
        text = svg(with_heading(chart), alone=True)
        files[f"{chart.name}.{format}"] = png(text) if format == "png" else text.encode()
    return files
