"""The whole computation: mode, grid, draws, their checks, and the probability table."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from irtfish.analysis.dif import centred
from irtfish.cmdstan.program import StanFailure
from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.draws import Draws, spread_over
from irtfish.core.quadrature import Quadrature
from irtfish.core.table import ProbabilityTable
from irtfish.inference import approximation as approximations
from irtfish.inference import contract, importance, nuts
from irtfish.inference import grid as grids
from irtfish.inference.approximation import Approximation, Rival
from irtfish.inference.item_model import ItemModel
from irtfish.inference.mode import Mode, find_modes
from irtfish.inference.target import draws_to_audit
from irtfish.inference.trust import PosteriorDraws
from irtfish.options import Running

# Target.cost() above which NUTS takes longer than the rest of a fit.
_SLOW_GRADIENT = 80
_TABLE_CELLS = 600_000  # Stan writes and Python reads this many numbers in a third of a second.
_DRAWS_AROUND_MODE = 400  # enough to show the outer 1%, where the grid is tried
_MOST_FILLING_ERROR = 2e-5  # in a probability, which leaves room for draws with steeper curves
_CLEARLY_BETTER = 1  # in log-likelihood, which is what AIC charges for a parameter
_MOST_RUNS = 3  # of the sampler, each on a finer grid


@dataclass(frozen=True)
class Posterior:
    mode: Mode  # or, with too many parameters for a Hessian, the typical draw that set the grid
    log_lik: float  # at the point estimate
    sampled: PosteriorDraws
    table_draws: Draws  # some of the draws
    table: ProbabilityTable  # at those
    curves: ProbabilityTable  # at the point estimate, over a wider range of the trait
    n_parameters: int  # that the likelihood can tell apart
    grid_error: float
    problems: tuple[str, ...]

    @property
    def sufficient(self) -> bool:
        """Whether the sum score says all about the trait."""
        return self.mode.target.blocks.sufficient


def _tightened(mode: Mode, audited: Draws, allowed: float, most_levels: int) -> Mode:
    """With a grid whose error at these draws is within what is allowed, if that can be had."""
    target = mode.target
    for _ in range(most_levels):
        if not (target.can_tighten and target.grid_error(audited) > allowed):
            break
        target = target.redesigned(mode.values, 1)
    return replace(mode, target=target)


def _approximated(
    modes: list[Mode], running: Running, n_parameters: int
) -> tuple[Approximation | None, list[Rival], Running]:
    """Also the lesser modes that hold real mass, and the options with the method to try first."""
    mode, small = modes[0], n_parameters <= approximations.MOST_FOR_HESSIAN
    if running.method == "auto" and (mode.target.cost() < _SLOW_GRADIENT or not small):
        running = replace(running, method="nuts")
    weighing = running.method != "nuts"
    moving = weighing and not modes[1:] and approximations.is_skewed(mode.target)
    n_proposals = importance.proposals_wanted(running)
    if not small:
        return approximations.diagonal(mode), approximations.rivals(modes, None), running
    # The masses of several modes need exact Hessians.
    laplace = approximations.laplace if modes[1:] else approximations.quick_laplace
    approximation = laplace(mode, n_proposals if weighing and not moving else _DRAWS_AROUND_MODE)
    rivals = approximations.rivals(modes, approximation)
    if rivals and running.method == "auto":
        running = replace(running, method="nuts")
    if approximation and moving:
        approximation = approximations.moved_to_mean(approximation, n_proposals) or approximation
    return approximation, rivals, running


def _sample(
    mode: Mode, approximation: Approximation | None, running: Running, first_attempt: int
) -> PosteriorDraws:
    if running.method != "nuts":
        cause = "The posterior has no usable normal approximation"
        result = None
        if approximation and approximation.is_laplace:
            with suppress(StanFailure):  # Stan cannot evaluate a proposal that lies too far out.
                result = importance.sample(mode, approximation, running)
        if result:
            if running.method == "importance" or not result.problems():
                return result
            cause = f"Importance sampling was not trusted (Pareto k {result.pareto_k:.2f})"
        mode.target.items.progress.notice(f"{cause}, so NUTS takes over.")
    return nuts.sample(mode, approximation, running, first_attempt)


def _sample_on_a_good_grid(
    mode: Mode, approximation: Approximation | None, running: Running
) -> tuple[PosteriorDraws, Mode, float]:
    """The draws, the mode with the grid that they were drawn on, and that grid's error."""
    progress, attempt = mode.target.items.progress, 0
    for run in range(_MOST_RUNS):
        sampled = _sample(mode, approximation, running, attempt)
        if sampled.method == "nuts":  # A second run need not learn this again.
            attempt, running = sampled.attempt, replace(running, method="nuts")
        with progress.stage("grid", "Checking the grid at posterior draws"):
            audited = draws_to_audit(sampled.draws, 12)
            error = mode.target.grid_error(audited)
            if error < grids.TOLERANCE or run == _MOST_RUNS - 1 or not mode.target.can_tighten:
                break
            progress.notice(f"The grid was off by {error:.2g}. Sampling again on a finer one.")
            mode = _tightened(mode, audited, grids.TOLERANCE / 10, grids.MOST_LEVELS)
    return sampled, mode, error


