"""Packing ratings needs no Stan."""

import numpy as np
from scipy.sparse import csr_array

from irtfish.core.dataset import Dataset
from irtfish.core.ratings import Ratings
from irtfish.core.structure import TestStructure as Structure
from irtfish.inference.rater_packing import pack_ratings


def test_more_raters_times_distinct_sheets_than_32_bits_can_count():
    n, structure = 50_000, Structure(np.full(8, 9))
    rows = structure.first_row + np.random.default_rng(1).integers(0, 9, (n, 8))
    columns = (np.arange(n)[:, None] * structure.n_rows + rows).ravel().astype(np.int32)
    entries = np.ones(8 * n, np.int8), columns, np.arange(0, 8 * n + 1, 8, dtype=np.int32)
    rated = csr_array(entries, (n, n * structure.n_rows))
    dataset = Dataset.plain(Ratings.of(structure, rated, np.ones(n, dtype=int)))
    assert pack_ratings(dataset, dataset, 1).arrays["irt_n_rated_rows"] == 8 * n
