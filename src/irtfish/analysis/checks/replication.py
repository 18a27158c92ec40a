"""Replicate the data from the posterior, and compute the same statistics on every data set.

A replicated person keeps their covariates and their items, and takes a trait from their own
posterior. So the checks on items are not disturbed by a trait that is not quite normal, or by forms
that were aimed at the able or the weak. The score distribution is the check on the population, and
takes fresh traits from it.

Where responses chose the items, a replicate that keeps the items is not like the data. A sum of
residuals still has the mean that it has under the model, as each item was chosen before it was
answered, and about the spread that it has in the replicates. Nothing can be said of the counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np

from irtfish.analysis.checks.curves import Curves
from irtfish.analysis.checks.groups import Counts, Grouping
from irtfish.analysis.checks.panels import Panel
from irtfish.analysis.checks.plan import REPLICATES_PER_DRAW, CheckPlan
from irtfish.analysis.checks.reference import average, ratio
from irtfish.analysis.checks.residuals import Residuals, ResidualSums, population, trait_bins
from irtfish.analysis.replicates import draw_categories
from irtfish.core.arrays import Floats, Ints
from irtfish.core.table import ProbabilityTable, finite
from irtfish.system.threads import spread

_Record = TypeVar("_Record", Counts, Residuals)
_CELLS_FOR_A_THREAD = 12_000  # The smaller the arrays, the more of the time Python itself takes.


@dataclass(frozen=True)
class Replication:
    """Stacks have the observed data first along axis 0, and the replicates after it."""

    residuals: Residuals  # stack; the observed values are means over the draws
    counts: Counts  # stack
    scores: Ints  # stack of (sum scores,) the persons with each
    rest_score: Floats  # (items, rest groups) the mean observed rest score
    bins: Floats  # (points, bins) 0/1
    persons: Floats  # (versions, items, points) those who answered, spread over their posteriors
    expected: Floats  # (versions, items, points) the posterior mean of the expected score
    reliability: float  # the share of the trait's variance that lies between the posteriors


@dataclass(frozen=True)
class _AtDraw:
    """What one posterior draw adds. Each list has an entry for each replicate."""

    observed: Residuals
    residuals: list[Residuals]
    counts: list[Counts]
    scores: list[Ints]
    persons: Floats  # (versions, items, points)
    expected: Floats  # (versions, items, points)
    uncertainty: float  # the sum of the persons' posterior variances


def replicate(
    table: ProbabilityTable,
    generating: ProbabilityTable | None,
    plan: CheckPlan,
    rng: np.random.Generator,
) -> Replication:
    panels, grouping = plan.panels, Grouping(table.structure, plan.panels)
    draws = [table.take(np.array([draw])) for draw in plan.draws]
    sources = [generating and generating.take(np.array([draw])) for draw in plan.draws]
    share = np.mean([population(one, panels) for one in draws[:8]], axis=0)
    bins, centred = trait_bins(table.points, share), table.points - share @ table.points
    found = spread(
        lambda parts: _at_draw(*parts, plan, grouping, bins, centred),
        zip(draws, sources, rng.spawn(len(draws)), strict=True),
        most=1 + int(np.mean([panel.observed.size for panel in panels]) / _CELLS_FOR_A_THREAD),
    )
    observed = vars(_stacked([own.observed for own in found]))
    mean = Residuals(**{name: average(x).astype(np.float32) for name, x in observed.items()})
    data = [panel.observed for panel in panels]
    uncertainty = np.mean([own.uncertainty for own in found]) / plan.n_persons
    return Replication(
        residuals=_stacked([mean, *(copy for own in found for copy in own.residuals)]),
        counts=_stacked([grouping.count(data), *(copy for own in found for copy in own.counts)]),
        scores=np.vstack([_score_counts(panels, data), *(own.scores for own in found)]),
        rest_score=grouping.rest_score,
        bins=bins,
        persons=np.mean([own.persons for own in found], axis=0, dtype=float),
        expected=np.mean([own.expected for own in found], axis=0, dtype=float),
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


def _at_draw(
    one: ProbabilityTable,
    source: ProbabilityTable | None,
    rng: np.random.Generator,
    plan: CheckPlan,
    grouping: Grouping,
    bins: Floats,
    centred: Floats,
) -> _AtDraw:
    panels = plan.panels

    def seen_through(table: ProbabilityTable) -> tuple[ResidualSums, list[Floats], list[Floats]]:
        """The observed residuals, and each panel's log priors and posteriors."""
        curves = [Curves(table.structure, log_prob) for log_prob in finite(table.log_prob[0])]
        sums = ResidualSums(table, curves, len(plan.pairs))
        priors = [table.log_prior(panel.predictors, panel.group)[0] for panel in panels]
        pairs = zip(panels, priors, strict=True)
        return sums, priors, [sums.add(panel, panel.observed, prior) for panel, prior in pairs]

    # The observed residuals are taken at the same draws as the replicated ones. At the posterior
    # mean they would be smaller, having been fitted.
    observed, log_priors, posteriors = seen = seen_through(one)
    curves = observed.curves
    uncertainty = sum(np.sum(centred**2 @ x - (centred @ x) ** 2) for x in posteriors)
    generator, *traits = seen_through(source) if source else seen
    like_these, like_population = [], []
    for panel, log_prior, posterior in zip(panels, *traits, strict=True):
        answering = generator.curves[one.curve_set(panel.group)]
        like_these.append(_draw_scores(panel, answering, posterior, rng))
        like_population.append(_draw_scores(panel, answering, np.exp(log_prior), rng))

    residuals, counts = [], []
    for copy in zip(*like_these, strict=True):
        sums = ResidualSums(one, curves, len(plan.pairs))
        for panel, responses, log_prior in zip(panels, copy, log_priors, strict=True):
            sums.add(panel, responses, log_prior)
        residuals.append(sums.statistics(bins))
        counts.append(grouping.count(copy))
    return _AtDraw(
        observed.statistics(bins),
        residuals,
        counts,
        [_score_counts(panels, fresh) for fresh in zip(*like_population, strict=True)],
        one.structure.sum_by_item(observed.counts, axis=1),
        np.stack([version.mean for version in curves]),
        uncertainty,
    )


def _draw_scores(
    panel: Panel, curves: Curves, weights: Floats, rng: np.random.Generator
) -> list[Ints]:
    """Some copies of the scores (cells), with traits drawn by weights (points, persons or 1)."""
    beyond = np.triu(np.ones((len(weights), len(weights)), dtype=np.float32))[1:] @ weights
    beyond = np.broadcast_to(beyond, (len(beyond), panel.n_persons))
    copies = []
    for _ in range(REPLICATES_PER_DRAW):
        scores = draw_categories(panel.at(curves.above, draw_categories(beyond, rng)), rng)
        panel.masked(scores)
        copies.append(scores)
    return copies


def _score_counts(panels: Sequence[Panel], data: Sequence[Ints]) -> Ints:
    structure = panels[0].structure
    totals = [panel.by_person(scores) for panel, scores in zip(panels, data, strict=True)]
    return np.bincount(np.concatenate(totals), minlength=structure.n_rows - structure.n_items + 1)


def _stacked(records: Sequence[_Record]) -> _Record:
    first = records[0]
    return type(first)(*(np.stack([getattr(r, f.name) for r in records]) for f in fields(first)))