def _missed(rival: Rival, sampled: PosteriorDraws) -> bool:
    """Whether the draws stayed away from another mode."""
    low, high = np.quantile(sampled.draws.reported().values, [0.01, 0.99], axis=0)
    values = rival.values.reported().values[0]
    return sampled.method != "nuts" or bool(((values < low) | (values > high)).any())


def _table_size(items: ItemModel, dataset: Dataset, n_points: int) -> int:
    """How many draws to tabulate. The fewer the persons, the more each one's LOO term varies."""
    cells = items.n_curve_sets * items.structure.n_rows * n_points
    n_persons = dataset.patterns.n_persons
    fewest = 100 if n_persons >= 2000 or cells > 50_000 else 200
    return int(np.clip(_TABLE_CELLS // cells, fewest, 1000 if n_persons < 150 else 400))


def _point_estimate(mode: Mode, sampled: PosteriorDraws) -> tuple[Draws, float]:
    """The mode, or the mean if pooling has left the mode the worse fit. Also its log-likelihood."""
    at_mode = float(mode.values.log_lik[0])
    if mode.target.items.modelling.priors == "default":
        draws = sampled.draws.parameters()
        mean = replace(draws, values=draws.values.mean(axis=0, keepdims=True))
        with suppress(StanFailure):  # The mean of a unit_vector is none.
            if (at_mean := float(mode.target.log_lik(mean)[0])) > at_mode + _CLEARLY_BETTER:
                return mean, at_mean
    return centred(mode.values, sampled.dif_origins), at_mode


def _tabulated(
    items: ItemModel, draws: Draws, curves: ProbabilityTable, points: Floats
) -> ProbabilityTable:
    """The table at `points`, filled in from fewer if that works for the `curves` at the mode.

    Persons' posteriors can be far narrower than any bend in an item's curve.
    """
    quadrature, exact = Quadrature(points), np.exp(curves.log_prob)
    inside = (curves.points >= points[0]) & (curves.points <= points[-1])
    for stride in (8, 6, 4, 3, 2):
        few = quadrature.trait_at(np.arange(-stride, len(points) + 2 * stride, stride))
        filled = curves.at(Quadrature(few)).at(curves.quadrature)
        if np.abs(np.exp(filled.log_prob) - exact)[..., inside].max() < _MOST_FILLING_ERROR:
            return items.table(draws, few).at(quadrature)
    return items.table(draws, points)


def compute(items: ItemModel, dataset: Dataset, running: Running) -> Posterior:
    with items.progress.stage("mode", "Finding the posterior mode"):
        sufficient = contract.probe(items).score_is_sufficient()
        modes = find_modes(items, dataset, sufficient)
        mode = modes[0]
        log_prior, gradient = items.prior.values_and_gradients(mode.values)
        if items.model.user_file:
            contract.check_mode(items.model, mode.values, log_prior[0])
        approximation, rivals, running = _approximated(modes, running, gradient.size)
        if approximation and not approximation.is_laplace:
            mode = approximation.centre
        if approximation:  # The grid must serve around the mode too, with room to spare.
            around = draws_to_audit(approximation.draws.take(slice(_DRAWS_AROUND_MODE)), 4)
            mode = _tightened(mode, around, grids.TOLERANCE / 2, 3)

    sampled, mode, error = _sample_on_a_good_grid(mode, approximation, running)

    with items.progress.stage("table", "Tabulating the response probabilities"):
        grid, draws = mode.target.grid, sampled.draws
        typical = draws.take(slice(None, None, max(len(draws) // 200, 1)))
        points = grids.output_points(items, mode.target.blocks.dataset, typical, mode.values, grid)
        n_draws = min(_table_size(items, dataset, len(points)), len(draws))
        # Spreading them evenly over the log-likelihood steadies the criteria.
        table_draws = draws.take(spread_over(sampled.log_lik, n_draws, items.program.rng))
        centre, log_lik = _point_estimate(replace(mode, values=modes[0].values), sampled)
        curves = items.table(centre, grids.curve_points(points), precise=True)
        table = _tabulated(items, table_draws, curves, points)
        if items.model.user_file:
            contract.check_table(items.model, table)

    problems = sampled.problems()
    if not error < grids.TOLERANCE:
        problems.append(
            f"The integral over the trait is too rough: with {len(grid.nodes)} nodes, the "
            f"log-likelihood is off by {error:.2g}, and must be within {grids.TOLERANCE}."
        )
    if missed := [rival for rival in rivals if _missed(rival, sampled)]:
        problems.append(
            f"The posterior has a second mode, with about {missed[0].share:.0%} of the mass, that "
            "the draws do not cover. Try another --gamma or another model."
        )
    if sufficient and items.model.user_file and not table.score_is_sufficient():
        problems.append("The sum score is sufficient at some parameter values only.")
    n_parameters = gradient.size - (0 if items.anchors else items.n_curve_sets - 1)
    return Posterior(
        mode, log_lik, sampled, table_draws, table, curves, n_parameters, error, tuple(problems)
    )
