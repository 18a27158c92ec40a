"""How closely each item follows the trait in the data, whatever slope the model gives it."""

import numpy as np
from scipy.special import ndtri

from irtfish.analysis.checks.reference import average, interval, ratio
from irtfish.analysis.checks.replication import Replication
from irtfish.core.arrays import Floats
from irtfish.core.table import ProbabilityTable


def _modelled_correlations(replication: Replication, points: Floats) -> Floats:
    """(items,) Of each item's score with the trait, among those who answered it."""
    share = ratio(replication.persons, replication.persons.sum(axis=(0, 2), keepdims=True))

    def mean(values: Floats) -> Floats:
        return np.asarray((share * values).sum(axis=(0, 2)))

    trait, curve = (values - mean(values)[:, None] for values in (points, replication.expected))
    variance = mean(curve**2) + average(replication.residuals.mean_square[1:])
    return ratio(mean(trait * curve), np.sqrt(mean(trait**2) * variance))


def _polyserial_factors(replication: Replication, table: ProbabilityTable) -> Floats:
    """(items,) What undoes the loss of correlation from cutting a response into categories."""
    factors = []
    for counts in table.structure.split_by_item(replication.counts.by_score[0].sum(axis=1)):
        shares, scores = counts / max(counts.sum(), 1), np.arange(len(counts))
        cuts = ndtri(np.minimum(np.cumsum(shares)[:-1], 1))
        sd = np.sqrt(shares @ (scores - shares @ scores) ** 2)
        factors.append((sd, np.exp(-(cuts**2) / 2).sum() / np.sqrt(2 * np.pi)))
    return ratio(*np.transpose(factors))


def loadings(
    replication: Replication, item_rest: Floats, table: ProbabilityTable
) -> dict[str, Floats]:
    """The columns of each item's polyserial correlation with the trait, from item_rest's stack.

    The replicates show how much of a correlation with the trait is left in one with a rest score.
    """
    modelled, expected = _modelled_correlations(replication, table.points), average(item_rest[1:])
    known = np.isfinite(modelled * expected)
    kept = ratio(modelled[known] @ expected[known], np.asarray(modelled[known] @ modelled[known]))
    factor = ratio(_polyserial_factors(replication, table), kept)
    below, above = interval(item_rest[1:] - expected)
    ends = {"loading": 0, "loading_from": above, "loading_to": below}
    return {name: np.clip((item_rest[0] - end) * factor, -1, 1) for name, end in ends.items()}
