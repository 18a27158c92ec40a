"""The whole computation: mode, grid, draws, their checks, and the probability table."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from irtfish.analysis.criteria import pattern_log_lik
from irtfish.analysis.dif import centred, slope_reference
from irtfish.cmdstan.program import StanFailure
from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.draws import Draws
from irtfish.core.selection import representative
from irtfish.core.table import ProbabilityTable
from irtfish.errors import InputError
from irtfish.inference import approximation as approximations
from irtfish.inference import contract, importance, nuts
from irtfish.inference import grid as grids
from irtfish.inference.approximation import Approximation, Rival
from irtfish.inference.curvature import MOST_FOR_HESSIAN, Curvature
from irtfish.inference.integral_audit import MOST_SHIFT, largest_shift
from irtfish.inference.item_model import ItemModel
from irtfish.inference.mode import Mode, find_modes
from irtfish.inference.tabulation import precise_table, table_size, tabulated
from irtfish.inference.target import draws_to_audit
from irtfish.inference.trust import PosteriorDraws
from irtfish.options import Running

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
    pattern_log_lik: Floats | None = None  # (draws, patterns) at all the draws, under --log-lik
    integral_shift: float | None = None  # with several traits
    curvature: Curvature | None = None  # at the mode, if the proposals had it

    @property
    def sufficient(self) -> bool:
        """Whether the sum score says all about the trait."""
        return self.mode.target.blocks.sufficient


def _tightened(mode: Mode, audited: Draws, allowed: float, most_times: int) -> Mode:
    """With a grid whose error at these draws is within what is allowed, if that can be had."""
    target = mode.target
    for _ in range(most_times):
        if not target.can_tighten or (errors := target.grid_errors(audited)).max() <= allowed:
            break
        target = target.tightened(mode.values, audited, errors)
    return replace(mode, target=target)


def _approximated(mode: Mode, running: Running) -> Approximation | None:
    """With a grid that serves its draws, with room to spare."""
    found = approximations.around_mode(replace(mode, target=mode.target.filled(mode.values)))
    if not found:
        return None
    collapsed = (
        mode.target.items.is_pooled and found.proposal and found.proposal.shows_pooling_collapse
    )
    if collapsed and running.method != "importance":
        found = approximations.around_typical_draw(found)
    audited = draws_to_audit(grids.within_reach(mode.target.items, found.draws), 4)
    return replace(found, centre=_tightened(found.centre, audited, grids.TOLERANCE / 2, 4))


def _sample(
    mode: Mode, approximation: Approximation | None, running: Running, first_attempt: int
) -> PosteriorDraws:
    if running.method != "nuts":
        proposal, result = approximation.proposal if approximation else None, None
        cause = "No approximation to the posterior is close enough for importance sampling"
        if proposal and (running.method == "importance" or proposal.is_promising):
            with suppress(StanFailure):  # Stan cannot evaluate a proposal that lies too far out.
                result = importance.sample(mode, proposal, running)
        if result:
            if running.method == "importance" or not result.problems():
                return result
            cause = f"Importance sampling was not trusted (Pareto k {result.pareto_k:.2f})"
        mode.target.items.progress.discard("sampling")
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
            error = float(mode.target.grid_errors(audited).max())
            if error < grids.TOLERANCE or run == _MOST_RUNS - 1 or not mode.target.can_tighten:
                break
            progress.notice(f"The grid was off by {error:.2g}. Sampling again on a finer one.")
            progress.discard("sampling")
            # The next draws may lie further out, and a third run of NUTS would be dear.
            spare = 10 if sampled.method == "nuts" else 2
            mode = _tightened(mode, audited, grids.TOLERANCE / spare, 6)
    return sampled, mode, error


def _missed(rival: Rival, sampled: PosteriorDraws) -> bool:
    """Whether the draws stayed away from another mode."""
    low, high = np.quantile(sampled.draws.reported().values, [0.01, 0.99], axis=0)
    values = rival.values.reported().values[0]
    return sampled.method != "nuts" or bool(((values < low) | (values > high)).any())


def _point_estimate(mode: Mode, sampled: PosteriorDraws) -> tuple[Draws, float]:
    """The mode, or the mean if pooling has left the mode the worse fit. Also its log-likelihood."""
    at_mode = float(mode.values.log_lik[0])
    if mode.target.items.is_pooled:
        draws = sampled.draws.parameters()
        mean = replace(draws, values=draws.values.mean(axis=0, keepdims=True))
        with suppress(StanFailure):  # The mean of a unit_vector is none.
            if (at_mean := float(mode.target.log_lik(mean)[0])) > at_mode + _CLEARLY_BETTER:
                return mean, at_mean
    return centred(mode.values, sampled.dif_origins), at_mode


def _log_lik_at_every_draw(
    draws: Draws, dataset: Dataset, table_at: Callable[[Draws], ProbabilityTable], at_once: int
) -> Floats:
    """(draws, patterns) Repeated draws stand next to each other, and are computed once."""
    is_new = np.r_[True, np.diff(draws.values, axis=0).any(axis=1)]
    parts = np.array_split(np.flatnonzero(is_new), -(-is_new.sum() // at_once))
    found = [pattern_log_lik(table_at(draws.take(x)), dataset).astype(np.float32) for x in parts]
    return np.asarray(np.vstack(found)[np.cumsum(is_new) - 1])


def _explored(
    items: ItemModel, dataset: Dataset, sufficient: bool, running: Running
) -> tuple[list[Mode], Approximation | None]:
    """The modes, best first, and the posterior's rough shape around the first.

    A group's unit rests on the items whose slopes are free of DIF. Where that shape shows some that
    are not, the work is done again without them.
    """
    modes = find_modes(items, dataset, sufficient)
    approximation = _approximated(modes[0], running)
    if approximation and items.slope_weights.any() and items.slope_reference is None:
        weights = slope_reference(
            approximation.draws, items.slope_weights > 0, items.structure.traits
        )
        if ((weights > 0) != (items.slope_weights > 0)).any():
            return _explored(replace(items, slope_reference=weights), dataset, sufficient, running)
    return modes, approximation


def _refuse_too_many(items: ItemModel) -> None:
    """A design's errors need the whole Hessian."""
    size = len(items.prior.unconstrained(items.prior.at(0.1))) if items.is_weighted else 0
    if size > MOST_FOR_HESSIAN:
        raise InputError(
            f"With a sampling design, a model may have at most {MOST_FOR_HESSIAN:,} parameters, "
            f"and this one has {size:,}. Fit fewer items or traits at once."
        )


