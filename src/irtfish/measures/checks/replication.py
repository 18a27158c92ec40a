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

from irtfish.arrays import Floats, Ints
from irtfish.measures.checks.curves import Curves, finite
from irtfish.measures.checks.groups import Counts, Grouping
from irtfish.measures.checks.panels import Panel
from irtfish.measures.checks.plan import REPLICATES_PER_DRAW, Plan
from irtfish.measures.checks.reference import average, ratio
from irtfish.measures.checks.residuals import Residuals, ResidualSums, population, trait_bins
from irtfish.measures.replicates import draw_categories
from irtfish.measures.table import Table
from irtfish.threads import spread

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


def replicate(table: Table, plan: Plan, rng: np.random.Generator) -> Replication:
    panels, grouping = plan.panels, Grouping(table.layout, plan.panels)
    draws = [table.take(np.array([draw])) for draw in plan.draws]
    share = np.mean([population(one, panels) for one in draws[:8]], axis=0)
    bins, centred = trait_bins(table.points, share), table.points - share @ table.points
    found = spread(
        lambda pair: _at_draw(*pair, plan, grouping, bins, centred),
        zip(draws, rng.spawn(len(draws)), strict=True),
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
    one: Table,
    rng: np.random.Generator,
    plan: Plan,
    grouping: Grouping,
    bins: Floats,
    centred: Floats,
) -> _AtDraw:
    panels = plan.panels
    curves = [Curves(one.layout, log_prob) for log_prob in finite(one.log_prob[0])]
    log_priors = [one.log_prior(panel.design, panel.group)[0] for panel in panels]

    # The observed residuals are taken at the same draws as the replicated ones. At the posterior
    # mean they would be smaller, having been fitted.
    observed = ResidualSums(one, curves, len(plan.pairs))
    like_these, like_population, uncertainty = [], [], 0.0
    for panel, log_prior in zip(panels, log_priors, strict=True):
        own = curves[one.version(panel.group)]
        posterior = observed.add(panel, panel.observed, log_prior)
        uncertainty += np.sum(centred**2 @ posterior - (centred @ posterior) ** 2)
        like_these.append(_draw_scores(panel, own, posterior, rng))
        like_population.append(_draw_scores(panel, own, np.exp(log_prior), rng))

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
        one.layout.sum_by_item(observed.counts, axis=1),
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
    layout = panels[0].layout
    totals = [panel.by_person(scores) for panel, scores in zip(panels, data, strict=True)]
    return np.bincount(np.concatenate(totals), minlength=layout.n_rows - layout.n_items + 1)


def _stacked(records: Sequence[_Record]) -> _Record:
    first = records[0]
    return type(first)(*(np.stack([getattr(r, f.name) for r in records]) for f in fields(first)))
