"""How well each rater's ratings follow the model, and which raters are linked."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.special import ndtri

from irtfish.analysis.checks.curves import Curves
from irtfish.analysis.checks.reference import LEVEL, ratio
from irtfish.analysis.checks.sizes import FEWEST_ENDS, USUAL_INFIT
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.ratings import Ratings
from irtfish.core.table import ProbabilityTable, finite

ERRATIC, CENTRAL = "rates erratically", "avoids the ends of the scale"
# Averaging over the posterior takes some of a sum's variance away. Misfit must not take all of it.
_LEAST_VARIANCE = 0.25


def _by_size(labels: Ints) -> Ints:
    """Counted from 1, with the commonest first."""
    _, found, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray(np.argsort(np.argsort(-sizes, kind="stable"))[found] + 1)


def _joined_by(shared: Ints, ratings: Ratings) -> Ints:
    """(raters,) Their sets, if any two ratings with the same label (ratings,) join their raters."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    rater, someone = ratings.raters, np.zeros(shared.max() + 1, dtype=int)
    someone[shared] = rater
    links = coo_array(
        (np.ones(len(rater), bool), (someone[shared], rater)), (ratings.n_raters,) * 2
    )
    return _by_size(connected_components(links, directed=False)[1])


def subsets(ratings: Ratings) -> Ints:
    """(3, raters) The sets that chains of persons join, those that items join, and those of both.

    Two severities can be compared only within a set of the last kind. The largest of each is 1.
    """
    by_persons = _joined_by(np.repeat(np.arange(len(ratings)), ratings.answered), ratings)
    by_items = _joined_by(ratings.structure.item[ratings.rows], ratings)
    return np.array([by_persons, by_items, _by_size(by_persons * ratings.n_raters + by_items)])


def _terms(curves: Curves) -> Floats:
    """(7, rows, points) What a rating adds to each of a rater's sums.

    For the squared residual, and then for being in an end category: the value, its expectation and
    its variance. Last comes the squared standardised residual.
    """
    structure, prob = curves.structure, np.exp(curves.log_prob)
    top = structure.n_categories[structure.item] - 1
    is_end = (top > 1) & np.isin(structure.category / top, [0, 1])
    squared, _, standardised = curves.mean_square_terms

    def with_moments(values: Floats) -> list[Floats]:
        mean, square = (structure.sum_by_item(prob * values**n, 0)[structure.item] for n in (1, 2))
        return [values, mean, square - mean**2]

    ends = np.broadcast_to(1.0 * is_end[:, None], prob.shape)
    return np.array([*with_moments(squared), *with_moments(ends), standardised], dtype=np.float32)


def _sums(table: ProbabilityTable, dataset: Dataset) -> Floats:
    """(9, raters) Those of _terms, and then the posterior variances of the two departures."""
    assert table.severity is not None and isinstance(dataset.patterns, Ratings)
    terms = [_terms(Curves(table.structure, finite(x).astype(float))) for x in table.log_prob[0]]
    found = np.zeros((9, dataset.patterns.n_raters))
    for block in table.posteriors(dataset):
        ratings = dataset.patterns.take(block.index)
        sheets, of_group = ratings.sheets, terms[table.curve_set(block.group)]
        sums = ratings.by_sheet(of_group, table.severity[0], table.quadrature)
        weights = block.weights[0].T[sheets.pattern]
        means = np.einsum("tsp,sp->ts", sums, weights)
        departures = sums[[0, 3]] - sums[[1, 4]] - (means[[0, 3]] - means[[1, 4]])[..., None]
        variances = np.einsum("tsp,tsp,sp->ts", departures, departures, weights)
        for total, values in zip(found, [*means, *variances], strict=True):
            total += np.bincount(sheets.rater, values * sheets.patterns.counts, len(total))
    return found


def rater_fit(table: ProbabilityTable, dataset: Dataset) -> pd.DataFrame:
    """A row for each rater, at the posterior mean of the curves and the severities.

    As for items, each statistic is averaged over the persons' posteriors. Its z is about standard
    normal under the model.
    """
    ratings = dataset.patterns
    assert isinstance(ratings, Ratings)
    counts = np.repeat(ratings.counts, ratings.answered)
    given = np.bincount(ratings.raters, counts, ratings.n_raters)
    *sums, standardised, lost, lost_of_ends = _sums(table.averaged(), dataset)
    squares, expected, variance, ends, expected_ends, of_ends = sums
    sd = np.sqrt(np.maximum(variance - lost, _LEAST_VARIANCE * variance))
    sd_of_ends = np.sqrt(np.maximum(of_ends - lost_of_ends, _LEAST_VARIANCE * of_ends))
    # Squares take Wilson and Hilferty's cube root, which would make far too much of a count of 0.
    infit, spread = ratio(squares, expected), ratio(sd, 3 * expected)
    infit_z = ratio(np.cbrt(infit) - 1, spread) + spread
    ends_z = ratio(ends - expected_ends, sd_of_ends)
    beyond_chance = ndtri(1 - LEVEL / 2)
    is_erratic = (infit > USUAL_INFIT[1]) & (infit_z > beyond_chance)
    is_central = (ends < FEWEST_ENDS * expected_ends) & (ends_z < -beyond_chance)
    reasons = [
        "; ".join([ERRATIC] * int(a) + [CENTRAL] * int(b))
        for a, b in zip(is_erratic, is_central, strict=True)
    ]
    with_ends = given if table.structure.is_ordinal else 0 * given
    return pd.DataFrame(
        {
            "infit": infit,
            "infit_z": infit_z,
            "outfit": ratio(standardised, given),
            "ends": ratio(ends.round(), with_ends),
            "ends_expected": ratio(expected_ends, with_ends),
            "ends_z": ends_z,
            "flagged": is_erratic | is_central,
            "reason": reasons,
        }
    )
