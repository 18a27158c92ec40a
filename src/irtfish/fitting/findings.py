"""What a user should know about the estimates: falling curves, thresholds and priors."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from irtfish.core.arrays import Bools
from irtfish.core.patterns import Patterns
from irtfish.fitting.estimates import LabelledDraws
from irtfish.inference.item_model import ItemModel
from irtfish.models.priors import prior_variance
from irtfish.results.fit import coordinate
from irtfish.wording import naming

_MOST_OF_PRIOR = 0.5  # A posterior with more of the prior's variance owes it most of its precision.


def _located(model: ItemModel, patterns: Patterns) -> Bools:
    """(rows,) Whether both sides of the split that leads into each category were ever chosen."""
    located = []
    by_item, scale = patterns.structure.split_by_item(patterns.totals), model.structure.scale
    if scale is not None:  # All the items on a rating scale tell where its thresholds lie.
        pooled = {
            n: np.sum([by_item[i] for i in np.flatnonzero(scale == n)], axis=0) for n in set(scale)
        }
        by_item = [pooled[n] for n in scale]
    for totals in by_item:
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


def prior_findings(
    variables: Mapping[str, LabelledDraws], items: ItemModel, unit: float
) -> list[str]:
    """The estimates that the prior sets. It applied to locations in this unit."""
    found = []
    for name, variable in variables.items():
        if name == "threshold" and items.structure.scale is not None:
            continue  # The prior is on their locations.
        if items.properties is not None and name != "slope":
            continue  # It is meant to.
        positive = items.model.is_positive(name)
        values = np.log(variable.draws) if positive else variable.draws / unit
        variance = prior_variance(items.model, name, items.modelling.priors, values)
        if variance is not None:
            loose = np.flatnonzero(values.var(axis=0) > _MOST_OF_PRIOR * variance)
            found += naming(
                f"The prior tells more than the responses do about the {name} of: {{}}.",
                [coordinate(*variable.labels[n]) for n in loose],
            )
    return found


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
