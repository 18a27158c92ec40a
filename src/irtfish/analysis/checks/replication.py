"""Replicate the data from the posterior, and compute the same statistics on every data set.

A replicated person keeps their covariates and their items, and takes a trait from their
posterior. So the checks on items are not disturbed by a trait that is not quite normal, or by forms
that were aimed at the able or the weak. The score distribution is the check on the population, and
takes fresh traits from it. Raters' sheets stand in for persons, and one person's move together.

Where responses chose the items, a replicate that keeps the items is not like the data. A sum of
residuals still has the mean that it has under the model, as each item was chosen before it was
answered, and about the spread that it has in the replicates. Nothing can be said of the counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np

from irtfish.analysis.checks.correlations import correlations
from irtfish.analysis.checks.curves import Curves
from irtfish.analysis.checks.groups import GroupCounts, Grouping
from irtfish.analysis.checks.panels import Panel, PanelData
from irtfish.analysis.checks.plan import REPLICATES_PER_DRAW, CheckPlan
from irtfish.analysis.checks.reference import average, ratio
from irtfish.analysis.checks.residuals import Residuals, ResidualSums, population_shares, trait_bins
from irtfish.core.arrays import Floats, Ints
from irtfish.core.table import ProbabilityTable, finite
from irtfish.system.threads import spread

_Record = TypeVar("_Record", GroupCounts, Residuals)
_CELLS_FOR_A_THREAD = 12_000  # The smaller the arrays, the more of the time Python itself takes.


@dataclass(frozen=True)
class Replication:
    """Stacks have the observed data first along axis 0, and the replicates after it."""

    residuals: Residuals  # stack; the observed values are means over the draws
    bin_residuals: Floats  # (draws, curve sets, items, bins) the observed ones at each draw
    correlations: Floats  # (pairs,) of the observed scores
    replicated_correlations: Floats  # (draws, 2, pairs) in two replicates at each draw
    counts: GroupCounts  # stack
    scores: Ints  # stack of (sum scores,) the persons with each
    rest_score: Floats  # (items, rest groups) the mean observed rest score
    bins: Floats  # (points, bins) 0/1
    persons: Floats  # (curve sets, items, points) those who answered, spread over their posteriors
    expected: Floats  # (curve sets, items, points) the posterior mean of the expected score
    reliability: float  # the share of the trait's variance that lies between the posteriors


@dataclass(frozen=True)
class _Observation:
    """The observed data at one draw. Each list has an array (points, persons) for each panel."""

    sums: ResidualSums
    log_priors: list[Floats]
    posteriors: list[Floats]


@dataclass(frozen=True)
class _AtDraw:
    """What one posterior draw adds. Each list has an entry for each replicate."""

    observed: Residuals
    residuals: list[Residuals]
    counts: list[GroupCounts]
    scores: list[Ints]
    correlations: list[Floats]  # of the first two replicates only
    persons: Floats  # (curve sets, items, points)
    expected: Floats  # (curve sets, items, points)
    uncertainty: float  # the sum of the persons' posterior variances


def replicate(
    table: ProbabilityTable,
    generating: ProbabilityTable | None,
    plan: CheckPlan,
    rng: np.random.Generator,
) -> Replication:
    panels, grouping = plan.panels, Grouping(table.structure, plan.panels)
    draws = [table.take(np.array([draw])) for draw in plan.draws]
    sources = [generating.take(np.array([draw])) if generating else None for draw in plan.draws]
    share = np.mean([population_shares(draw, panels) for draw in draws[:8]], axis=0)
    bins, centred = trait_bins(share), table.points - share @ table.points
    found = spread(
        lambda parts: _at_draw(*parts, plan, grouping, bins, centred),
        zip(draws, sources, rng.spawn(len(draws)), strict=True),
        most=1 + int(np.mean([panel.seen.size for panel in panels]) / _CELLS_FOR_A_THREAD),
    )
    observed = vars(_stacked([draw.observed for draw in found]))
    mean = Residuals(**{name: average(x).astype(np.float32) for name, x in observed.items()})
    data = [panel.observed for panel in panels]
    uncertainty = np.mean([draw.uncertainty for draw in found]) / plan.n_persons
    return Replication(
        residuals=_stacked([mean, *(copy for draw in found for copy in draw.residuals)]),
        bin_residuals=observed["bin_residual"],
        correlations=correlations(panels, data, plan.pairs),
        replicated_correlations=np.array([draw.correlations for draw in found]),
        counts=_stacked([grouping.count(data), *(copy for draw in found for copy in draw.counts)]),
        scores=np.vstack([_score_counts(panels, data), *(draw.scores for draw in found)]),
        rest_score=grouping.rest_score,
        bins=bins,
        persons=np.mean([draw.persons for draw in found], axis=0, dtype=float),
        expected=np.mean([draw.expected for draw in found], axis=0, dtype=float),
        reliability=float(1 - uncertainty / (share @ centred**2)),
    )


def recentred(replication: Replication) -> Replication:
    """With the replicates' residuals moved to the means that they have under any design."""

    def scaled(stack: Floats) -> Floats:
        return np.concatenate([stack[:1], ratio(stack[1:], average(stack[1:]))], dtype=stack.dtype)

    def shifted(stack: Floats) -> Floats:
        return np.concatenate([stack[:1], stack[1:] - average(stack[1:])], dtype=stack.dtype)

    residuals = replication.residuals
    moved = replace(
        residuals,
        infit=scaled(residuals.infit),
        outfit=scaled(residuals.outfit),
        q3=shifted(residuals.q3),
        bin_residual=shifted(residuals.bin_residual),
    )
    return replace(replication, residuals=moved)


