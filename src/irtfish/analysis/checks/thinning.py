"""Cut a table down to the draws and points that the checks need, as they repeat all their work."""

import numpy as np

from irtfish.core.arrays import Ints
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable, finite

_PROBES = 500  # patterns, from the lowest score to the highest, that stand for all
_NEGLIGIBLE = 1e-5  # A point that holds less of every prior and posterior changes no statistic.
_LIKELIHOOD_ERROR = 1e-3  # relative, for the worst person; far below the replicates' noise
_WIDEST_SPACING = 0.45  # in standard deviations of the trait, so that plots have enough points


def needed_points(table: ProbabilityTable, dataset: Dataset) -> slice:
    """The table's points without the empty tails, and as coarse as the posteriors allow."""
    by_score = np.argsort(dataset.patterns.score / dataset.patterns.answered)
    probes = dataset.take(
        np.unique(by_score[np.linspace(0, len(dataset) - 1, _PROBES).astype(int)])
    )
    narrow_to_wide = np.argsort(table.population.trait_sd.max(axis=1))
    few = table.take(narrow_to_wide[[0, -1]])
    few = few.with_log_prob(finite(few.log_prob))
    weights = np.hstack([at_draw for block in few.posteriors(probes) for at_draw in block.weights])
    peak = weights.max(axis=1)
    for group in np.unique(probes.group):
        peak = np.maximum(peak, np.exp(few.log_prior(probes.predictors, group).max(axis=(0, 2))))
    first, last = np.flatnonzero(peak > _NEGLIGIBLE)[[0, -1]]

    def suffices(stride: int) -> bool:
        # Every stride-th point should hold 1 / stride of each posterior.
        shares = np.array([weights[offset::stride].sum(axis=0) for offset in range(stride)])
        return bool(np.abs(stride * shares - 1).max() < _LIKELIHOOD_ERROR)

    narrowest_sd = np.median(table.population.trait_sd, axis=0).min()
    widest = table.quadrature.steps_within(_WIDEST_SPACING * narrowest_sd)
    stride = next((stride for stride in range(widest, 1, -1) if suffices(stride)), 1)
    return slice(max(first - 1, 0), last + stride + 1, stride)


def balanced_draws(table: ProbabilityTable, wanted: int) -> Ints:
    """(wanted,) Draws whose deviations from the posterior mean cancel as far as they can.

    An average over them has far less Monte Carlo error than one over a random few. They are chosen
    by direction alone, so that they keep the posterior's spread.
    """
    if table.n_draws <= wanted:
        return np.arange(wanted) % table.n_draws
    middle = np.abs(table.points - table.population.trait_mean.mean()).argmin()
    prob = np.exp(table.take_points(np.array([middle])).log_prob).reshape(table.n_draws, -1)
    features = np.column_stack([prob, table.population.values])
    features -= features.mean(axis=0)
    features /= features.std(axis=0) + 1e-7
    direction = features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-7)
    chosen = [0]
    while len(chosen) < wanted:
        alignment = direction @ features[chosen].sum(axis=0)
        alignment[chosen] = np.inf
        chosen.append(int(alignment.argmin()))
    return np.array(chosen)
