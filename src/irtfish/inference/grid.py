"""Choose the trait values to integrate over, from the persons' posteriors at the mode."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from irtfish.cmdstan.files import stan_tuple
from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.draws import Draws
from irtfish.core.names import TESTLET_SD
from irtfish.core.population import Moments, Population
from irtfish.core.quadrature import Quadrature
from irtfish.core.table import ProbabilityTable
from irtfish.inference.filling import Filling
from irtfish.inference.item_model import ItemModel

# The largest error in the total log-likelihood that a trusted fit may have.
TOLERANCE = 0.01
# A grid is tightened no further than this, which bounds the time that a sick posterior can take.
MOST_NODES, MOST_LEVELS = 2001, 16
_NARROWER, _STRICTER = 0.85, 4  # the spacing, and the error that is aimed at, with each level
_PILOT = 1500  # persons, whose posteriors set the grid
_FEWEST_FOR_WINDOWS = 700  # Fewer patterns make so few blocks that each spans most of the trait.
_MOST_POINTS = 801  # of the table that is stored
# In SDs of the trait. Curves at points as close as this can be interpolated for a design.
_SMOOTH_SPACING = 0.25
# The default prior has one part in 20,000 below this SD of the trait.
_LEAST_RATED_SD = 0.02
_FEWEST_SWEEPS = 2  # The first takes no account of the later traits' items.


@dataclass(frozen=True)
class Grid:
    nodes: Floats  # (nodes,) evenly spaced, from each frame's origin and in its unit
    anchor_spacing: float  # of the points between which the anchors' table is interpolated
    level: int = 0  # how far it was tightened
    narrowest: float = 1.0  # the lowest SD of a person's posterior, on the trait's own scale
    mass: Floats | None = None  # (nodes,) the share of the persons at each
    windows: Ints | None = None  # (patterns, 2) the first and last node that each needs
    filling: Filling | None = None
    sweeps: int = _FEWEST_SWEEPS  # over several traits
    # Raters need the table at more nodes: so many further spacings each way, and so many to each.
    margin: int = 0
    stride: int = 1

    @property
    def spacing(self) -> float:
        return float(self.nodes[1] - self.nodes[0])

    def stan_data(self) -> dict[str, Any]:
        return {
            "irt_n_summed": len(self.nodes),
            "irt_filled": int(self.filling is not None),
            "irt_grid": stan_tuple(self.nodes, self.filling.weight if self.filling else ()),
        }

    @property
    def tabulated(self) -> Floats:
        """The nodes at which the model computes its table."""
        if self.margin:
            steps = np.arange((len(self.nodes) - 1 + 2 * self.margin) * self.stride + 1)
            return Quadrature(self.nodes).trait_at(steps / self.stride - self.margin)
        return self.nodes[self.filling.kept] if self.filling else self.nodes

    @property
    def anchor_points(self) -> Floats:
        """They spread out away from the centred anchors, where the curves straighten, to ±40."""
        return 4 * np.sinh(Quadrature.covering(-3, 3, self.anchor_spacing / 4).points)

    def finer_and_wider(self) -> "Grid":
        margin = 0.15 * np.ptp(self.nodes)
        nodes = Quadrature.covering(
            self.nodes[0] - margin, self.nodes[-1] + margin, 0.6 * self.spacing
        ).points
        finer = Grid(nodes, 0.6 * self.anchor_spacing, sweeps=self.sweeps + 2)
        return replace(finer, margin=2 * self.margin, stride=self.stride)


def rough_grid(items: ItemModel) -> Grid:
    """Enough to find a mode's neighbourhood, before anything is known of the trait."""
    n_nodes = 51 if items.model.curves_may_fall or items.anchors else 31
    margin, stride = (n_nodes // 2, 2) if items.n_raters else (0, 1)
    nodes = np.linspace(-5, 5, n_nodes)
    return Grid(nodes, _anchor_spacing(items, 0), margin=margin, stride=stride)


def levels_for(error: float) -> int:
    """How many levels to tighten a grid by that has this error."""
    return int(np.clip(np.log10(error / TOLERANCE) + 1.5, 1, 4))


def _smooth_spacing(n_responses: int, slopes: Floats | float, level: int) -> float:
    """The error of interpolation goes with the sixth power of spacing × slope, in each response."""
    steepest, responses = np.max(slopes, initial=1), max(n_responses, 1000)
    return float(0.3 * (1000 / responses) ** (1 / 6) / steepest**0.5 * _NARROWER**level)


def _anchor_spacing(items: ItemModel, level: int) -> float:
    slopes = items.anchors.values.get("slope", 1) if items.anchors else 1
    return _smooth_spacing(items.totals[items.anchor_rows].sum(), slopes, level)


def _lowest_unit(units: Floats, narrowest: Floats, n_persons: int) -> float:
    """About the lowest that the likelihood allows, from the persons' narrowest posterior SDs.

    A unit is the trait's SD. Its square and the error variance add up to the measures' variance,
    which is 8 log units less likely at this share of its estimate.
    """
    share = 1 / (1 + np.sqrt(32 / n_persons) + 11 / n_persons)
    reliability = np.maximum(1 - (narrowest / units) ** 2, 1e-9)
    lowest = units * np.sqrt(np.maximum(1 - (1 - share) / reliability, 0))
    return float(max(lowest.min(), _LEAST_RATED_SD))


def within_reach(items: ItemModel, proposals: Draws) -> Draws:
    """Without those whose trait SD is too small for any raters' table."""
    kept = np.flatnonzero(proposals["trait_sd"].min(axis=1, initial=np.inf) >= _LEAST_RATED_SD)
    return proposals.take(kept) if items.n_raters and len(kept) else proposals


def _for_raters(grid: Grid, items: ItemModel, values: Draws, pilots: list["_Pilot"]) -> Grid:
    """With a table that is fine enough to be moved, and reaches as far as any rater needs.

    The nodes close up as the trait's SD falls, so a severity then spans more of them.
    """
    units, central = np.array([pilot.unit for pilot in pilots]), pilots[0]
    lowest = units.min()
    if values["trait_sd"].size:
        lowest = min(lowest, _lowest_unit(central.unit, central.narrowest, min(items.group_sizes)))
    smooth = _smooth_spacing(items.totals.sum(), values["slope"], grid.level)
    stride = int(np.ceil(grid.spacing * units.max() / smooth))
    margin = int(np.abs(values.severity).max() / (grid.spacing * lowest)) + 3
    margin = min(margin, MOST_NODES)
    stride = int(np.clip(2 * MOST_NODES // (len(grid.nodes) + 2 * margin), 1, stride))
    return replace(grid, margin=margin, stride=stride)


def _moments(draws: Draws) -> list[Moments]:
    return [Moments.of(draws, trait) for trait in range(draws.n_traits)]


def _reach(draws: Draws, dataset: Dataset, n_sd: float) -> tuple[float, float]:
    """The range within `n_sd` of any person's prior mean, at any draw. Testlets widen it."""
    lows, highs, of_testlets = [], [], draws[TESTLET_SD].max(axis=1, initial=0)
    for (group, _, members), moments in product(dataset.by_group(), _moments(draws)):
        reach = n_sd * np.hypot(moments.trait_sd[:, group], of_testlets)
        predictors = members.predictors
        centres = moments.centres(
            predictors if np.ptp(predictors, axis=0).any() else predictors[:1]
        )
        lows.append((centres.min(axis=1) - reach).min())
        highs.append((centres.max(axis=1) + reach).max())
    return float(min(lows)), float(max(highs))


def _inside_tails(mass: Floats, tail: float) -> Bools:
    """(..., points) Whether over `tail` of the mass lies on each side, this point included."""
    return (
        np.minimum(np.cumsum(mass, axis=-1), np.cumsum(mass[..., ::-1], axis=-1)[..., ::-1]) > tail
    )


def _outermost_priors(population: Population, dataset: Dataset) -> Floats:
    """(groups, points) For each group, the sum of its lowest and its highest member's prior."""
    mass = np.zeros(population.log_density.shape[1:])
    for group, _, members in dataset.by_group():
        centres = population.centres(members.predictors)[0]
        outermost = members.predictors[[centres.argmin(), centres.argmax()]]
        mass[group] = np.exp(population.log_weights(outermost, group)[0]).sum(axis=1)
    return mass


@dataclass(frozen=True)
class _Pilot:
    """The persons' posteriors on one trait, at one set of parameter values."""

    table: ProbabilityTable
    population: Population
    narrowest: Floats  # (groups,) posterior SD
    mass: Floats  # (groups, points) the sum of the posteriors, over that of all groups
    origin: Floats  # (groups,) of the frame
    unit: Floats  # (groups,)

    @property
    def standard_points(self) -> Floats:
        """(groups, points) From the frame's origin, and in its unit."""
        return np.asarray((self.table.points - self.origin[:, None]) / self.unit[:, None])

    def needed(self, dataset: Dataset, tail: float) -> Floats:
        """The standard points that lie inside the tails of a posterior or a prior."""
        priors = _outermost_priors(self.population, dataset)
        inside = self.standard_points[_inside_tails(self.mass, tail) | _inside_tails(priors, tail)]
        if self.table.structure.testlet is None:
            return inside
        # A testlet's items see the trait together with its effect. Far out their curves are flat.
        widest = self.table.testlet_steps.max() * self.table.quadrature.spacing
        return np.asarray(inside * np.hypot(1, 0.7 * widest / self.unit.min()))


def _pilots(items: ItemModel, dataset: Dataset, values: Draws) -> list[_Pilot]:
    """One for each trait."""
    pilot, n_points = dataset.thinned(_PILOT), 91
    sds = np.array([moments.trait_sd[0] for moments in _moments(values)])
    reach, smooth = _reach(values, dataset, 9), None
    while True:
        points = Quadrature(np.linspace(*reach, n_points))
        table = smooth.at(points) if smooth else items.table(values, points.points)
        narrowest, mass = sds.copy(), np.zeros((*sds.shape, n_points))
        for block in table.posteriors(pilot):
            for trait, weights in enumerate(block.by_trait):
                mean, square = np.array([table.points, table.points**2]) @ weights[0]
                here = trait, block.group
                narrowest[here] = min(narrowest[here], max((square - mean**2).min(), 0) ** 0.5)
                mass[here] += weights[0] @ pilot.patterns.counts[block.index]
        if narrowest.min() > 0.8 * points.spacing or n_points > MOST_NODES:
            narrowest = np.maximum(narrowest, 0.5 * points.spacing)
            mass /= mass.sum(axis=(1, 2), keepdims=True)
            parts = table.population.by_trait, narrowest, mass, *items.origins_and_units(values)
            return [_Pilot(table, *of_trait) for of_trait in zip(*parts, strict=True)]
        if not smooth and points.spacing < _SMOOTH_SPACING * sds.min():
            smooth = table
        n_points *= 2 if smooth else 3


def design(items: ItemModel, dataset: Dataset, values: Draws, level: int) -> Grid:
    """The coarsest grid that should pass at all these draws, made stricter by each `level`.

    The first draw is the central one.
    """
    pilots = [x for n in range(len(values)) for x in _pilots(items, dataset, values.take([n]))]
    central, n_persons = pilots[0], dataset.patterns.n_persons
    allowed = TOLERANCE / 20 / _STRICTER**level
    # The trapezoid rule's relative error on a normal density is 2·exp(-2·(π·SD / spacing)²). Its
    # sign varies from person to person, whereas what is cut off in the tails adds up.
    ripple, tail = allowed / np.sqrt(n_persons), allowed / n_persons
    narrowest = min(1, *((pilot.narrowest / pilot.unit).min() for pilot in pilots))
    spacing = narrowest * np.pi * np.sqrt(2 / np.log(2 / ripple)) * _NARROWER**level
    needed = np.concatenate([[-4, 4], *(pilot.needed(dataset, tail) for pilot in pilots)])
    nodes = Quadrature.covering(needed.min(), needed.max(), spacing, MOST_NODES).points
    windows = None
    if len(dataset) >= _FEWEST_FOR_WINDOWS and level < 5 and not items.propagates:
        # A block takes the nodes that any of its patterns needs, so most lose far less than this.
        windows = _windows(central, dataset, nodes, 10 * tail)
    by_group = zip(central.standard_points, central.mass, strict=True)
    mass = np.sum([np.interp(nodes, points, shares) for points, shares in by_group], axis=0)
    lowest_sd = min(pilot.narrowest.min() for pilot in pilots[: items.structure.n_traits])
    grid = Grid(nodes, _anchor_spacing(items, level), level, lowest_sd, mass / mass.sum(), windows)
    if items.n_raters:
        grid = _for_raters(grid, items, values, pilots)
    return replace(grid, sweeps=_FEWEST_SWEEPS + level)


def _windows(pilot: _Pilot, dataset: Dataset, nodes: Floats, allowed: float) -> Ints:
    """(patterns, 2) The first and last node at which each posterior exceeds what is allowed."""
    windows, last = np.empty((len(dataset), 2), dtype=np.int32), len(nodes) - 1
    for group, members, part in dataset.by_group():
        points = Quadrature(pilot.origin[group] + pilot.unit[group] * nodes)
        for block in pilot.table.at(points).posteriors(part):
            matters = block.weights[0] > allowed
            first = np.minimum(matters.argmax(axis=0), last - 1)
            final = np.maximum(last - matters[::-1].argmax(axis=0), first + 1)
            windows[members[block.index]] = np.column_stack([first, final])
    # Other draws move all the persons together, by the error of the trait's mean and SD.
    movement = 3 * np.sqrt((1 + nodes[windows] ** 2 / 2) / dataset.patterns.n_persons)
    margin = np.rint(movement / (nodes[1] - nodes[0])).astype(np.int32)
    return np.asarray(np.clip(windows + margin * [-1, 1], 0, last))


def output_points(
    items: ItemModel, dataset: Dataset, draws: Draws, mode: Draws, grid: Grid
) -> Floats:
    """Trait values that serve all the draws at once, fine enough for posterior quantiles."""
    origin, unit = items.origins_and_units(mode)
    sds, at_mode = (np.hstack([x.trait_sd for x in _moments(values)]) for values in (draws, mode))
    shrinkage = np.quantile((sds / at_mode).min(axis=1), 0.02)
    spacing = min(0.7 * grid.narrowest, grid.spacing * unit.max())
    low, high = _reach(draws, dataset, 6.5)
    if items.n_raters:
        spacing = min(spacing, _smooth_spacing(0, mode["slope"], 0))
        low, high = np.array([low, high]) - np.sort(mode.severity[0])[[-1, 0]]
    if items.model.ratio_scale:  # The second moment of exp(trait) lies 2·SD² further up.
        high += min(2 * float(sds.max()) ** 2, high - low)
    low = min(low, (origin + unit * grid.nodes[0]).min())
    high = max(high, (origin + unit * grid.nodes[-1]).max())
    most = max(_MOST_POINTS, len(grid.nodes) + 3)
    return Quadrature.covering(low, high, spacing * np.clip(shrinkage, 0.3, 1), most).points


def curve_points(points: Floats) -> Floats:
    """Points out to where Warm's estimates of extreme scores lie."""
    spacing = min(float(points[1] - points[0]), 0.2)
    return Quadrature.covering(points[0] - 6, points[-1] + 6, spacing, 2 * _MOST_POINTS).points
