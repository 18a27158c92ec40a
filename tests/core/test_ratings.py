"""Sums over ratings, and their merging, in random designs."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from irtfish.core.dataset import Dataset
from irtfish.core.quadrature import Quadrature
from irtfish.core.ratings import Ratings
from irtfish.core.structure import TestStructure as Structure

STRUCTURE = Structure(np.array([3, 2, 4]))


def design(seed, persons, raters):
    """The ratings, and their codes (persons, raters, items) with -1 for none."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, STRUCTURE.n_categories, (persons, raters, 3))
    given = (rng.random((persons, raters, 1)) < 1 / raters) & (rng.random(codes.shape) < 0.9)
    given[np.arange(persons), np.arange(persons) % raters, 0] = True
    person, rater, item = np.nonzero(given)
    column = rater * STRUCTURE.n_rows + STRUCTURE.first_row[item] + codes[given]
    entries = np.ones(len(person), np.int8), (person, column)
    rated = csr_array(entries, (persons, raters * STRUCTURE.n_rows))
    return Ratings.of(STRUCTURE, rated, rng.integers(1, 4, persons)), np.where(given, codes, -1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("persons", "raters"), [(200, 3), (20, 15)])
def test_each_rater_sees_a_cubic_at_the_trait_less_the_severity(seed, persons, raters):
    ratings, codes = design(seed, persons, raters)
    rng, points = np.random.default_rng(seed), np.linspace(-6, 6, 41)
    severity, size = rng.uniform(-1, 1, raters), rng.normal(size=STRUCTURE.n_rows)
    arguments = size[:, None] * points**3, severity, Quadrature(points)
    of_rating = np.where(codes >= 0, size[STRUCTURE.first_row + codes], 0)[..., None]
    exact = of_rating * (points[8:-8] - severity[:, None, None]) ** 3
    assert ratings.by_rating(*arguments)[:, 8:-8] == pytest.approx(exact[codes >= 0])
    assert ratings.by_sheet(*arguments)[:, 8:-8] == pytest.approx(
        exact.sum(axis=2)[(codes >= 0).any(axis=2)]
    )
    assert ratings.summed(*arguments)[:, 8:-8] == pytest.approx(exact.sum(axis=(1, 2)))


@pytest.mark.parametrize("seed", range(5))
def test_patterns_are_merged_just_where_each_rater_gave_the_same_items_and_sum(seed):
    ratings, codes = design(seed, 400, 3)
    merged, merged_into = Dataset.plain(ratings).merged_by_score(sufficient=True)
    facts = np.dstack([codes >= 0, codes.clip(0).sum(axis=2)])
    assert len(merged) == len(np.unique(facts, axis=0)) < len(ratings)
    by_row = merged.patterns.rated.toarray().reshape(len(merged), 3, -1)
    kept = np.dstack([STRUCTURE.sum_by_item(by_row, axis=2), by_row @ STRUCTURE.category])
    assert (kept[merged_into] == facts).all()
    assert (merged.patterns.counts == np.bincount(merged_into, ratings.counts)).all()
