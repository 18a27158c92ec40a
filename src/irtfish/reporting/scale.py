"""Charts along the trait: item curves, the Wright map, and information."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.table import ProbabilityTable
from irtfish.reporting.chart import (
    BLUE,
    FAINT,
    INK,
    MUTED,
    ORANGE,
    SERIES,
    SMALL_WIDTH,
    WIDTH,
    Axis,
    Chart,
    Plot,
    framed,
)
from irtfish.results.fit import Fit
from irtfish.wording import shortened

MOST_NAMED_ROWS = 60  # More would not fit on a printed page.
_MOST_CELLS = 10_000_000  # of the table, so that the Wright map takes a fraction of a second
CATEGORY_COLOURS = (*SERIES[2:], *SERIES[:2])  # Two groups keep the first colours to themselves.
_CROSSING_POINTS = 150  # between which log odds run straight
_CURVE_POINTS = 28  # A curve looks smooth with these, and more would only swell the page.


@dataclass(frozen=True)
class TraitSpan:
    """The stretch of the additive trait in which the persons lie."""

    points: Ints  # indices into the table's points
    low: float
    high: float
    ratio: bool

    @classmethod
    def of(cls, fit: Fit) -> "TraitSpan":
        lower, upper = (_additive(fit, name) for name in ("q2.5", "q97.5"))
        ends = [np.nanquantile(lower, 0.01), np.nanquantile(upper, 0.99)]
        if fit.checks:
            ends += list(fit.checks.observed_curves["trait"].agg(["min", "max"]).dropna())
        points = fit.table.points
        first, last = np.searchsorted(points, [min(ends), max(ends)])
        step = max((last - first) // _CURVE_POINTS, 1)
        index = np.arange(max(first - 1, 0), min(last + step, len(points)), step)
        return cls(index, points[index[0]], points[index[-1]], fit.scale.ratio)

    @property
    def title(self) -> str:
        return "Trait ϑ (log axis)" if self.ratio else "Trait θ"

    def axis(self, most: int = 8) -> Axis:
        return Axis.trait(self.low, self.high, self.ratio, most)


def _additive(fit: Fit, column: str) -> Floats:
    values = fit.persons[column].to_numpy(dtype=float)
    return np.log(values) if fit.scale.ratio else values


def curve_sets(fit: Fit) -> list[tuple[str, str]]:
    """The name and colour of each DIF group that is drawn. Without DIF, one with no name."""
    names = fit.scale.design.groups if fit.table.n_curve_sets > 1 else [""]
    return list(zip(names, SERIES, strict=False))


def _key(fit: Fit) -> list[tuple[str, str]]:
    group = fit.scale.design.group
    return [(f"{group} = {name}", colour) for name, colour in curve_sets(fit) if name]


def rows_by_item(frame: pd.DataFrame, columns: Sequence[str]) -> dict[str, Floats]:
    """Each item's rows, as (columns, rows)."""
    values = frame[list(columns)].to_numpy(dtype=float)
    return {str(name): values[rows].T for name, rows in frame.groupby("item").indices.items()}


def item_chart(
    number: int,
    name: str,
    height: float,
    key: Sequence[tuple[str, str]],
    flagged: bool = False,
    kind: str = "item",
) -> Chart:
    safe = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-")
    return Chart(
        f"{kind}-{number + 1:03}-{safe}".strip("-"), name, SMALL_WIDTH, height, key, flagged
    )


def score_plots(
    chart: Chart, x: Axis, top: int, strip: tuple[Axis, str] | None, x_title: str
) -> list[Plot]:
    """A plot for an item's mean score, and one below it if `strip` gives its axis and title."""
    y = Axis.linear(0, top, 4 if top > 1 else 2, whole=top > 1)
    plot = Plot(chart, x, y, 33, chart.height - 92, chart.width - 41, 86)
    plot.side_title("Mean score" if top > 1 else "Probability")
    if strip is None:
        return [plot.frame(x_title)]
    below = replace(plot, y=strip[0], bottom=27, height=plot.bottom - 38).side_title(strip[1])
    return [plot.frame(x_ticks=False), below.frame(x_title)]


