"""The posterior's rough shape around a mode: proposals to weigh, or a metric for NUTS."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from irtfish.cmdstan.density import ChainSettings
from irtfish.cmdstan.program import StanFailure
from irtfish.core.arrays import Floats
from irtfish.core.draws import Draws
from irtfish.inference.item_model import ItemModel
from irtfish.inference.mode import Mode
from irtfish.inference.target import Target

# The Hessian takes two gradients for each parameter, and its square in memory.
MOST_FOR_HESSIAN = 1500
_RIVAL_SHARE = 0.005  # Less mass than this could not move a 95% interval much.
# A Hessian from a subsample is tried on some draws, whose log weights may vary this much.
_TRIAL_DRAWS, _MOST_VARIANCE = 32, 0.6
_LEAST_SAVING = 3  # all patterns, over the subsample's
# A category that n persons chose adds about 1 / n to the variance of the log weights, through its
# skew. Below this sum, moving the approximation would cost more than it saves.
_LEAST_SKEW = 0.3
_PAIRS = 150  # of opposite draws, whose mean gradient then errs by a small part of an SD
# Each chain multiplies the variances by up to ten or so. Less growth than this is noise.
_MOST_SHORT_CHAINS, _SETTLED_GROWTH = 6, 1.5
_PROBES = (24, 24, 160)  # Two short rounds find the units, and a long one the curvatures.


@dataclass(frozen=True)
class Approximation:
    centre: Mode  # the mode, the mean or a typical draw, with the target whose Hessian it has
    draws: Draws
    covariance: Floats  # on the unconstrained scale: (parameters, parameters), or just the diagonal

    @property
    def is_laplace(self) -> bool:
        return self.covariance.ndim == 2

    @property
    def variances(self) -> Floats:
        return np.diag(self.covariance) if self.is_laplace else self.covariance


@dataclass(frozen=True)
class Rival:
    """Another mode that holds real mass."""

    values: Draws
    share: float  # of the two modes' mass


def laplace(mode: Mode, n_draws: int) -> Approximation | None:
    """CmdStan's Laplace approximation. None where the posterior is not concave at the mode."""
    try:
        draws, hessian = mode.target.bare_density.laplace(mode.values, n_draws)
        root = np.linalg.inv(np.linalg.cholesky(-hessian))
    except (StanFailure, np.linalg.LinAlgError):
        return None
    if not (np.isfinite(draws.parameters().values).all() and np.isfinite(root).all()):
        return None
    return Approximation(mode, draws, root.T @ root)


def log_ratios(target: Target, proposals: Draws) -> tuple[Floats, Floats]:
    """(draws,) The log-likelihood, and the log of the posterior over the approximation."""
    log_lik = target.log_lik(proposals)
    log_prior = target.items.prior.values_and_gradients(proposals)[0]
    return log_lik, log_lik + log_prior - proposals.log_proposal


def quick_laplace(mode: Mode, n_draws: int) -> Approximation | None:
    """With a large sample's Hessian taken from a subsample, unless that proves poor.

    It need only be close, since the weights or NUTS use all the data.
    """
    # The subsample adds about 2 · parameters / persons to the variance of the log weights. The root
    # balances the Hessian's cost against that of the further draws which this calls for.
    n_parameters = len(mode.values.reported().names)
    n_persons = max(round(30 * np.sqrt(mode.target.n_persons)), 25 * n_parameters)
    blocks = mode.target.blocks
    if not blocks.sufficient and len(blocks.dataset) > _LEAST_SAVING * n_persons:
        smaller = replace(mode, target=mode.target.condensed(n_persons))
        if found := laplace(smaller, _TRIAL_DRAWS + n_draws):
            trial, others = (found.draws.take(part) for part in np.s_[:_TRIAL_DRAWS, _TRIAL_DRAWS:])
            with suppress(StanFailure):
                if log_ratios(mode.target, trial)[1].var() < _MOST_VARIANCE:
                    return replace(found, draws=others)
    return laplace(mode, n_draws)


def is_skewed(target: Target) -> bool:
    """Whether the data are so thin that the posterior's mean lies well away from its mode."""
    return bool(np.sum(1 / np.maximum(target.items.totals, 1)) > _LEAST_SKEW)


