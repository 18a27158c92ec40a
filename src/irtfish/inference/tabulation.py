"""Large probability tables, which Stan writes at as few points as will do.

Persons' posteriors can be far narrower than any bend in an item's curve.
"""

from dataclasses import replace

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.draws import Draws
from irtfish.core.quadrature import Quadrature
from irtfish.core.table import ProbabilityTable
from irtfish.inference.item_model import ItemModel

_TABLE_CELLS = 600_000  # Stan writes and Python reads this many numbers in a third of a second.
# In a probability that is filled in: at the central draw, and at the worst of all the others.
_MOST_ERROR, _MOST_ERROR_AT_A_DRAW = 2e-5, 5e-4
_FEW_CELLS = 30_000  # in a table of one draw, whose every column Stan must also name
_LOGISTIC_SPACING = 0.3  # from which a logistic curve is filled in to about seven digits
_STENCIL = 10  # points, through which a polynomial is laid
_MOST_COPIES = 8  # With more raters, each person's own are taken instead.
_SHARPEST_CURVES = 500  # If they can be filled in, so can the others.
_FEWEST_POINTS, _FINER = 16, 0.85  # the first spacing that is tried, and each next one


def table_size(items: ItemModel, dataset: Dataset, n_points: int) -> int:
    """How many draws to tabulate. The fewer the persons, the more each one's LOO term varies."""
    cells = items.n_curve_sets * items.structure.n_rows * n_points
    cells *= int(np.clip(items.n_raters, 1, _MOST_COPIES))  # Python moves it for each rater.
    n_persons = dataset.patterns.n_persons
    fewest = 100 if n_persons >= 2000 or cells > 50_000 else 200
    if n_persons < 500 and cells < 15_000:
        fewest = 400
    most = 1000 if n_persons < 150 else 400 if n_persons < 10_000 else fewest
    return int(np.clip(_TABLE_CELLS // cells, fewest, most))


def _widest_spacing(curves: ProbabilityTable, points: Floats) -> float:
    """The widest from which the curves of one draw can be filled in between these points."""
    rows = curves.log_prob.reshape(-1, len(curves.points))
    rows = rows[np.argsort(-np.abs(np.diff(rows, 2)).max(axis=1))[:_SHARPEST_CURVES]]
    inside = (curves.points >= points[0]) & (curves.points <= points[-1])
    exact, spacing = np.exp(rows[:, inside]), float(np.ptp(points)) / _FEWEST_POINTS
    while spacing > points[1] - points[0]:
        few = _spaced(points, spacing)
        there = rows @ curves.quadrature.interpolation(few.points, width=_STENCIL)
        back = there @ few.interpolation(curves.points[inside], width=_STENCIL)
        if np.abs(np.exp(np.minimum(back, 1)) - exact).max() < _MOST_ERROR:
            break
        spacing *= _FINER
    return spacing


def _spaced(points: Floats, spacing: float) -> Quadrature:
    """With one point to spare at each end, which steadies the polynomials there."""
    return Quadrature.covering(points.min() - spacing, points.max() + spacing, spacing)


def _filled_in(table: ProbabilityTable, points: Floats) -> ProbabilityTable:
    weight = table.quadrature.interpolation(points, width=_STENCIL)
    population = table.population.on_other_points(lambda x: (x @ weight).astype(x.dtype))
    return replace(table, quadrature=Quadrature(points), population=population, fill_weight=weight)


def _filling_error(table: ProbabilityTable) -> float:
    """The most that a probability between two points changes with the polynomials' degree."""
    between = table.quadrature.finer().points[3:-3:2]
    weights = [table.quadrature.interpolation(between, width=n) for n in (_STENCIL - 2, _STENCIL)]
    lower, higher = (weight.astype(np.float32) for weight in weights)
    errors = [
        np.abs(np.exp(np.minimum(rows @ lower, 1)) - np.exp(np.minimum(rows @ higher, 1))).max()
        for rows in table.stored
    ]
    return float(np.max(errors))


def precise_table(items: ItemModel, draw: Draws, points: Floats) -> ProbabilityTable:
    """At one draw. If it is large, it is filled in from points of which every other would do."""
    slopes = [draw["slope"], items.anchors.values.get("slope", ()) if items.anchors else ()]
    spacing = _LOGISTIC_SPACING / max(float(np.max(values, initial=1)) for values in slopes)
    while items.n_curve_sets * items.structure.n_rows * len(points) > _FEW_CELLS:
        few = _spaced(points, spacing)
        if not 2 * _STENCIL <= len(few) < len(points) / 2:
            break
        table = items.table(draw, few.points, precise=True)
        halved = _filled_in(table.take_points(slice(None, None, 2)), few.points[2:-2])
        error = np.exp(np.minimum(halved.log_prob, 1)) - np.exp(table.log_prob[..., 2:-2])
        if np.abs(error).max() < _MOST_ERROR:
            return _filled_in(table, points)
        spacing /= 2
    return items.table(draw, points, precise=True)


def tabulated(
    items: ItemModel, draws: Draws, centre: Draws, curves: ProbabilityTable, points: Floats
) -> ProbabilityTable:
    """The table at `points`. `curves` is that of the central draw, over a wider range."""
    steeper = draws["slope"].max() / centre["slope"].max() if draws["slope"].size else 1
    spacing = _widest_spacing(curves, points) / max(steeper, 1)
    while len(few := _spaced(points, spacing)) < _FINER * len(points):
        table = items.table(draws, few.points)
        if (excess := _filling_error(table) / _MOST_ERROR_AT_A_DRAW) < 1:
            return _filled_in(table, points)
        if not np.isfinite(excess):
            break
        spacing *= _FINER / excess ** (1 / 6)  # Near a sharp bend, it falls about so slowly.
    return items.table(draws, points)
