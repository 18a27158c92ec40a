"""Choose the trait values to integrate over, from the persons' posteriors at the mode."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from irtfish.arrays import Floats, Ints
from irtfish.engine.draws import Draws
from irtfish.engine.filling import Filling, fewest_nodes
from irtfish.engine.items import ItemModel
from irtfish.measures.table import Sample, Table
from irtfish.patterns import Patterns

# The largest error in the total log-likelihood that a trusted fit may have.
TOLERANCE = 0.01
MOST_NODES = 2001
_PILOT = 1500
_FEWEST_FOR_WINDOWS = 700
_MOST_POINTS = 801
# A design is sparse from this many items, if the average person answered at most this share.
_FEWEST_FOR_FILLING, _SPARSE_SHARE = 200, 0.2


@dataclass(frozen=True)
class Grid:
    nodes: Floats  # (nodes,) evenly spaced
    scaled: bool  # in units of the trait's SD; otherwise anchors fix the scale
    level: int = 0  # how often it was tightened
    windows: Ints | None = None  # (patterns, 2) the first and last node that each needs
    filling: Filling | None = None  # only for a sparse design

    @property
    def spacing(self) -> float:
        return float(self.nodes[1] - self.nodes[0])

    def stan_data(self) -> dict[str, Any]:
        return {
            "n_summed_nodes": len(self.nodes),
            "summed_nodes": self.nodes,
            "nodes_filled": int(self.filling is not None),
            "fill_weight": self.filling.weight if self.filling else (),
        }

    @property
    def tabulated(self) -> Floats:
        """The nodes at which the model computes its table."""
        return self.nodes[self.filling.kept] if self.filling else self.nodes

    def finer_and_wider(self) -> "Grid":
        margin = 0.15 * np.ptp(self.nodes)
        nodes = _even(self.nodes[0] - margin, self.nodes[-1] + margin, 0.6 * self.spacing, None)
        return Grid(nodes, self.scaled)


def _even(low: float, high: float, spacing: float, most: int | None) -> Floats:
    """Multiples of the spacing that cover a range. It widens if there would be too many."""
    spacing = max(spacing, (high - low) / (most - 3)) if most else spacing
    return np.arange(np.floor(low / spacing), np.ceil(high / spacing) + 1) * spacing


def rough_grid(items: ItemModel) -> Grid:
    """Enough to find a mode's neighbourhood, before anything is known of the trait."""
    if items.anchors:
        return Grid(np.linspace(-15, 15, 121), scaled=False)
    return Grid(np.linspace(-5, 5, 51 if items.model.curves_may_fall else 31), scaled=True)


def _reach(population: Table, sample: Sample, n_sd: float) -> tuple[float, float]:
    """The range within `n_sd` of any person's prior mean, at any draw."""
    design = sample.design
    centres = population.centres(design if design.shape[1] else design[:1])
    spread = n_sd * population.trait_sd.max(axis=1)
    return float((centres.min(axis=1) - spread).min()), float((centres.max(axis=1) + spread).max())


@dataclass(frozen=True)
class Survey:
    """The persons' posteriors at one set of parameter values."""

    table: Table
    narrowest: float  # posterior SD
    mass: Floats  # (points,) the mean posterior


def _moments(table: Table, sample: Sample) -> tuple[Floats, Floats]:
    """Each pattern's posterior SD at the first draw, and the mean posterior (points,)."""
    mean, square, mass = np.empty(len(sample)), np.empty(len(sample)), np.zeros(len(table.points))
    for own in table.posteriors(sample):
        weights = own.weights[0]
        mean[own.index], square[own.index] = np.array([table.points, table.points**2]) @ weights
        mass += weights @ sample.patterns.counts[own.index]
    return np.sqrt(np.maximum(square - mean**2, 0)), mass / mass.sum()


def _survey(items: ItemModel, sample: Sample, values: Draws) -> Survey:
    pilot = sample.thinned(_PILOT)
    low, high = _reach(items.population(values), sample, 9)
    n_points = 91
    while True:
        table = items.table(values, np.linspace(low, high, n_points))
        sd, mass = _moments(table, pilot)
        if sd.min() > 0.8 * table.spacing or n_points > MOST_NODES:
            return Survey(table, max(float(sd.min()), 0.5 * table.spacing), mass)
        n_points *= 3


