"""Give the draws the uncertainty that a sample's design implies.

The weighted likelihood centres the posterior rightly, but spreads it as a simple random sample
would. A replicate's estimate is about one Newton step away, so the persons' gradients show the real
spread. The draws are stretched to it, as Williams and Savitsky (2021) do.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from irtfish.analysis.criteria import Penalties, pattern_log_lik
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.draws import Draws
from irtfish.core.selection import representative
from irtfish.core.table import ProbabilityTable
from irtfish.inference.curvature import curvature_at
from irtfish.inference.item_model import ItemModel
from irtfish.inference.posterior import Posterior
from irtfish.inference.tabulation import tabulated

_STEP = 0.5  # in posterior SDs, over which one person's log-likelihood is straight
_MOST_TERMS = 5_000_000  # of the persons' log-likelihoods at once, to bound memory
_PARTS = 4  # at least, for the cores to share
# From values by pattern (patterns, columns), as Survey.contrasts has them from those by person.
Contrasts = Callable[[Floats], Floats]


@dataclass(frozen=True)
class DesignError:
    penalties: Penalties
    effects: Floats  # (reported parameters,) each one's variance, over a simple random sample's


def _meat(
    table: ProbabilityTable, dataset: Dataset, contrasts: Contrasts, items: ItemModel
) -> Floats:
    """The design's covariance of the gradient. The table has the centre, and then each step."""
    base = pattern_log_lik(table.take(slice(1)), dataset)
    n_parts = max(_PARTS, -(-table.n_draws * len(dataset) // _MOST_TERMS))
    parts = np.array_split(np.arange(1, table.n_draws), min(n_parts, table.n_draws - 1))

    def of_part(steps: Ints) -> Floats:
        return contrasts((pattern_log_lik(table.take(steps), dataset) - base).T / _STEP)

    found = np.hstack(items.program.workers.run([partial(of_part, x) for x in parts]))
    return np.asarray(found.T @ found)


def with_design_error(
    posterior: Posterior, dataset: Dataset, contrasts: Contrasts, freedom: int
) -> tuple[Posterior, DesignError]:
    target, sampled, values = posterior.mode.target, posterior.sampled, posterior.mode.values
    items, names = target.items, values.parameters().names
    point, rng = items.prior.unconstrained(values.parameters()), items.program.rng
    curvature = posterior.curvature or curvature_at(target.bare_density, point, rng)
    # Along its rows, the posterior has an SD of 1 and no correlations.
    root, table_points = curvature.steps(np.eye(len(point))), posterior.table.points
    table_at = partial(
        tabulated, items, centre=values, curves=posterior.curves, points=table_points
    )
    steps = items.values_at(np.vstack([point, point + _STEP * root]), names)[0]
    # The table's points are set for quantiles. A likelihood needs only the nodes' spacing.
    at_steps, unit = table_at(steps), items.origins_and_units(values)[1].min()
    stride = max(at_steps.quadrature.steps_within(target.grid.spacing * unit), 1)
    of_data = _meat(at_steps.take_points(slice(None, None, stride)), dataset, contrasts, items)
    gradients = items.prior.at_points(np.vstack([point, point + 1e-3 * root]))[1]
    of_prior = (gradients[0] - gradients[1:]) @ root.T / 1e-3
    # With the prior's share, a simple random sample leaves the posterior as it is.
    variances, vectors = np.linalg.eigh(of_data + (of_prior + of_prior.T) / 2)
    stretch = np.linalg.solve(root, vectors * np.sqrt(variances.clip(0)) @ vectors.T @ root)

    assert sampled.points is not None
    distinct, place = np.unique(sampled.points, axis=0, return_inverse=True)
    centre = sampled.points.mean(axis=0)
    # Few clusters leave the spread itself uncertain, which makes the draws Student's.
    tails = np.sqrt(freedom / rng.chisquare(freedom, (len(distinct), 1)))
    moved = items.values_at(centre + tails * ((distinct - centre) @ stretch), names)[0]
    moved, origins = items.with_dif_centred(moved.take(place.ravel()))
    draws = Draws(sampled.draws.names, sampled.draws.values.copy())
    for name in moved.columns:
        draws[name][:] = moved[name]
    before, after = (items.reported(x).values.var(axis=0) for x in (sampled.draws, draws))
    ratio = after / np.maximum(before, 1e-300)
    precision = replace(sampled.precision, mcse=sampled.precision.mcse * np.sqrt(ratio))
    table_draws = draws.take(representative(draws, sampled.log_lik, posterior.table.n_draws, rng))
    found = replace(
        posterior,
        sampled=replace(sampled, draws=draws, precision=precision, dif_origins=origins),
        table_draws=table_draws,
        table=table_at(table_draws),
    )
    penalties = Penalties(len(point) - float(np.trace(of_prior)), float(np.trace(of_data)))
    return found, DesignError(penalties, ratio * (freedom - 2) / freedom)
