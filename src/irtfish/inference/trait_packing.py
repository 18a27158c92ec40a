"""Pack patterns for several traits or weights, as Stan's internal/data.stan describes."""

from collections.abc import Callable

import numpy as np

from irtfish.core.arrays import Bools, Ints
from irtfish.core.dataset import Dataset
from irtfish.inference.packing import Blocks, column_data, no_responses, partition

# For a block's patterns: the rows of Stan's table that each trait's columns stand for, counted
# from 1, and those columns (columns, patterns) of 0s and 1s.
ResponseColumns = Callable[[Ints], tuple[list[Ints], Bools]]


def pack_persons(
    dataset: Dataset, location: Ints, by_form: bool, n_groups: int, responses: ResponseColumns
) -> Blocks:
    """Each block's sizes and covariates, and after them a block for each trait.

    `location` (patterns,) orders the patterns.
    """
    covariates = dataset.predictors[:, n_groups - 1 :]
    numeric = np.column_stack([dataset.sizes, np.ones(len(dataset)), covariates])
    once = dataset.recounted(np.arange(len(dataset)), np.ones(len(dataset), dtype=int))
    groups, members, features, columns = [], [], [], []
    for group, _, block in partition(once, location, by_form):
        rows, chosen = responses(block)
        features += [np.zeros(numeric.shape[1], dtype=int), *rows]
        columns.append((numeric[block].T, chosen))
        groups += [group] * (1 + len(rows))
        members += [block] * (1 + len(rows))
    sizes, none = np.array(list(map(len, features))), np.zeros(len(features), dtype=int)
    lengths = list(map(len, members))
    fixed = np.column_stack([none, lengths, np.cumsum(sizes) - sizes, sizes, none, none])
    arrays = no_responses(n_groups, covariates.shape[1]) | column_data(columns)
    blocks_before = np.searchsorted(groups, np.arange(n_groups + 1))
    return Blocks(dataset, tuple(members), fixed, blocks_before, np.concatenate(features), arrays)


def pack_traits(
    dataset: Dataset, location: Ints, row_trait: Ints, table_row: Ints, n_traits: int, n_groups: int
) -> Blocks:
    """`row_trait` (rows,) has each row's trait, and `table_row` its place in Stan's table."""

    def responses(block: Ints) -> tuple[list[Ints], Bools]:
        chosen = dataset.patterns.chosen[block].toarray().T.astype(bool)
        used = chosen.any(axis=1)
        by_trait = [np.flatnonzero(used & (row_trait == trait)) for trait in range(n_traits)]
        return [table_row[rows] + 1 for rows in by_trait], chosen[np.concatenate(by_trait)]

    return pack_persons(dataset, location, True, n_groups, responses)
