"""Item fit, and the observed points for each item's curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from irtfish.analysis.checks import sizes
from irtfish.analysis.checks.loadings import loadings
from irtfish.analysis.checks.reference import (
    LEVEL,
    columns,
    interval,
    p_value,
    ratio,
    standardised,
)
from irtfish.analysis.checks.replication import Replication
from irtfish.core.arrays import Floats
from irtfish.core.table import ProbabilityTable

# What it means for each statistic to lie below its reference interval, and above it.
_REASONS = {
    "item_rest": (
        "follows the rest of the test less closely than the model predicts",
        "follows the rest of the test more closely than the model predicts",
    ),
    "infit": (
        "responses are more predictable than expected (low infit)",
        "responses are noisier than expected (high infit)",
    ),
    "outfit": (
        "has fewer surprising responses than expected (low outfit)",
        "has more surprising responses than expected (high outfit)",
    ),
    "rest_chi2": (None, "departs from its curve in some rest-score groups"),
}
_WEAK, _OPPOSED = "barely measures the trait", "runs against the trait"
_FEWEST_PERSONS = 2.0  # in a bin; the mean of fewer would be drawn as if it were evidence


def _rmsd(replication: Replication, table: ProbabilityTable) -> sizes.Size:
    """(items,) Of the observed mean scores from the curve, as a share of the top score."""
    persons = replication.persons @ replication.bins
    share = ratio(persons, persons.sum(axis=(0, 2), keepdims=True))
    weight = (np.sqrt(share) / (table.structure.n_categories[:, None] - 1)).astype(np.float32)
    stack, at_draws = (
        np.concatenate((residuals * weight).swapaxes(0, 1), axis=2)
        for residuals in (replication.residuals.bin_residual, replication.bin_residuals)
    )
    return sizes.size_of(stack[0], stack[1:], sizes.squared_length(at_draws).mean(axis=0))


def item_fit(
    replication: Replication,
    table: ProbabilityTable,
    item_rest: Floats,
    rest_chi2: Floats,
    names: Sequence[str],
) -> pd.DataFrame:
    """The frame `item_fit`, given the stacks (items,) of the two statistics of the rest score."""
    stacks = {
        "infit": replication.residuals.infit,
        "outfit": replication.residuals.outfit,
        "item_rest": item_rest,
        "rest_chi2": rest_chi2,
    }
    found: dict[str, Floats] = {}
    for name, stack in stacks.items():
        found |= columns(name, stack)
    # The most extreme of the four is itself compared with the replicates' most extreme, which
    # allows for the several tests and for their correlation. The roots even out the tails.
    deviations = [
        np.abs(standardised(np.cbrt(stacks["infit"]))),
        np.abs(standardised(np.log(np.maximum(stacks["outfit"], 1e-6)))),
        np.abs(standardised(stacks["item_rest"])),
        standardised(np.cbrt(rest_chi2)),
    ]
    extreme = np.fmax.reduce(deviations)
    p_values = p_value(extreme)
    of_any_item = np.broadcast_to(np.fmax.reduce(extreme[1:], axis=1)[:, None], extreme[1:].shape)
    rmsd, loading = _rmsd(replication, table), loadings(replication, item_rest, table)
    low, high = sizes.USUAL_INFIT
    odd_infit = found["infit"] < np.minimum(low, found["infit_lower"])
    odd_infit |= found["infit"] > np.maximum(high, found["infit_upper"])
    misfits = (p_values <= LEVEL) & ((rmsd.corrected >= sizes.LEAST_RMSD) | odd_infit)
    weak = (loading["loading"] < sizes.WEAK_LOADING) & (loading["loading_to"] < sizes.USUAL_LOADING)
    opposed = sizes.runs_against_trait(loading["loading"], loading["loading_to"])
    weak &= ~(opposed & (found["item_rest_upper"] < 0))  # Some models let a curve fall.
    reasons = [
        "; ".join(
            ([_OPPOSED if opposed[item] else _WEAK] if weak[item] else [])
            + (_reasons(found, item) if misfit else [])
        )
        for item, misfit in enumerate(misfits)
    ]
    return pd.DataFrame(
        {
            "item": list(names),
            "persons": replication.persons.sum(axis=(0, 2)).round().astype(np.int64),
            **found,
            "p_value": p_values,
            "flagged": [bool(reason) for reason in reasons],
            "reason": reasons,
            **rmsd.columns("rmsd"),
            **loading,
            "weak": weak,
            "p_value_adjusted": p_value(np.vstack([extreme[0], of_any_item])),
        }
    )


def _reasons(found: dict[str, Floats], item: int) -> list[str]:
    reasons = []
    for name, (low, high) in _REASONS.items():
        if low and found[name][item] < found[f"{name}_lower"][item]:
            reasons.append(low)
        elif found[name][item] > found[f"{name}_upper"][item]:
            reasons.append(high)
    return reasons


def observed_curves(
    replication: Replication, table: ProbabilityTable, names: Sequence[str]
) -> pd.DataFrame:
    """The frame `observed_curves`.

    Each person counts towards a bin by their posterior probability of lying in it. Under the model
    the mean score so weighted is unbiased for the curve, which grouping by estimates is not.
    """
    persons, trait, expected = (
        ((replication.persons * values) @ replication.bins).transpose(1, 0, 2)
        for values in (1, table.points, replication.expected)
    )
    residual = replication.residuals.bin_residual.transpose(0, 2, 1, 3)
    cell = np.nonzero(persons >= _FEWEST_PERSONS)
    item, curve_set, _ = cell
    expected = expected[cell] / persons[cell]
    observed, lower, upper = (
        np.clip(expected + offset[cell], 0, table.structure.n_categories[item] - 1)
        for offset in (residual[0], *interval(residual[1:]))
    )
    return pd.DataFrame(
        {
            "item": pd.Index(names, dtype=str)[item],
            "version": curve_set,
            "trait": trait[cell] / persons[cell],
            "persons": persons[cell],
            "observed": observed,
            "expected": expected,
            "lower": lower,
            "upper": upper,
        }
    )
