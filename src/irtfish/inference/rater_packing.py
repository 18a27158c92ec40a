"""Pack ratings, as Stan's internal/data.stan describes."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from irtfish.cmdstan.files import stan_tuple
from irtfish.core.arrays import Bools, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import kinds, marks
from irtfish.core.ratings import Ratings
from irtfish.inference.item_data import bundle_data, rated_data
from irtfish.inference.packing import Blocks, group_totals, row_data
from irtfish.inference.trait_packing import pack_persons

# The work at each node that is summed over, in the units of Target.cost().
PER_LISTED, PER_MOVED = 0.001, 0.01  # row of a pattern, and row of a rater
_PER_BUNDLED = 0.15  # rating of a distinct sheet
# A longer sheet's log probability could fall out of the range of internal/frozen.stan.
_LONGEST_SHEET = 30


def _cost(rated: csr_array) -> float:
    return float(PER_LISTED * rated.nnz + PER_MOVED * len(np.unique(rated.indices)))


def _listed(ratings: Ratings) -> tuple[csr_array, dict[str, Any]]:
    """(patterns, raters · the table's rows) What each pattern adds up, and the table's data.

    That has a row for each category or, where it saves work, for each distinct sheet.
    """
    sheets = ratings.sheets
    first, kind = kinds(sheets.patterns.fingerprints(marks(ratings.structure.n_rows)))
    distinct, column = sheets.patterns.take(first), sheets.rater * np.int64(len(first)) + kind
    entries = np.ones(len(kind), np.int8), (sheets.pattern, column)
    by_sheet = csr_array(entries, (len(ratings), ratings.n_raters * len(first)))
    saving = _cost(ratings.rated) - _cost(by_sheet) - _PER_BUNDLED * distinct.chosen.nnz
    if saving < 0 or distinct.answered.max() > _LONGEST_SHEET:
        return ratings.rated, {}
    return by_sheet, bundle_data(ratings.structure, distinct.chosen)


def _no_columns(block: Ints) -> tuple[list[Ints], Bools]:
    """Each pattern lists its rows in a form of its own instead."""
    return [np.zeros(0, dtype=int)], np.zeros((0, len(block)), dtype=bool)


def pack_ratings(whole: Dataset, summed: Dataset, n_groups: int) -> Blocks:
    """Pack `summed`, which is `whole` itself or its patterns merged by score."""
    ratings = summed.patterns
    assert isinstance(ratings, Ratings)
    rated, of_table = _listed(ratings)
    blocks = pack_persons(summed, ratings.score, False, n_groups, _no_columns)
    members, fixed = blocks.members[::2], blocks.fixed.copy()
    fixed[1::2, 4], fixed[1::2, 5] = np.cumsum([1, *map(len, members[:-1])]), 1
    rated = rated[np.concatenate(members)]
    used, place = np.unique(rated.indices, return_inverse=True)
    arrays = {
        "irt_n_forms": len(ratings),
        "irt_n_form_features": rated.nnz,
        "irt_forms": stan_tuple(place + 1, rated.indptr, [0] * (n_groups + 1)),
        **of_table,
        **rated_data(ratings.n_raters, used, rated.shape[1] // ratings.n_raters),
    }
    if summed is not whole:
        totals = map(np.subtract, group_totals(whole, n_groups), group_totals(summed, n_groups))
        arrays |= row_data(ratings.structure, np.arange(ratings.structure.n_rows))
        arrays |= {"irt_sufficient": 1, "irt_totals": stan_tuple(*totals)}
    return replace(blocks, fixed=fixed, arrays=blocks.arrays | arrays)
