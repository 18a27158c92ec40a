"""Draw responses from a probability table."""

import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.measures.table import Table
from irtfish.patterns import Layout

_BLOCK_CELLS = 1_000_000


def exceedance(log_prob: Floats, layout: Layout) -> Floats:
    """(steps, items, points) P(response > step), from log_prob (rows, points).

    It is 0 for the steps that an item with fewer categories lacks.
    """
    prob = np.zeros((layout.n_categories.max(), layout.n_items, log_prob.shape[1]), np.float32)
    prob[layout.category, layout.item] = np.exp(log_prob)
    for category in range(len(prob) - 2, 0, -1):
        prob[category] += prob[category + 1]
    return prob[1:]


def draw_categories(above: Floats, rng: np.random.Generator) -> Ints:
    """(...) int16 categories counted from 0, given P(response > step) as (steps, ...)."""
    uniform = rng.random(above.shape[1:], dtype=np.float32)
    return np.asarray((uniform < above).sum(axis=0, dtype=np.int16))


def draw_responses(
    table: Table, trait: Floats, rng: np.random.Generator, group: int = 0, draw: int = 0
) -> Ints:
    """(persons, items) int16 categories counted from 0, for persons of one group.

    `trait` (persons,) may fall between the table's points, where the probabilities are
    interpolated by cubics. Beyond the last point they stay as they are there.
    """
    above = exceedance(table.log_prob[draw, table.version(group)], table.layout)
    above = np.ascontiguousarray(above.transpose(0, 2, 1))
    responses = np.empty((len(trait), table.layout.n_items), dtype=np.int16)
    size = max(1, _BLOCK_CELLS // table.layout.n_rows)
    for start in range(0, len(trait), size):
        part = slice(start, start + size)
        first, weights = _cubic_weights(table, trait[part])
        between = sum(above[:, first + node] * weights[node, :, None] for node in range(4))
        responses[part] = draw_categories(np.asarray(between), rng)
    return responses


def _cubic_weights(table: Table, trait: Floats) -> tuple[Ints, Floats]:
    """The first of four neighbouring points (persons,), and their Lagrange weights (4, persons)."""
    last = len(table.points) - 1
    position = np.clip((trait - table.points[0]) / table.spacing, 0, last)
    first = np.clip(position.astype(np.intp) - 1, 0, last - 3)
    a, b, c, d = (position - first - node for node in range(4))
    weights = np.stack([-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6])
    return first, weights.astype(np.float32)