def _draw_observed(plot: Plot, rows: Floats, colour: str | None) -> None:
    """Without a group's colour, the points get their intervals and show where they leave them."""
    _, x, observed, lower, upper = rows
    size = 3 if len(x) <= 20 else 2.2
    if colour:
        plot.dots(x, observed, colour, size)
        return
    ends = np.clip(np.column_stack([lower, upper]), plot.y.low, plot.y.high)
    plot.line(x[:, None], ends, FAINT, 0.7)
    outside = (observed < lower) | (observed > upper)
    plot.dots(x[~outside], observed[~outside], INK, size)
    plot.dots(x[outside], observed[outside], ORANGE, 1.2 * size)


def _draw_categories(plot: Plot, x: Floats, curves: Floats, codes: Sequence[str]) -> None:
    """Each has a colour, and its code above its peak where that has room. Too many get neither."""
    if len(codes) > len(CATEGORY_COLOURS):
        plot.line(x, curves, BLUE, 0.8, 0.8)
        return
    taken: list[tuple[float, float, float]] = []  # each label's left, right and height
    for curve, code, colour in zip(curves, codes, CATEGORY_COLOURS, strict=False):
        plot.line(x, curve, colour, 1)
        text = shortened(code, 9)
        half, peak = 2.6 * len(text) + 1, plot.width * float(plot.x.share(x[curve.argmax()]))
        across = float(np.clip(peak, half, plot.width - half))
        up = min(plot.height * float(curve.max()) + 2, plot.height + 2)
        for left, right, height in sorted(taken, key=lambda label: label[2]):
            if across - half < right and across + half > left and abs(up - height) < 8:
                up = height + 8
        if up <= plot.height + 2:
            taken.append((across - half, across + half, up))
            plot.label(across, up, text, "middle", colour)


def item_curves(fit: Fit, span: TraitSpan, items: Ints, flagged: set[str]) -> list[Chart]:
    """The expected score with its band and observed points, above any ordinal categories."""
    groups, structure = curve_sets(fit), fit.table.structure
    table = fit.table.take_curve_sets(len(groups)).take_points(span.points)
    lower, middle, upper = np.quantile(table.expected_scores(), [0.025, 0.5, 0.975], axis=0)
    categories = np.exp(table.log_prob[:, 0]).mean(axis=0)
    columns = "version", "trait", "observed", "lower", "upper"
    observed = rows_by_item(fit.checks.observed_curves, columns) if fit.checks else {}
    x, axis, ordinal = fit.table.points[span.points], span.axis(6), structure.is_ordinal
    strip = (Axis(0, 1, [(0, "0"), (1, "1")]), "Probability") if ordinal else None
    charts = []
    for n in items:
        name, size = fit.data.coding.items[n].name, int(structure.n_categories[n])
        chart = item_chart(n, name, 190 if ordinal else 119, _key(fit), name in flagged)
        plot, *below = score_plots(chart, axis, size - 1, strip, span.title)
        for curve_set, (_, colour) in enumerate(groups):
            plot.band(x, lower[curve_set, n], upper[curve_set, n], colour)
            plot.line(x, middle[curve_set, n], colour)
            if (rows := observed.get(name)) is not None:
                in_set = rows[:, rows[0] == curve_set]
                _draw_observed(plot, in_set, colour if len(groups) > 1 else None)
        if ordinal:
            codes = fit.data.coding.items[n].codes
            _draw_categories(below[0], x, categories[structure.item == n], codes)
        charts.append(chart)
    return charts


