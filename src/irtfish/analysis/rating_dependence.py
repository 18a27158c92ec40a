"""Measure how far a person's ratings depend on each other, and what that does to the reliability.

The model takes them as independent. But two raters of one item see the same piece of work, and one
rater carries an impression from item to item. On the trait's scale, each is an effect with a
variance. Those are estimated by one step of Fisher scoring from the fitted model, which is Rao's
MINQUE for the ratings' linear approximation. docs/method.md has the formulas.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.sparse import csr_array

from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.ratings import Ratings
from irtfish.core.table import PatternPosteriors, ProbabilityTable

_MOST_RATINGS = 60_000  # They give a reliability to about 0.005.
_FEWEST_RATED_TWICE = 10  # persons, without whom not even the interval could be trusted
_DRAWS = 2000  # of the variances, for an interval
# An effect is left out if the design has less than this share of the information that would fix it
# were the others known.
_LEAST_SHARE = 1e-4
# The effects: on all of a person's ratings, on each one by itself, on an item's, and on a sheet's.
_PERSON, _SINGLE, _ITEM, _SHEET = range(4)


@dataclass(frozen=True)
class RatingDependence:
    """None stands where the design cannot tell an effect from the trait."""

    work_sd: float | None  # of what raters see alike in one item of one person, beyond the trait
    halo_sd: float | None  # of one rater's impression of one person, across the items
    reliability_if_independent: float
    reliability: float
    reliability_lower: float  # of its 95% interval
    reliability_upper: float
    sd_factor: float  # by which the persons' posterior SDs fall short of their errors


def _of_block(
    table: ProbabilityTable, ratings: Ratings, block: PatternPosteriors, terms: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each pattern: the scores (4,) of the effects' variances, their information (4, 4), and
    sums of its ratings' information (5,): the total, and then that of its squares by each effect.
    """
    assert table.severity is not None
    n, rows = len(ratings), ratings.rows
    pattern, each = np.repeat(np.arange(n), ratings.answered), np.arange(len(rows))
    slope, information = ratings.by_rating(terms, table.severity[0], table.quadrature)
    weights = block.weights[0].T
    w = np.maximum(np.einsum("rp,rp->r", information, weights[pattern]), 0)
    keys = 0, each, table.structure.item[rows], ratings.raters
    members = [np.unique(pattern + n * key, return_inverse=True)[1] for key in keys]

    def by_pattern(values: Floats, whose: Ints = pattern) -> Floats:
        return np.asarray(np.bincount(whose, values, n), dtype=float)

    scores, shared = [], [np.bincount(member, w)[member] for member in members]
    for member in members:
        sums, whose = csr_array((np.ones(len(rows)), (member, each))) @ slope, 0 * np.unique(member)
        whose[member] = pattern
        squares = np.einsum("gp,gp,gp->g", sums, sums, weights[whose])
        scores.append(by_pattern(squares, whose) - by_pattern(w))
    total, lengths = by_pattern(w), [by_pattern(w * x) for x in shared]
    variance = 1 / (table.population.trait_sd[0, block.group] ** -2 + total)
    products = np.empty((n, 4, 4))
    for a, b in combinations_with_replacement(range(4), 2):
        both = shared[b if a in (_PERSON, b) else _SINGLE]
        products[:, a, b] = products[:, b, a] = (
            by_pattern(w * both)
            - 2 * variance * by_pattern(w * shared[a] * shared[b])
            + variance**2 * lengths[a] * lengths[b]
        )
    return np.column_stack(scores), products, np.column_stack([total, *lengths])


def _identified(information: Floats) -> list[int]:
    """The effects that the design tells apart. The earlier ones stand in for the others."""
    kept = [_PERSON]
    for effect in _SINGLE, _ITEM, _SHEET:
        overlap = information[effect, kept]
        explained = overlap @ np.linalg.solve(information[np.ix_(kept, kept)], overlap)
        if information[effect, effect] - explained > _LEAST_SHARE * information[effect, effect]:
            kept.append(effect)
    return kept


def rating_dependence(
    table: ProbabilityTable, dataset: Dataset, reliability: float, rng: np.random.Generator
) -> RatingDependence:
    """`reliability` is the model's own."""
    table = table.averaged().precise()
    dataset = dataset.thinned(max(int(_MOST_RATINGS / dataset.patterns.answered.mean()), 200))
    assert isinstance(dataset.patterns, Ratings)
    structure, slopes = table.structure, table.slopes()[0]
    of_items = structure.sum_by_item(np.exp(table.log_prob[0]) * slopes**2, axis=1)
    terms = np.stack([slopes, of_items[:, structure.item]], axis=1)
    scores, products, sums = (np.empty((len(dataset), *x)) for x in [(4,), (4, 4), (5,)])
    for block in table.posteriors(dataset):
        ratings, of_group = dataset.patterns.take(block.index), terms[table.curve_set(block.group)]
        at = block.index
        scores[at], products[at], sums[at] = _of_block(table, ratings, block, of_group)

    sizes, counts = dataset.sizes, dataset.patterns.counts
    information = np.tensordot(sizes, products, 1)
    rated_twice = counts @ (np.bincount(dataset.patterns.sheets.pattern) > 1)
    kept = _identified(information) if rated_twice >= _FEWEST_RATED_TWICE else [_PERSON]
    variances = np.zeros((1 + _DRAWS, 4))
    inverse = np.linalg.inv(information[np.ix_(kept, kept)])
    variances[:, kept] = inverse @ (sizes @ scores)[kept]
    influence = (scores - products @ variances[0])[:, kept] @ inverse
    covariance = (influence.T * sizes**2 / counts) @ influence
    variances[1:, kept] += rng.multivariate_normal(0 * covariance[0], covariance, _DRAWS)

    # A score is its prior mean, plus `shrinkage` times the information-weighted sum of residuals.
    share, prior = sizes / sizes.sum(), table.population.trait_sd[0, dataset.group] ** 2
    total, shrinkage = sums[:, 0], 1 / (1 / prior + sums[:, 0])
    centres = table.population.centres(dataset.predictors)[0]
    between = share @ (centres - share @ centres) ** 2
    of_trait = np.maximum(between + share @ prior + variances[:, _PERSON], 1e-9)
    as_fitted = between + share @ (shrinkage * total * prior)
    together = as_fitted + share @ (shrinkage * total) * variances[:, _PERSON]
    of_scores = np.maximum(as_fitted + variances @ (share * shrinkage**2 @ sums[:, 1:]), 1e-9)
    kept_share = together.clip(0) ** 2 / (of_scores * of_trait) * (between + share @ prior)
    corrected = reliability * np.minimum(kept_share / as_fitted, 1)
    error = (of_scores - 2 * together + of_trait)[0] / (share @ shrinkage)
    work, halo = (max(variances[0, x], 0) ** 0.5 if x in kept else None for x in (_ITEM, _SHEET))
    if work is None and halo is None:
        corrected[:], error = reliability, 1
    lower, upper = np.quantile(corrected[1:], [0.025, 0.975]).tolist()
    found = reliability, float(corrected[0]), lower, upper, float(max(error, 1) ** 0.5)
    return RatingDependence(work and float(work), halo and float(halo), *found)
