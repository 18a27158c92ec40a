"""What a user should know about the estimates: falling curves, and thresholds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from irtfish.core.arrays import Bools
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import Patterns
from irtfish.core.table import ProbabilityTable
from irtfish.fitting.estimates import LabelledDraws
from irtfish.inference.item_model import ItemModel
from irtfish.wording import naming

_SDS_THAT_MATTER = 3  # Hardly anyone lies further out.
_SMALLEST_FALL = 1e-3  # in expected score


def falling_items(
    curves: ProbabilityTable, dataset: Dataset, names: Sequence[str]
) -> tuple[str, ...]:
    """Items whose expected score falls anywhere within three SDs of the persons' means."""
    centres, reach = (
        curves.population.centres(dataset.predictors),
        _SDS_THAT_MATTER * curves.population.trait_sd.max(),
    )
    inside = (curves.points >= centres.min() - reach) & (curves.points <= centres.max() + reach)
    expected = curves.expected_scores()[0][:, :, inside]
    fall = (np.maximum.accumulate(expected, axis=2) - expected).max(axis=(0, 2), initial=0)
    return tuple(name for name, size in zip(names, fall, strict=True) if size > _SMALLEST_FALL)


def _located(model: ItemModel, patterns: Patterns) -> Bools:
    """(rows,) Whether both sides of the split that leads into each category were ever chosen."""
    located = []
    for totals in patterns.structure.split_by_item(patterns.totals):
        below = np.cumsum(totals) if model.model.pools_below else totals
        above = np.cumsum(totals[::-1])[::-1] if model.model.pools_above else totals
        located += [False, *(below[:-1] > 0) & (above[1:] > 0)]
    return np.array(located)


def threshold_table(
    threshold: LabelledDraws | None, model: ItemModel, patterns: Patterns
) -> pd.DataFrame | None:
    """thresholds.csv, for the estimated items."""
    if threshold is None or threshold.dimension != "step":
        return None
    structure = patterns.structure
    rows = np.flatnonzero((structure.category > 0) & np.isin(structure.item, model.free))
    first = structure.category[rows] == 1
    rising = (np.diff(threshold.draws, axis=1, prepend=0) > 0) | first
    ordered = np.logical_and.reduceat(rising, np.flatnonzero(first), axis=1).mean(axis=0)
    frame = pd.DataFrame(threshold.labels, columns=["item", "category"])
    return frame.assign(
        persons=patterns.totals[rows],
        located=_located(model, patterns)[rows],
        p_above_previous=np.where(first, np.nan, rising.mean(axis=0)),
        p_ordered=ordered[np.cumsum(first) - 1],
    )


def item_findings(falling: Sequence[str], thresholds: pd.DataFrame | None) -> list[str]:
    found = naming("The expected score falls as the trait rises, somewhere, for: {}.", falling)
    if thresholds is not None:
        lost = thresholds[~thresholds["located"]]
        found += naming(
            "Nobody chose a category next to these thresholds, so the data cannot locate them and "
            "the prior does: {}.",
            lost["item"] + " (" + lost["category"] + ")",
        )
        found += naming(
            "The thresholds are probably reversed, which this model allows, for: {}.",
            thresholds["item"][thresholds["p_ordered"] < 0.05],
        )
    return found
