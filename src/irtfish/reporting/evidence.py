"""Charts of the checks, of DIF and drift, and of the sampler's behaviour."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd

from irtfish.analysis.checks.result import Checks
from irtfish.inference.trust import LEAST_ESS, MOST_R_HAT
from irtfish.reporting.chart import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    SERIES,
    WIDTH,
    Axis,
    Chart,
    Picture,
    Plot,
    framed,
    plain,
)
from irtfish.reporting.scale import draw_intervals, named_rows, rows_height
from irtfish.results.fit import Fit, coordinate
from irtfish.wording import shortened

MOST_HEAT_CELLS = 250  # along a side of the heat map, where each is then about a point wide
_MOST_NAMED_CELLS = 26  # More names would overlap.
_MOST_TRACED = 250  # draws of a chain, about one for each point of the chart's width
# From the most negative Q3 to the most positive, as red, green and blue.
_HEAT = np.array([(31, 106, 156), (247, 248, 249), (200, 80, 30)])


def score_distribution(checks: Checks) -> Chart:
    frame = checks.score_distribution
    key = [("Observed", INK), ("Expected, with 95% of replicates", BLUE)]
    chart = Chart("score-distribution", "Score distribution", WIDTH, 200, key)
    x = Axis.linear(-0.5, frame["score"].max() + 0.5, 8, whole=True)
    y = Axis.holding(frame[["observed", "upper"]], 0, most=5)
    plot = framed(chart, x, y, "Sum score", "Persons")
    plot.band(frame["score"], frame["lower"], frame["upper"])
    plot.line(frame["score"], frame["expected"])
    plot.dots(frame["score"], frame["observed"], INK, 3.5 if len(frame) < 80 else 1.8)
    return chart


def _heat(share: np.ndarray) -> np.ndarray:
    """(..., 3) Colours for values from -1 to 1, and white for NaN."""
    colours = np.stack([np.interp(share, [-1, 0, 1], channel) for channel in _HEAT.T], axis=-1)
    return np.asarray(np.nan_to_num(colours, nan=255).round(), dtype=np.uint8)


def dependence(checks: Checks) -> Chart:
    """Q3 of every pair below the diagonal, and of the flagged pairs above it."""
    names, pairs = pd.Index(checks.item_fit["item"]), checks.pair_fit.dropna(subset="q3")
    pairs = pairs.sort_values("q3", key=np.abs, kind="stable")
    per_cell = ceil(len(names) / MOST_HEAT_CELLS)
    side = ceil(len(names) / per_cell)
    a, b = (names.get_indexer(pd.Index(pairs[key])) // per_cell for key in ("item_a", "item_b"))
    q3, flagged = pairs["q3"].to_numpy(float), pairs["flagged"].to_numpy(bool)
    cells = np.full((side, side), np.nan)
    # Where pairs share a cell, the largest is assigned last.
    cells[a[flagged], b[flagged]], cells[b, a] = q3[flagged], q3
    limit = max(np.ceil(10 * np.abs(q3).max(initial=0)) / 10, 0.3)

    numbers = Axis.linear(1, len(names), 10, whole=True).ticks
    named = [(n + 1.0, f"{shortened(name, 13)} ({n + 1})") for n, name in enumerate(names)]
    rows = named if len(names) <= _MOST_NAMED_CELLS else numbers
    left = 8 + 4.7 * max(len(text) for _, text in rows)
    size, end = min(WIDTH - left - 44, 240), side * per_cell + 0.5
    chart = Chart("dependence", "Dependence between items (Q3)", WIDTH, size + 34)
    plot = Plot(chart, Axis(0.5, end, numbers), Axis(end, 0.5, rows), left, 27, size, size)
    plot.frame("Item number")
    chart.marks.append(Picture((left, 27, size, size), _heat(cells / limit)))
    plot.line([0.5, end], [0.5, end], MUTED, 0.5)
    bar = left + size + 8, 27 + size / 4, 6, size / 2
    chart.marks.append(Picture(bar, _heat(np.linspace(1, -1, 41)[:, None])))
    for n in (-1, 0, 1):
        plot.label(size + 17, size * (2 + n) / 4 - 2.8, plain(n * limit), "start")
    return chart


def of_parameter(fit: Fit, parameter: str, title: str) -> list[Chart]:
    """Each of its rows with its interval. No chart if the fit has none."""
    rows = fit.parameters[fit.parameters["parameter"] == parameter]
    between = " with " if parameter == "correlation" else ": "
    names = [between.join(filter(None, pair)) for pair in rows[["item", "category"]].to_numpy()]
    values, marked = rows[["q50", "q2.5", "q97.5"]].to_numpy(float), np.zeros(len(rows), bool)
    x_title = "Median and 95% credible interval"
    return [intervals(parameter, title, x_title, names, values, marked)] if names else []


def intervals(
    name: str,
    title: str,
    x_title: str,
    names: Sequence[str],
    values: np.ndarray,
    marked: np.ndarray,
) -> Chart:
    """A row for each name, from `values` (rows, 3): the estimate and its interval's ends."""
    chart = Chart(name, title, WIDTH, rows_height(names) + 32)
    plot = named_rows(chart, Axis.holding(values, -1e-9, 1e-9, most=5), names, x_title)
    draw_intervals(plot, values, marked)
    return chart


