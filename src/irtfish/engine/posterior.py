"""The whole computation: mode, grid, draws, their checks, and the probability table."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from irtfish.arrays import Floats
from irtfish.engine import anchor_error, contract, importance, nuts
from irtfish.engine import approximation as approximations
from irtfish.engine import grid as grids
from irtfish.engine import mode as modes
from irtfish.engine.approximation import Approximation, Rival
from irtfish.engine.dif import centred
from irtfish.engine.draws import Draws
from irtfish.engine.items import ItemModel
from irtfish.engine.metric import anchors_metric
from irtfish.engine.mode import Peak
from irtfish.engine.program import StanFailure
from irtfish.engine.sampled import Sampled
from irtfish.engine.target import telling_draws
from irtfish.measures.table import Sample, Table
from irtfish.options import Running

# Target.cost() above which NUTS takes longer than the rest of a fit.
_SLOW_GRADIENT = 80
_TABLE_CELLS = 600_000
_MOST_RUNS = 3


@dataclass(frozen=True)
class Posterior:
    sampled: Sampled
    table: Table  # at some of the draws
    fitted_table: Table  # the same, but with any anchors at their fixed values
    anchor_draws: Mapping[str, Floats]  # by variable, (draws, values); empty if they are exact
    curves: Table  # at the mode, over a wider range of the trait
    sufficient: bool  # the sum score says all about the trait
    mode_log_lik: float
    n_parameters: int  # that the likelihood can tell apart
    grid_nodes: int
    grid_error: float
    problems: tuple[str, ...]


def _prepared(peak: Peak, approximation: Approximation | None) -> Peak:
    """Tighten the grid until it is good enough around the mode too, with room to spare."""
    if approximation is None:
        return peak
    target, around = peak.target, telling_draws(approximation.draws.take(slice(400)), 4)
    for _ in range(3):
        if not (target.can_tighten and target.grid_error(around) > grids.TOLERANCE / 2):
            break
        target = target.redesigned(peak.mode.values, 1)
    return replace(peak, target=target)


def _sample(
    peak: Peak, approximation: Approximation | None, running: Running, n_parameters: int, care: int
) -> Sampled:
    if running.method != "nuts":
        cause = "The posterior has no usable normal approximation"
        result = None
        if approximation and approximation.is_laplace:
            with suppress(StanFailure):  # Stan cannot evaluate a proposal that lies too far out.
                result = importance.sample(peak, approximation, running)
        if result:
            if running.method == "importance" or not result.problems():
                return result
            cause = f"Importance sampling was not trusted (Pareto k {result.pareto_k:.2f})"
        peak.target.program.workers.progress.notice(f"{cause}, so NUTS takes over.")
    return nuts.sample(peak, approximation, running, n_parameters, care)


def _missed(rival: Rival, sampled: Sampled) -> bool:
    """Whether the draws stayed away from another mode."""
    low, high = np.quantile(sampled.draws.reported().values, [0.01, 0.99], axis=0)
    values = rival.values.reported().values[0]
    return sampled.method != "nuts" or bool(((values < low) | (values > high)).any())


def _table_size(items: ItemModel, sample: Sample, n_points: int) -> int:
    """How many draws to tabulate. The fewer the persons, the more each one's LOO term varies."""
    cells = items.n_versions * items.layout.n_rows * n_points
    n_persons = sample.patterns.n_persons
    fewest = 100 if n_persons >= 2000 or cells > 50_000 else 200
    return int(np.clip(_TABLE_CELLS // cells, fewest, 1000 if n_persons < 150 else 400))


def _table_draws(sampled: Sampled, n: int, rng: np.random.Generator) -> Draws:
    """Draws spread evenly over the log-likelihood, which steadies the criteria, then shuffled."""
    order = np.argsort(sampled.log_lik, kind="stable")
    n = min(n, len(order))
    return sampled.draws.take(
        rng.permutation(order[((np.arange(n) + 0.5) * len(order) / n).astype(int)])
    )


def compute(items: ItemModel, sample: Sample, running: Running) -> Posterior:
    progress = items.program.workers.progress
    with progress.stage("mode", "Finding the posterior mode"):
        anchors, metric = items.anchors, anchors_metric(items)
        items = replace(items, anchors=anchors and metric.centred(anchors))
        sufficient = contract.probe(items).score_is_sufficient()
        kernel = sample.stand_ins(sufficient)[0]
        peaks = modes.peaks(items, sample, kernel)
        peak = peaks[0]
        if items.model.own_file:
            contract.check_mode(items, peak.mode)
        n_parameters = len(items.log_prior(peak.mode.values).names) - 1
        small = n_parameters <= approximations.MOST_FOR_HESSIAN
        if running.method == "auto" and (peak.target.cost() < _SLOW_GRADIENT or not small):
            running = replace(running, method="nuts")
        n_draws = 400 if running.method == "nuts" else importance.proposals_wanted(running)
        # The masses of several modes need exact Hessians.
        laplace = approximations.laplace if peaks[1:] else approximations.quick_laplace
        approximation = laplace(peak, n_draws) if small else None
        rivals = approximations.rivals(peaks, approximation)
        if rivals and running.method == "auto":
            running = replace(running, method="nuts")
        if not small:
            approximation = approximations.diagonal(peak)
        peak = _prepared(peak, approximation)

    care = 0
    for run in range(_MOST_RUNS):
        sampled = _sample(peak, approximation, running, n_parameters, care)
        if sampled.method == "nuts":  # A second run need not learn this again.
            care, running = sampled.care, replace(running, method="nuts")
        with progress.stage("grid", "Checking the grid at posterior draws"):
            audited = telling_draws(sampled.draws, 12)
            error = peak.target.grid_error(audited)
            if error < grids.TOLERANCE or run == _MOST_RUNS - 1 or not peak.target.can_tighten:
                break
            progress.notice(f"The grid was off by {error:.2g}. Sampling again on a finer one.")
            target = peak.target.redesigned(peak.mode.values, 1)
            while target.can_tighten and target.grid_error(audited) > grids.TOLERANCE / 10:
                target = target.redesigned(peak.mode.values, 1)
            peak = replace(peak, target=target)

    with progress.stage("table", "Tabulating the response probabilities"):
        grid, mode = peak.target.grid, peak.mode.values
        typical = sampled.draws.take(slice(None, None, max(len(sampled.draws) // 200, 1)))
        points = grids.output_points(items, kernel, typical, mode, grid)
        n_table = _table_size(items, sample, len(points))
        table_draws = _table_draws(sampled, n_table, items.program.rng)
        table = fitted_table = items.table(table_draws, points)
        centre = centred(mode, sampled.dif_origins)
        curves = items.table(centre, grids.curve_points(points), precise=True)
        if items.model.own_file:
            contract.check_table(items.model, table)

    problems = sampled.problems()
    if not error < grids.TOLERANCE:
        problems.append(
            f"The integral over the trait is too rough: with {len(grid.nodes)} nodes, the "
            f"log-likelihood is off by {error:.2g}, and must be within {grids.TOLERANCE}."
        )
    problems += [
        f"The posterior has a second mode, with about {rival.share:.0%} of the mass, that the "
        "draws do not cover. Try another --gamma or another model."
        for rival in rivals
        if _missed(rival, sampled)
    ][:1]
    if sufficient and items.model.own_file and not table.score_is_sufficient():
        problems.append("The sum score is sufficient at some parameter values only.")
    anchor_draws: Mapping[str, Floats] = {}
    if anchors and anchors.errors and not items.modelling.exact_anchors:
        with progress.stage("anchors", "Adding the anchors' own uncertainty"):
            carried = anchor_error.carried(peak, sampled.draws, table_draws, table, sample)
            sampled, table = replace(sampled, draws=carried.draws), carried.table
            anchor_draws = anchor_error.anchor_draws(anchors, carried.error_draw)
    return Posterior(
        metric.restored_draws(sampled),
        metric.restored_table(table),
        metric.restored_table(fitted_table),
        anchor_draws,
        metric.restored_table(curves),
        sufficient,
        float(mode.scalar("irt_log_lik")[0]),
        n_parameters - (0 if items.anchors else items.n_versions - 1),
        len(grid.nodes),
        error,
        tuple(problems),
    )
