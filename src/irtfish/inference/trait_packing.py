"""Pack patterns for several traits or weights, as Stan's internal/data.stan describes."""

import numpy as np

from irtfish.core.arrays import Ints
from irtfish.core.dataset import Dataset
from irtfish.inference.packing import Blocks, column_data, no_responses, partition


def pack_traits(
    dataset: Dataset, location: Ints, row_trait: Ints, table_row: Ints, n_traits: int, n_groups: int
) -> Blocks:
    """`row_trait` (rows,) has each row's trait, and `table_row` its place in Stan's table.

    `location` (patterns,) orders the patterns. Without rows, there are no columns of responses.
    """
    patterns, covariates = dataset.patterns, dataset.predictors[:, n_groups - 1 :]
    numeric = np.column_stack([dataset.sizes, np.ones(len(dataset)), covariates])
    once = dataset.recounted(np.arange(len(dataset)), np.ones(len(dataset), dtype=int))
    groups, members, features, columns = [], [], [], []
    for group, _, block in partition(once, location, by_form=len(row_trait) > 0):
        chosen = patterns.chosen[block][:, : len(row_trait)].toarray().T.astype(bool)
        used = chosen.any(axis=1)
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
    blocks_before = np.searchsorted(groups, np.arange(n_groups + 1))
    return Blocks(dataset, tuple(members), fixed, blocks_before, np.concatenate(features), arrays)
