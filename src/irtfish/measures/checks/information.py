"""Fisher information about the trait, from the table's slopes."""

import numpy as np
import pandas as pd

from irtfish.arrays import Floats
from irtfish.measures.checks.curves import finite
from irtfish.measures.checks.reference import ratio
from irtfish.measures.table import Table
from irtfish.patterns import Layout

_STENCIL = 7
_MOST_DRAWS = 400
_BLOCK_CELLS = 500_000


def derivative(values: Floats, spacing: float) -> Floats:
    """(..., points) The slope along the last axis, by sixth-order differences, as float64."""
    n_points = values.shape[-1]
    width = min(_STENCIL, n_points)
    nodes = np.arange(width)
    # Row j gives the slope at node j of the polynomial through all the nodes.
    powers = (nodes - nodes[:, None])[:, None, :] ** nodes[:, None]
    stencils = np.linalg.inv(powers.astype(np.float64))[:, :, 1]
    point = np.arange(n_points)
    first = np.clip(point - width // 2, 0, n_points - width)
    matrix = np.zeros((n_points, n_points))
    matrix[first[:, None] + nodes, point[:, None]] = stencils[point - first] / spacing
    return (finite(values).reshape(-1, n_points) @ matrix).reshape(values.shape)


def item_information(log_prob: Floats, layout: Layout, spacing: float) -> Floats:
    """(..., items, points) Fisher information, from log_prob (..., rows, points)."""
    return layout.sum_by_item(np.exp(log_prob) * derivative(log_prob, spacing) ** 2, axis=-2)


def information(table: Table) -> pd.DataFrame:
    """The information in all the items together, one row per version and point.

    Columns: version (the DIF group, else 0), trait (on the table's additive scale), information
    (posterior median), information_lower, information_upper (95% credible band), and
    standard_error, standard_error_lower, standard_error_upper (1 / sqrt of those).
    """
    log_prob = table.log_prob[:_MOST_DRAWS]
    size = max(1, _BLOCK_CELLS // log_prob[0].size)
    totals = [
        item_information(log_prob[start : start + size], table.layout, table.spacing).sum(axis=2)
        for start in range(0, len(log_prob), size)
    ]
    bands = np.quantile(np.concatenate(totals), [0.5, 0.025, 0.975], axis=0).reshape(3, -1)
    errors = ratio(np.ones(1), np.sqrt(bands))
    n_versions = log_prob.shape[1]
    return pd.DataFrame(
        {
            "version": np.repeat(np.arange(n_versions), len(table.points)),
            "trait": np.tile(table.points, n_versions),
            "information": bands[0],
            "information_lower": bands[1],
            "information_upper": bands[2],
            "standard_error": errors[0],
            "standard_error_lower": errors[2],
            "standard_error_upper": errors[1],
        }
    )
