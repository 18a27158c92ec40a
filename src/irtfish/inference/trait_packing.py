"""Pack patterns for several traits, weights or raters, as Stan's internal/data.stan describes."""

from typing import Any

import numpy as np

from irtfish.cmdstan.files import stan_tuple
from irtfish.core.arrays import Ints
from irtfish.core.dataset import Dataset
from irtfish.core.ratings import Ratings
from irtfish.inference.packing import Blocks, column_data, no_responses, partition


def _listed(ratings: Ratings, order: Ints, n_groups: int) -> dict[str, Any]:
    """Each pattern's rows of the raters' table, as a form of its own."""
    rated = ratings.rated[order]
    return {
        "irt_n_forms": len(order),
        "irt_n_form_features": rated.nnz,
        "irt_forms": stan_tuple(
            np.searchsorted(ratings.used, rated.indices) + 1, rated.indptr, [0] * (n_groups + 1)
        ),
    }


def pack_traits(
    dataset: Dataset, row_trait: Ints, table_row: Ints, n_traits: int, n_groups: int
) -> Blocks:
    """`row_trait` (rows,) has each row's trait, and `table_row` its place in Stan's table."""
    patterns, covariates = dataset.patterns, dataset.predictors[:, n_groups - 1 :]
    numeric = np.column_stack([dataset.sizes, np.ones(len(dataset)), covariates])
    once = dataset.recounted(np.arange(len(dataset)), np.ones(len(dataset), dtype=int))
    groups, members, features, columns = [], [], [], []
    is_rated = isinstance(patterns, Ratings)
    for group, _, block in partition(once, patterns.score, by_form=not is_rated):
        chosen = patterns.chosen[block].toarray().T.astype(bool)
        used = chosen.any(axis=1) & (not is_rated)
        by_trait = [np.flatnonzero(used & (row_trait == trait)) for trait in range(n_traits)]
        features += [
            np.zeros(numeric.shape[1], dtype=int),
            *(table_row[rows] + 1 for rows in by_trait),
        ]
        columns.append((numeric[block].T, chosen[np.concatenate(by_trait)]))
        groups += [group] * (n_traits + 1)
        members += [block] * (n_traits + 1)
    sizes, none = np.array(list(map(len, features))), np.zeros(len(features), dtype=int)
    lengths = list(map(len, members))
    fixed = np.column_stack([none, lengths, np.cumsum(sizes) - sizes, sizes, none, none])
    arrays = no_responses(n_groups, covariates.shape[1]) | column_data(columns)
    if isinstance(patterns, Ratings):
        fixed[1::2, 4:] = np.column_stack([np.cumsum([1, *lengths[:-2:2]]), none[1::2] + 1])
        arrays |= _listed(patterns, np.concatenate(members[::2]), n_groups)
    blocks_before = np.searchsorted(groups, np.arange(n_groups + 1))
    return Blocks(dataset, tuple(members), fixed, blocks_before, np.concatenate(features), arrays)
