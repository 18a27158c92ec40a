"""Stan's data on the estimated items: their sizes, guessing, rating scales and landmarks."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from irtfish.cmdstan.files import stan_tuple
from irtfish.core import shapes
from irtfish.core.arrays import Floats, Ints
from irtfish.core.structure import TestStructure
from irtfish.core.testlets import Bundles

_LEAST_PRIOR_VARIANCE = 0.05  # Its estimate is noisy, and may even be negative.


def _prior_variance(structure: TestStructure, totals: Ints, priors: str) -> float:
    """Roughly that of a threshold. Pooling learns it from the log ratios of adjacent counts."""
    if priors != "default":
        return {"wide": 9, "paper": 1}[priors]
    above = np.flatnonzero(structure.category > 0)
    counts = totals[[above - 1, above]] + 0.5
    noise = (1 / counts).sum(axis=0)
    weight, ratios = 1 / (1 + noise) ** 2, np.log(counts[0] / counts[1])
    squares = (ratios - np.average(ratios, weights=weight)) ** 2
    # The first terms are the pooled prior's own: four values with an SD of 1.5.
    return float(max((9 + weight @ (squares - noise)) / (4 + weight.sum()), _LEAST_PRIOR_VARIANCE))


def _landmarks(
    structure: TestStructure, totals: Ints, free: Ints, priors: str
) -> dict[str, Ints | Floats]:
    """Where the data fix each free item best, counted from 1. Without data, at 1."""
    by_item = structure.split_by_item(totals)
    middle = [np.abs(2 * np.cumsum(n)[:-1] - n.sum()).argmin() for n in by_item]
    variance = _prior_variance(structure, totals, priors)
    return {
        "middle_step": np.array(middle)[free] + 1,
        "commonest_category": np.array([n.argmax() for n in by_item])[free] + 1,
        "category_count": totals[structure.rows_of(free)] * variance,
    }


def _guessing(structure: TestStructure, has_responses: bool) -> dict[str, Any]:
    """Without responses, a raw_ location stays the real one, so that it can be set."""
    guessed = structure.guessed
    n_moved = structure.n_items if has_responses and structure.scale is None else 0
    return {
        "irt_n_guessed": len(guessed),
        "irt_chance": () if structure.chance is None else structure.chance[guessed],
        "irt_guessed": stan_tuple(structure.first_row[guessed] + 1, guessed + 1, n_moved),
    }


def _scales(structure: TestStructure) -> dict[str, Any]:
    """What stan/include/scales.stan declares."""
    leaders, steps = structure.scale_leaders, structure.category > 0
    sizes, step_item = structure.n_categories[leaders] - 1, structure.item[steps]
    each_item, none = np.arange(structure.n_items) + 1, np.zeros(0, dtype=int)
    located, free, free_step, shared_step = none, each_item, step_item + 1, none
    if structure.scale is not None:
        located, free, free_step = each_item, none, none
        before = np.zeros(structure.scale.max(initial=0) + 1, dtype=int)
        before[structure.scale[leaders]] = np.cumsum(sizes) - sizes
        shared_step = before[structure.scale[step_item]] + structure.category[steps]
        shared_step[structure.n_categories[step_item] == 2] = 0
    return {
        "shared": int(structure.scale is not None),
        "n_scales": len(leaders),
        "scale_steps": sizes,
        "shared_step": shared_step,
        "n_shared_steps": int(sizes.sum()),
        "n_locations": len(located),
        "located_item": located,
        "n_free_items": len(free),
        "free_item": free,
        "n_free_steps": len(free_step),
        "free_step_item": free_step,
    }


def bundle_data(
    structure: TestStructure, rows: csr_array | None = None, before: Ints | None = None
) -> dict[str, Any]:
    """`rows` (bundles' rows, rows of Stan's table) has a 1 for all that each adds up.

    `before` (testlets + 1,) counts those that come before each testlet's.
    """
    trait = np.ones(structure.n_testlets + 1, dtype=int)
    if structure.testlet is not None:
        trait[structure.testlet] = structure.traits + 1
    rows = csr_array((0, 1)) if rows is None else rows
    before = 0 * trait if before is None else before
    return {
        "irt_n_testlets": structure.n_testlets,
        "irt_n_bundled": rows.shape[0],
        "irt_n_bundled_rows": rows.nnz,
        "irt_bundles": stan_tuple(rows.indices + 1, rows.indptr, before, trait[:-1]),
    }


def testlet_data(structure: TestStructure, bundles: Bundles, table_row: Ints) -> dict[str, Any]:
    """`table_row` (rows,) says where each row of the items is in Stan's table."""
    ends = np.r_[0, np.cumsum(bundles.patterns.structure.n_categories)]
    before = ends[np.searchsorted(bundles.testlets, np.arange(structure.n_testlets + 1))]
    return bundle_data(structure, bundles.rows[:, np.argsort(table_row)], before)


def shape_data(flexible: bool) -> dict[str, Any]:
    amplitudes = shapes.amplitudes() if flexible else np.zeros((0, 0))
    scores = shapes.STANDARD_SCORES if flexible else np.zeros(0)
    return {
        "irt_n_shapes": amplitudes.shape[1],
        "irt_n_waves": len(amplitudes),
        "irt_n_shape_points": len(scores),
        "irt_frequency": shapes.FREQUENCY,
        "irt_shapes": stan_tuple(
            amplitudes, scores, shapes.waves(scores) @ amplitudes if flexible else ()
        ),
    }


def rated_data(n_raters: int, used: Ints | None = None, n_rows: int = 1) -> dict[str, Any]:
    """`used` has the rows that the raters used, where each has all the table's rows in turn."""
    rater, row = np.divmod(np.zeros(0, dtype=int) if used is None else used, n_rows)
    before = np.searchsorted(rater, np.arange(n_raters + 1))
    return {"irt_n_rated_rows": len(row), "irt_rated": stan_tuple(row + 1, before)}


def item_data(structure: TestStructure, totals: Ints, free: Ints, priors: str) -> dict[str, Any]:
    """For the `free` items. `totals` (rows,) counts the persons in every item's categories."""
    estimated = structure.take(free)
    return {
        "n_items": len(free),
        "n_categories": estimated.n_categories,
        **_landmarks(structure, totals, free, priors),
        **_guessing(estimated, bool(totals.any())),
        **_scales(estimated),
        **bundle_data(structure),
        "irt_n_dims": structure.n_traits,
        "irt_item_dim": estimated.traits + 1,
    }