def compute(items: ItemModel, dataset: Dataset, running: Running) -> Posterior:
    with items.progress.stage("mode", "Finding the posterior mode"):
        sufficient = contract.probe(items).score_is_sufficient() and items.can_merge_by_score
        _refuse_too_many(items)
        modes, approximation = _explored(items, dataset, sufficient, running)
        mode, items = modes[0], modes[0].target.items
        log_prior, gradient = items.prior.values_and_gradients(mode.values)
        if items.model.user_file:
            contract.check_mode(items.model, mode.values, log_prior[0])
        rivals = approximations.rivals(modes)
        if rivals and running.method == "auto":
            running = replace(running, method="nuts")
        if approximation:
            mode = approximation.centre
    sampled, mode, error = _sample_on_a_good_grid(mode, approximation, running)

    with items.progress.stage("table", "Tabulating the response probabilities"):
        grid, draws = mode.target.grid, sampled.draws
        typical = draws.take(slice(None, None, max(len(draws) // 200, 1)))
        points = grids.output_points(items, mode.target.dataset, typical, mode.values, grid)
        n_draws = min(table_size(items, dataset, len(points)), len(draws))
        table_draws = draws.take(representative(draws, sampled.log_lik, n_draws, items.program.rng))
        centre, log_lik = _point_estimate(replace(mode, values=modes[0].values), sampled)
        curves = precise_table(items, centre, grids.curve_points(points))
        table_at = partial(tabulated, items, centre=centre, curves=curves, points=points)
        table = table_at(table_draws)
        log_liks = None
        if running.log_lik:
            log_liks = _log_lik_at_every_draw(draws, dataset, table_at, n_draws)
        if items.model.user_file:
            contract.check_table(items.model, items.table(table_draws.take(slice(20)), points))

    problems, shift = sampled.problems(), None
    if items.structure.trait is not None:
        with items.progress.stage("grid", "Checking the integral over the traits"):
            shift = largest_shift(table, dataset, items.program.rng)
        if not shift < MOST_SHIFT:
            problems.append(
                f"The integral over the traits is too rough: a more exact one could move an "
                f"estimate by {shift:.2f} SDs, and the limit is {MOST_SHIFT}. That happens where "
                "traits have few items and are closely related. Merge such traits, or fit them as "
                "testlets of one trait with --testlet."
            )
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
    origins_and_units = (items.n_curve_sets - 1) * (1 + items.modelling.slopes)  # which DIF repeats
    n_parameters = gradient.size - (
        0 if items.anchors else origins_and_units * items.structure.n_traits
    )
    n_parameters -= items.n_raters > 0  # The severities' mean is none.
    return Posterior(
        mode,
        log_lik,
        sampled,
        table_draws,
        table,
        curves,
        n_parameters,
        error,
        tuple(problems),
        log_liks,
        shift,
        approximation.proposal.curvature if approximation and approximation.proposal else None,
    )