def halfway_points(table: ProbabilityTable) -> Floats:
    """(rows,) Where the odds of this category or a higher one first rise through 1, or NaN.

    The log odds are averaged over draws, in the first curve set.
    """
    table = table.take_points(slice(None, None, max(len(table.points) // _CROSSING_POINTS, 1)))
    structure, excess = table.structure, np.zeros((table.structure.n_rows, len(table.points)))
    for log_prob in table.take(slice(max(_MOST_CELLS // excess.size, 20))).log_prob[:, 0]:
        probability = np.exp(log_prob, dtype=np.float64)
        before = np.cumsum(probability, axis=0) - probability
        lower = np.clip(before - before[structure.first_row[structure.item]], 1e-6, 1 - 1e-6)
        excess += np.log(1 / lower - 1)
    rises = (excess[:, :-1] < 0) & (excess[:, 1:] >= 0)
    rows, found = np.flatnonzero(rises.any(axis=1)), np.full(structure.n_rows, np.nan)
    at = rises[rows].argmax(axis=1)
    below, above = excess[rows, at], excess[rows, at + 1]
    found[rows] = table.quadrature.trait_at(at + below / (below - above))
    return found


def named_rows(
    chart: Chart, x: Axis, names: Sequence[str], x_title: str, beside: Sequence[str] = ()
) -> Plot:
    """A plot with a row for each name, from the top at 0. Many rows go unnamed.

    It leaves as much room on its left as a plot of the names `beside` needs.
    """

    def shown(names: Sequence[str]) -> list[str]:
        return [shortened(name, 26) for name in names] if len(names) <= MOST_NAMED_ROWS else []

    left = 12 + 5.2 * max([4, *map(len, shown(names) + shown(beside))])
    y = Axis(len(names) - 0.3, -0.7, list(enumerate(shown(names))))
    plot = Plot(chart, x, y, left, 27, chart.width - left - 14, rows_height(names))
    # Without a title, it stands above the other plot and shares its axis.
    plot = plot if x_title else replace(plot, bottom=47 + rows_height(beside))
    return plot.frame(x_title, x_ticks=bool(x_title))


def draw_intervals(plot: Plot, values: Floats, marked: Bools) -> None:
    """A row for each of the values (rows, 3): an estimate and its interval's ends."""
    plot.line([0, 0], [plot.y.low, plot.y.high], MUTED, 0.7)
    row, weight = np.arange(len(values)), 1 if len(values) <= MOST_NAMED_ROWS else 0.4
    for chosen, colour in (~marked, BLUE), (marked, ORANGE):
        plot.line(values[chosen, 1:], row[chosen, None], colour, 1.2 * weight)
        plot.dots(values[chosen, 0], row[chosen], colour, 4.5 * weight)


def rows_height(names: Sequence[str]) -> float:
    if len(names) > MOST_NAMED_ROWS:
        return 260
    return 4 + len(names) * float(np.clip(140 // max(len(names), 1), 11, 20))


def wright_map(fit: Fit, span: TraitSpan) -> tuple[Chart, list[str]]:
    """With any raters below the items. Also the items with a step that has no place on it."""
    structure, places = fit.table.structure, halfway_points(fit.table)
    names = np.array([item.name for item in fit.data.coding.items], dtype=object)
    placed = pd.Series(places).groupby(structure.item).agg(["mean", "min", "max", "count"])
    order = placed["mean"].dropna().sort_values(kind="stable").index.to_numpy()
    means = _additive(fit, "mean")
    known = np.isfinite(means)
    columns = ["severity", "q2.5", "q97.5"]
    raters = pd.DataFrame(columns=["rater", *columns]) if fit.raters is None else fit.raters
    raters = raters.sort_values("severity", kind="stable")
    severities, rater_names = raters[columns].to_numpy(float), list(raters["rater"])
    every = np.r_[places, means[known].min(), means[known].max(), severities.ravel()]
    ends = min(span.low, np.nanmin(every) - 0.2), max(span.high, np.nanmax(every) + 0.2)
    x, listed = Axis.trait(*ends, span.ratio), list(names[order])

    room = rows_height(rater_names) + 20 if rater_names else 0
    chart = Chart("wright-map", "Wright map", WIDTH, rows_height(listed) + 120 + room)
    plot = named_rows(chart, x, listed, "" if rater_names else span.title, rater_names)
    if rater_names:
        below = named_rows(chart, x, rater_names, span.title, listed)
        below.label(0, below.height + 5, "Raters' severity", "start")
        flagged = raters.get("flagged", pd.Series(False, raters.index))
        draw_intervals(below, severities, flagged.to_numpy(bool))
    row = np.full(structure.n_items, np.nan)
    row[order] = np.arange(len(order))
    few = len(order) <= MOST_NAMED_ROWS
    if structure.is_ordinal:
        plot.line(placed[["min", "max"]].to_numpy(), row[:, None], FAINT, 1 if few else 0.3)
    plot.dots(places, row[structure.item], INK, 4.5 if few else 2)

    weights = fit.persons["count"].to_numpy(float)[known] if "count" in fit.persons else None
    counts, edges = np.histogram(means[known], 36, ends, weights=weights)
    y = Axis.holding(counts, 0, most=3)
    above = replace(plot, y=y, bottom=plot.bottom + plot.height + 10, height=64)
    above.frame(y_title="Persons", x_ticks=False).bars(edges, counts)
    return chart, list(names[placed["count"].to_numpy() < structure.n_categories - 1])


def population(fit: Fit, frame: pd.DataFrame) -> Chart:
    """Each group's estimated density, and behind a single one the normal with its mean and SD."""
    groups, column = (
        list(zip(frame.groupby("level", sort=False), SERIES, strict=False)),
        fit.scale.design.group,
    )
    key = [(f"{column} = {level}", colour) for (level, _), colour in groups]
    key = key if column else [("Estimated", BLUE), ("Normal, with the same mean and SD", FAINT)]
    chart = Chart("population", "The population's shape", WIDTH, 200, key)
    x = Axis.trait(frame["trait"].min(), frame["trait"].max(), fit.scale.ratio)
    sd = fit.table.population.trait_sd[:, 0].mean()
    normal = np.exp(-(((frame["trait"] - frame["trait"].mean()) / sd) ** 2) / 2) / (
        sd * np.sqrt(2 * np.pi)
    )
    y = Axis.holding(frame["density_upper"], 0, normal.max(), most=5)
    plot = framed(chart, x, y, TraitSpan.of(fit).title, "Density")
    if not column:
        plot.line(frame["trait"], normal, FAINT)
    for (_, rows), colour in groups:
        plot.band(rows["trait"], rows["density_lower"], rows["density_upper"], colour)
        plot.line(rows["trait"], rows["density"], colour)
    return chart


def precision(fit: Fit, span: TraitSpan) -> list[Chart]:
    """Information and the standard error, both of the additive trait."""
    # The traits in a result file are rounded, so its rows are matched to the nearest points.
    point = fit.table.quadrature.position_of(fit.information["trait"].to_numpy()).round()
    frame = fit.information[(point >= span.points[0]) & (point <= span.points[-1])]
    charts = []
    for column, title in ("information", "Test information"), ("standard_error", "Standard error"):
        chart = Chart(column.replace("_", "-"), title, WIDTH, 170, _key(fit))
        # The standard error soars in the tails, which would flatten the part that matters.
        top = frame[f"{column}_upper"].max()
        top = top if column == "information" else min(top, 4 * frame[column].min())
        about = f"{title}, for log ϑ" if span.ratio else title
        plot = framed(chart, span.axis(), Axis.holding([0, top], most=5), span.title, about)
        for curve_set, (_, colour) in enumerate(curve_sets(fit)):
            rows = frame[frame["version"] == curve_set]
            plot.band(rows["trait"], rows[f"{column}_lower"], rows[f"{column}_upper"], colour)
            plot.line(rows["trait"], rows[column], colour)
        charts.append(chart)
    return charts