def _shifts(name: str, title: str, x_title: str, frame: pd.DataFrame, column: str) -> Chart:
    values, flagged = frame[[column, "q2.5", "q97.5"]].to_numpy(float), frame["flagged"]
    return intervals(name, title, x_title, list(frame["item"]), values, flagged.to_numpy(bool))


def dif(frame: pd.DataFrame) -> list[Chart]:
    charts = []
    for n, (level, rows) in enumerate(frame.groupby("level", sort=False), start=1):
        title = f"DIF: {level} against {rows['reference'].iloc[0]}"
        x_title = f"How much harder for {shortened(str(level), 20)}"
        charts.append(_shifts(f"dif-{n}", title, x_title, rows, "difference"))
        if "slope_ratio" in rows:
            values = np.log(
                rows[["slope_ratio", "slope_ratio_lower", "slope_ratio_upper"]].to_numpy(float)
            )
            titles = (
                f"{title}, in slopes",
                f"Log of the slope's ratio for {shortened(str(level), 15)}",
            )
            marked = rows["slope_flagged"].to_numpy(bool)
            charts.append(intervals(f"dif-slopes-{n}", *titles, list(rows["item"]), values, marked))
    return charts


def drift(frame: pd.DataFrame) -> Chart:
    return _shifts("anchors", "Drift of the anchors", "How much harder now", frame, "drift")


def _against_limit(name: str, title: str, values: pd.Series, limit: float, start: float) -> Chart:
    """Each parameter's diagnostic, and the limit that it must stay on one side of."""
    chart = Chart(name, title, WIDTH, 150)
    x = Axis.linear(0.5, len(values) + 0.5, 8, whole=True)
    plot = framed(chart, x, Axis.holding(values, limit, start, most=5), "Parameter", title)
    plot.line([x.low, x.high], [limit, limit], ORANGE, 0.9)
    plot.dots(np.arange(len(values)) + 1, values, BLUE, 3.5 if len(values) < 200 else 1.8)
    return chart


def _trace(name: str, title: str, draws: np.ndarray) -> Chart:
    """`draws` is (chains, draws)."""
    kept = np.arange(0, draws.shape[1], ceil(draws.shape[1] / _MOST_TRACED))
    chart, shown = Chart(name, f"Trace of {title}", WIDTH, 150), draws[: len(SERIES), kept]
    x, y = Axis.linear(0, draws.shape[1], whole=True), Axis.holding(shown, most=5)
    plot = framed(chart, x, y, "Draw, with a colour for each chain", shortened(chart.title, 56))
    for chain, colour in zip(shown, SERIES, strict=False):
        plot.line(kept, chain, colour, 0.5, 0.7)
    return chart


def _slowest(fit: Fit, ess: pd.Series) -> Chart:
    """The trace of the parameter with the lowest effective sample size."""
    name, item, category = fit.parameters[["parameter", "item", "category"]].iloc[ess.argmin()]
    draws = fit.posterior["posterior"].to_dataset()[name]
    if draws.ndim > 2:
        labels = list(draws.coords[draws.dims[2]].to_numpy())
        draws = draws[:, :, labels.index(coordinate(item, category))]
    title = " ".join(filter(None, [name, item, category]))
    return _trace("trace-slowest", f"{title}, the slowest to mix", draws.to_numpy())


def _repeats(log_lik: np.ndarray, proposals: int) -> Chart:
    """Resampling keeps the copies of a draw together, and a heavy weight makes many copies."""
    starts = np.flatnonzero(np.diff(log_lik, prepend=np.nan) != 0)
    counts = np.bincount(np.diff(starts, append=len(log_lik)))
    counts[0] = proposals - len(starts)
    chart = Chart("importance-weights", "Evenness of the importance weights", WIDTH, 150)
    x, y = Axis.linear(-0.5, len(counts) - 0.5, 8, whole=True), Axis.holding(counts, 0, most=5)
    plot = framed(chart, x, y, "Times that a proposal was kept", "Proposals")
    plot.bars(np.arange(len(counts) + 1) - 0.5, counts)
    return chart


def convergence(fit: Fit) -> list[Chart]:
    rows = fit.parameters if fit.dif is None else pd.concat([fit.parameters, fit.dif])
    rows = rows.dropna(subset="ess_bulk")
    ess = rows[["ess_bulk", "ess_tail"]].min(axis=1)
    charts = [_against_limit("effective-sample-size", "Effective sample size", ess, LEAST_ESS, 0)]
    log_lik = fit.posterior["sample_stats"]["log_lik"].to_numpy()
    if proposals := fit.diagnostics.proposals:
        return [*charts, _repeats(log_lik.ravel(), proposals)]
    charts.append(_against_limit("r-hat", "R-hat", rows["r_hat"], MOST_R_HAT, 1))
    charts.append(_trace("trace-log-likelihood", "the log-likelihood", log_lik))
    without_dif = fit.parameters[["ess_bulk", "ess_tail"]].min(axis=1)
    return [*charts, _slowest(fit, without_dif)] if without_dif.notna().any() else charts