def _values_at(point: Floats, near: Draws, at_near: Floats, items: ItemModel) -> Draws:
    """The parameter values that lie at a point of the sampler's scale, or close to it.

    CmdStan only maps the other way. A positive parameter is the exponential of its coordinate.
    Given those, the others follow their coordinates in a straight line, or nearly so.
    """
    values = near.parameters()
    sampled = values.values[0, : len(point)]  # The transformed parameters come after these.
    variables = [name.partition(".")[0] for name in values.names[: len(point)]]
    positive = np.array([x == "trait_sd" or items.model.is_positive(x) for x in variables])
    sampled[positive] *= np.exp(point - at_near)[positive]
    reached = items.prior.unconstrained(values)
    sampled[~positive] += 1e-4
    rate = (items.prior.unconstrained(values) - reached)[~positive] / 1e-4
    sampled[~positive] += (point - reached)[~positive] / rate - 1e-4
    return values


def moved_to_mean(approximation: Approximation, n_draws: int) -> Approximation | None:
    """The Laplace approximation around the posterior's mean, where the mean gradient is 0.

    One Newton step from the mode finds it. None for a model whose parameters are tied together.
    """
    target, values = approximation.centre.target, approximation.centre.values
    items, covariance = target.items, approximation.covariance
    if any(x.stan_type not in ("real", "vector") for x in items.model.parameters.values()):
        return None
    with suppress(StanFailure):  # The step may lead past a bound.
        mode = items.prior.unconstrained(values)
        normal = items.program.rng.standard_normal((_PAIRS, len(mode)))
        steps = normal @ np.linalg.cholesky(covariance).T
        gradients = target.bare_density.gradients(np.vstack([mode, mode + steps, mode - steps]))
        mean = mode + covariance @ (gradients[1:].mean(axis=0) - gradients[0])
        if np.isfinite(mean).all():
            return laplace(Mode(target, _values_at(mean, values, mode, items)), n_draws)
    return None


def _curvatures(mode: Mode) -> Floats:
    """(parameters,) The Hessian's diagonal, from the gradient's change in random directions.

    This is Hutchinson's estimate. Each round takes its steps in the units that the last one found,
    so that a sharply fixed parameter does not drown the others.
    """
    density, rng = mode.target.bare_density, mode.target.items.program.rng
    centre = density.unconstrained(mode.values)
    curvature = np.full(len(centre), 100.0)
    for n_probes in _PROBES:
        steps = rng.choice([-0.01, 0.01], (n_probes, len(centre))) / np.sqrt(curvature)
        gradients = density.gradients(np.vstack([centre, centre + steps]))
        curvature = np.maximum(np.abs(((gradients[1:] - gradients[0]) / steps).mean(axis=0)), 0.01)
    return curvature


def diagonal(mode: Mode) -> Approximation:
    """For too many parameters for a Hessian. Short chains lead from the mode to typical draws.

    Among so many, pooling can make the items nearly equal at the mode, which then shows neither
    their variances nor their curves. So both are found afresh where each chain ends.
    """
    centre, variances = mode, 1 / _curvatures(mode)
    for _ in range(_MOST_SHORT_CHAINS):
        step_size = 0.5 * len(variances) ** -0.25
        settings = ChainSettings(
            24, centre.values.as_start(), 0, step_size, variances, most_depth=5
        )
        draws = centre.target.density.chains([settings])[0].draws
        if mode.target.items.modelling.priors != "default":
            break
        last = draws.take([-1])
        centre = Mode(centre.target.redesigned(last, 0), last)
        before, variances = variances, 1 / _curvatures(centre)
        if np.median(variances / before) < _SETTLED_GROWTH:
            break
    return Approximation(centre, draws.take(slice(None, 11, -3)), variances)


def rivals(found: list[Mode], best: Approximation | None) -> list[Rival]:
    """The lesser modes that hold real mass, by Laplace's estimate of each."""
    others = []
    for mode in found[1:]:
        log_ratio = mode.values.log_density[0] - found[0].values.log_density[0]
        if best and (lesser := laplace(mode, 1)):
            volumes = [np.linalg.slogdet(a.covariance)[1] for a in (lesser, best)]
            log_ratio += (volumes[0] - volumes[1]) / 2
        share = float(np.exp(log_ratio - np.logaddexp(0, log_ratio)))
        if share > _RIVAL_SHARE:
            others.append(Rival(mode.values, share))
    return others