def design(items: ItemModel, sample: Sample, values: Draws, level: int) -> Grid:
    """The coarsest grid that should pass, made stricter by each `level`."""
    found, n_persons = _survey(items, sample, values), sample.patterns.n_persons
    allowed = TOLERANCE / 20 / 10**level
    # The trapezoid rule's relative error on a normal density is 2·exp(-2·(π·SD / spacing)²). Its
    # sign varies from person to person, whereas what is cut off in the tails adds up.
    ripple, tail = allowed / np.sqrt(n_persons), allowed / n_persons
    spacing = found.narrowest * np.pi * np.sqrt(2 / np.log(2 / ripple)) * 0.75**level
    low, high = _reach(found.table, sample, -float(ndtri(tail)))
    tails = np.minimum(np.cumsum(found.mass), np.cumsum(found.mass[::-1])[::-1])
    needed = found.table.points[tails > tail]
    points = _even(min(low, needed[0]), max(high, needed[-1]), spacing, MOST_NODES)
    windows = filling = None
    if len(sample) >= _FEWEST_FOR_WINDOWS and level < 3:
        # A block takes the nodes that any of its patterns needs, so most lose far less than this.
        windows = _windows(items.table(values, points), sample, 10 * tail)
    if _is_sparse(sample.patterns) and level < 5:
        mass = np.interp(points, found.table.points, found.mass)
        filling = _filling(items, values, points, mass / mass.sum(), 10 * allowed)
    unit = 1 if items.anchors else values.scalar("trait_unit")[0]
    return Grid(points / unit, not items.anchors, level, windows, filling)


def _is_sparse(patterns: Patterns) -> bool:
    n_items = patterns.layout.n_items
    return n_items >= _FEWEST_FOR_FILLING and patterns.answered.mean() <= _SPARSE_SHARE * n_items


def _filling(
    items: ItemModel, values: Draws, points: Floats, mass: Floats, allowed: float
) -> Filling | None:
    """It must also serve when the nodes stretch or shrink with the trait's SD."""
    stretched = np.outer([1] if items.anchors else [0.9, 1.1], points)
    log_prob = items.table(values, stretched.ravel(), precise=True).log_prob[0]
    curves = np.maximum(log_prob, -700).transpose(1, 0, 2).reshape(-1, len(points))
    if not np.isfinite(curves).all():
        return None
    copies = len(curves) // len(items.totals)
    return fewest_nodes(curves, np.repeat(items.totals / copies, copies), mass, allowed)


def _windows(table: Table, sample: Sample, allowed: float) -> Ints:
    windows = np.empty((len(sample), 2), dtype=np.int32)
    last = len(table.points) - 1
    for own in table.posteriors(sample):
        index, matters = own.index, own.weights[0] > allowed
        windows[index, 0] = np.minimum(matters.argmax(axis=0), last - 1)
        windows[index, 1] = np.maximum(last - matters[::-1].argmax(axis=0), windows[index, 0] + 1)
    return windows


def output_points(
    items: ItemModel, sample: Sample, draws: Draws, mode: Draws, grid: Grid
) -> Floats:
    """Trait values that serve all the draws at once, fine enough for posterior quantiles."""
    population = items.population(draws)
    unit = mode.scalar("trait_unit")[0] if grid.scaled else 1
    at_mode = items.population(mode).trait_sd
    shrinkage = np.quantile((population.trait_sd / at_mode).min(axis=1), 0.02)
    spacing = min(0.7 * _survey(items, sample, mode).narrowest, grid.spacing * unit) * np.clip(
        shrinkage, 0.3, 1
    )
    low, high = _reach(population, sample, 6.5)
    if items.model.ratio_scale:  # The second moment of exp(trait) lies 2·SD² further up.
        high += min(2 * float(population.trait_sd.max()) ** 2, high - low)
    low, high = min(low, grid.nodes[0] * unit), max(high, grid.nodes[-1] * unit)
    return _even(low, high, spacing, max(_MOST_POINTS, len(grid.nodes) + 3))


def curve_points(points: Floats) -> Floats:
    """Points out to where Warm's estimates of extreme scores lie."""
    spacing = min(float(points[1] - points[0]), 0.2)
    return _even(points[0] - 6, points[-1] + 6, spacing, 2 * _MOST_POINTS)
