"""Replicate the data from the posterior, and compute the same statistics on every data set.

A replicated person keeps their covariates and their items, and takes a trait from their own
posterior. So the checks on items are not disturbed by a trait that is not quite normal, or by forms
that were aimed at the able or the weak. The score distribution is the check on the population, and
takes fresh traits from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.measures.checks.curves import Curves, finite
from irtfish.measures.checks.groups import Counts, Grouping
from irtfish.measures.checks.panels import Panel
from irtfish.measures.checks.plan import REPLICATES_PER_DRAW, Plan
from irtfish.measures.checks.reference import average
from irtfish.measures.checks.residuals import Residuals, ResidualSums, population, trait_bins
from irtfish.measures.replicates import draw_categories
from irtfish.measures.table import Table

_Record = TypeVar("_Record", Counts, Residuals)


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


def replicate(table: Table, plan: Plan, rng: np.random.Generator) -> Replication:
    layout, panels = table.layout, plan.panels
    grouping = Grouping(layout, panels)
    share = np.mean([population(table.take(np.array([d])), panels) for d in plan.draws[:8]], axis=0)
    bins = trait_bins(table.points, share)
    data = [panel.observed for panel in panels]
    observed, replicated = [], []
    counts, scores = [grouping.count(data)], [_score_counts(panels, data)]
    persons = np.zeros(table.log_prob.shape[1:])
    expected = np.zeros((table.log_prob.shape[1], layout.n_items, len(table.points)))
    centred, uncertainty = table.points - share @ table.points, 0.0

    for draw in plan.draws:
        one = table.take(np.array([draw]))
        curves = [Curves(layout, log_prob) for log_prob in finite(one.log_prob[0])]
        own_curves = [curves[one.version(panel.group)] for panel in panels]
        log_priors = [one.log_prior(panel.design, panel.group)[0] for panel in panels]

        # The observed residuals are taken at the same draws as the replicated ones. At the
        # posterior mean they would be smaller, having been fitted.
        sums = ResidualSums(one, curves, len(plan.pairs))
        like_these, like_population = [], []
        for panel, own, log_prior in zip(panels, own_curves, log_priors, strict=True):
            posterior = sums.add(panel, panel.observed, log_prior)
            uncertainty += np.sum(centred**2 @ posterior - (centred @ posterior) ** 2)
            like_these.append(_draw_scores(panel, own, posterior, rng))
            like_population.append(_draw_scores(panel, own, np.exp(log_prior), rng))
        observed.append(sums.statistics(bins))
        persons += sums.counts
        expected += [version.mean for version in curves]

        scores.extend(_score_counts(panels, fresh) for fresh in zip(*like_population, strict=True))
        for copy in zip(*like_these, strict=True):
            sums = ResidualSums(one, curves, len(plan.pairs))
            for panel, responses, log_prior in zip(panels, copy, log_priors, strict=True):
                sums.add(panel, responses, log_prior)
            replicated.append(sums.statistics(bins))
            counts.append(grouping.count(copy))

    at_draws = vars(_stacked(observed))
    mean = Residuals(**{name: average(x).astype(np.float32) for name, x in at_draws.items()})
    return Replication(
        residuals=_stacked([mean, *replicated]),
        counts=_stacked(counts),
        scores=np.stack(scores),
        rest_score=grouping.rest_score,
        bins=bins,
        persons=layout.sum_by_item(persons, axis=1) / len(plan.draws),
        expected=expected / len(plan.draws),
        reliability=1 - uncertainty / (len(plan.draws) * plan.n_persons * share @ centred**2),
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
