"""Fisher information about the trait, from the table's slopes."""

import numpy as np
import pandas as pd

from irtfish.analysis.checks.reference import ratio
from irtfish.core.arrays import Floats
from irtfish.core.quadrature import Quadrature
from irtfish.core.structure import TestStructure
from irtfish.core.table import ProbabilityTable, finite

_MOST_DRAWS = 400  # enough for the ends of a band that is only drawn
_BLOCK_CELLS = 500_000  # of the table at once, to bound memory


def item_information(log_prob: Floats, structure: TestStructure, quadrature: Quadrature) -> Floats:
    """(..., items, points) Fisher information, from log_prob (..., rows, points)."""
    slope = quadrature.derivative(finite(log_prob))
    return structure.sum_by_item(np.exp(log_prob) * slope**2, axis=-2)


def information(table: ProbabilityTable) -> pd.DataFrame:
    """The information in all the items together, one row per curve set and point.

    Columns: version (the DIF group, else 0), trait (on the table's additive scale), information
    (posterior median), information_lower, information_upper (95% credible band), and
    standard_error, standard_error_lower, standard_error_upper (1 / sqrt of those).
    """
    log_prob = table.log_prob[:_MOST_DRAWS]
    size = max(1, _BLOCK_CELLS // log_prob[0].size)
    totals = []
    for start in range(0, len(log_prob), size):
        block = log_prob[start : start + size]
        totals.append(item_information(block, table.structure, table.quadrature).sum(axis=2))
    bands = np.quantile(np.concatenate(totals), [0.5, 0.025, 0.975], axis=0).reshape(3, -1)
    errors = ratio(np.ones(1), np.sqrt(bands))
    n_curve_sets = log_prob.shape[1]
    return pd.DataFrame(
        {
            "version": np.repeat(np.arange(n_curve_sets), len(table.points)),
            "trait": np.tile(table.points, n_curve_sets),
            "information": bands[0],
            "information_lower": bands[1],
            "information_upper": bands[2],
            "standard_error": errors[0],
            "standard_error_lower": errors[2],
            "standard_error_upper": errors[1],
        }
    )