def _observe(table: ProbabilityTable, plan: CheckPlan) -> _Observation:
    """`table` has one draw."""
    curves = [Curves(table.structure, log_prob) for log_prob in finite(table.log_prob[0])]
    sums, log_priors, posteriors = ResidualSums(table, curves, len(plan.pairs)), [], []
    for panel in plan.panels:
        log_priors.append(table.log_prior(panel.predictors, panel.group)[0])
        posteriors.append(sums.add(panel, panel.observed, log_priors[-1]))
    return _Observation(sums, log_priors, posteriors)


def _independent(
    panel: Panel,
    place: int,
    source: _Observation,
    table: ProbabilityTable,
    ranks: Floats | None,
    rng: np.random.Generator,
) -> list[list[PanelData]]:
    """Copies with traits from the persons' posteriors, and with traits from the population."""
    curves = source.sums.curves[table.curve_set(panel.group)]
    weights = source.posteriors[place], np.exp(source.log_priors[place])
    return [panel.copies(REPLICATES_PER_DRAW, curves, x, ranks, rng) for x in weights]


def _with_testlets(
    panel: Panel, table: ProbabilityTable, rng: np.random.Generator
) -> list[list[PanelData]]:
    posterior = np.empty((len(table.points), panel.n_persons))
    for block in table.posteriors(panel.dataset):
        posterior[:, block.index] = block.weights[0]
    weights = posterior, np.exp(table.log_prior(panel.predictors, panel.group)[0])
    return [panel.dependent_copies(REPLICATES_PER_DRAW, table, x, rng) for x in weights]


def _at_draw(
    table: ProbabilityTable,
    generating: ProbabilityTable | None,
    rng: np.random.Generator,
    plan: CheckPlan,
    grouping: Grouping,
    bins: Floats,
    centred: Floats,
) -> _AtDraw:
    """Both tables have one draw. `centred` is the points less the trait's mean."""
    # The observed residuals are taken at the same draws as the replicated ones. At the posterior
    # mean they would be smaller, having been fitted.
    panels, observed = plan.panels, _observe(table, plan)
    if generating and generating.structure.n_testlets:
        pairs = [_with_testlets(panel, generating, rng) for panel in panels]
    else:
        source = _observe(generating, plan) if generating else observed
        ranks = plan.ranks(rng)
        pairs = [
            _independent(panel, n, source, table, ranks, rng) for n, panel in enumerate(panels)
        ]
    like_these, like_population = zip(*pairs, strict=True)
    copies, residuals, counts = list(zip(*like_these, strict=True)), [], []
    for copy in copies:
        sums = ResidualSums(table, observed.sums.curves, len(plan.pairs))
        for panel, responses, log_prior in zip(panels, copy, observed.log_priors, strict=True):
            sums.add(panel, responses, log_prior)
        residuals.append(sums.statistics(bins))
        counts.append(grouping.count(copy))
    return _AtDraw(
        observed=observed.sums.statistics(bins),
        residuals=residuals,
        counts=counts,
        scores=[_score_counts(panels, fresh) for fresh in zip(*like_population, strict=True)],
        correlations=[correlations(panels, copy, plan.pairs) for copy in copies[:2]],
        persons=table.structure.sum_by_item(observed.sums.counts, axis=1),
        expected=np.stack([curves.mean for curves in observed.sums.curves]),
        uncertainty=sum(
            panel.observed.weighted(centred**2 @ weights - (centred @ weights) ** 2).sum()
            for panel, weights in zip(panels, observed.posteriors, strict=True)
        ),
    )


def _score_counts(panels: Sequence[Panel], data: Sequence[PanelData]) -> Ints:
    size = panels[0].structure.n_rows - panels[0].structure.n_items + 1
    totals = [panel.by_person(part.scores) for panel, part in zip(panels, data, strict=True)]
    return np.asarray(sum(part.tally(x, size) for part, x in zip(data, totals, strict=True)))


def _stacked(records: Sequence[_Record]) -> _Record:
    first = records[0]
    return type(first)(*(np.stack([getattr(r, f.name) for r in records]) for f in fields(first)))
