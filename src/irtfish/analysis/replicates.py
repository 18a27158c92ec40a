"""Draw responses from a probability table."""

from dataclasses import replace

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.ratings import Ratings
from irtfish.core.structure import TestStructure
from irtfish.core.table import ProbabilityTable
from irtfish.core.testlets import effects

_BLOCK_CELLS = 1_000_000  # probabilities held at once, to bound memory


def exceedance(log_prob: Floats, structure: TestStructure) -> Floats:
    """(steps, items, points) P(response > step), from log_prob (rows, points).

    It is 0 for the steps that an item with fewer categories lacks.
    """
    prob = np.zeros(
        (structure.n_categories.max(), structure.n_items, log_prob.shape[1]), np.float32
    )
    prob[structure.category, structure.item] = np.exp(log_prob)
    for category in range(len(prob) - 2, 0, -1):
        prob[category] += prob[category + 1]
    return prob[1:]


def draw_categories(above: Floats, rng: np.random.Generator, uniform: Floats | None = None) -> Ints:
    """(...) int16 categories counted from 0, given P(response > step) as (steps, ...).

    The uniform numbers (...) are drawn unless they are given.
    """
    if uniform is None:
        uniform = rng.random(above.shape[1:], dtype=np.float32)
    return np.asarray((uniform < above).sum(axis=0, dtype=np.int16))


def with_testlet_effects(
    table: ProbabilityTable, point: Ints, item: Ints, person: Ints, rng: np.random.Generator
) -> Ints:
    """The point that each response sees, from its person's. The table has one draw."""
    if (testlet := table.structure.testlet) is not None:
        point = (
            point + effects(table.testlet_steps[0], person.max() + 1, rng)[testlet[item], person]
        )
    return np.clip(point, 0, len(table.points) - 1)


def answered_at(
    table: ProbabilityTable, persons: Dataset, point: Ints, rng: np.random.Generator
) -> Dataset:
    """Fresh responses to the same items, by persons at these points (traits, persons)."""
    structure, patterns = table.structure, persons.patterns
    person = np.repeat(np.arange(len(persons)), patterns.answered)
    item = structure.item[patterns.rows]
    above = np.stack([exceedance(curves, structure) for curves in table.log_prob[0]], axis=1)
    curve_set = persons.group[person] if table.n_curve_sets > 1 else 0
    seen = point[structure.traits[item], person]
    if isinstance(patterns, Ratings) and table.severity is not None:
        seen -= np.rint(table.severity[0] / table.quadrature.spacing).astype(int)[patterns.raters]
    seen = with_testlet_effects(table, seen, item, person, rng)
    rows = structure.first_row[item] + draw_categories(above[:, curve_set, item, seen], rng)
    return replace(persons, patterns=patterns.with_rows(rows))


def draw_responses(
    table: ProbabilityTable, trait: Floats, rng: np.random.Generator, group: int = 0, draw: int = 0
) -> Ints:
    """(persons, items) int16 categories counted from 0, for persons of one group.

    `trait` (persons,) may fall between the table's points, where the probabilities are
    interpolated by cubics. Beyond the last point they stay as they are there.
    """
    above = exceedance(table.log_prob[draw, table.curve_set(group)], table.structure)
    above = np.ascontiguousarray(above.transpose(0, 2, 1))
    responses = np.empty((len(trait), table.structure.n_items), dtype=np.int16)
    size = max(1, _BLOCK_CELLS // table.structure.n_rows)
    for start in range(0, len(trait), size):
        part = slice(start, start + size)
        first, weights = table.quadrature.cubic_weights(trait[part])
        between = sum(above[:, first + node] * weights[node, :, None] for node in range(4))
        responses[part] = draw_categories(np.asarray(between), rng)
    return responses
