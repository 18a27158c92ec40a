"""The posterior's rough shape around a mode: proposals to weigh, or a metric for NUTS."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from irtfish.arrays import Floats
from irtfish.engine.draws import Draws
from irtfish.engine.mode import Peak
from irtfish.engine.program import StanFailure
from irtfish.engine.target import Target

# The Hessian takes two gradients for each parameter, and its square in memory.
MOST_FOR_HESSIAN = 1500
_RIVAL_SHARE = 0.005
# A Hessian from a subsample is tried on some draws, whose log weights may vary this much.
_TRIAL_DRAWS, _MOST_VARIANCE = 32, 0.6
_LEAST_SAVING = 3  # all patterns, over the subsample's
_PROBES = (24, 24, 160)


@dataclass(frozen=True)
class Approximation:
    peak: Peak  # whose Hessian it has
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


def laplace(peak: Peak, n_draws: int) -> Approximation | None:
    """CmdStan's Laplace approximation. None where the posterior is not concave at the mode."""
    try:
        draws, hessian = peak.target.program.laplace(peak.target.silent_data, peak.mode, n_draws)
        root = np.linalg.inv(np.linalg.cholesky(-hessian))
    except (StanFailure, np.linalg.LinAlgError):
        return None
    if not (np.isfinite(draws.parameters().values).all() and np.isfinite(root).all()):
        return None
    return Approximation(peak, draws, root.T @ root)


def log_ratios(target: Target, proposals: Draws) -> tuple[Floats, Floats]:
    """(draws,) The log-likelihood, and the log of the posterior over the approximation."""
    files = target.data, target.items.prior_data
    log_lik, log_prior = target.program.log_lik_and_prior(*files, proposals)
    return log_lik, log_lik + log_prior - proposals.scalar("log_q__")


def quick_laplace(peak: Peak, n_draws: int) -> Approximation | None:
    """With a large sample's Hessian taken from a subsample, unless that proves poor.

    It need only be close, since the weights or NUTS use all the data.
    """
    # The subsample adds about 2 · parameters / persons to the variance of the log weights. The root
    # balances the Hessian's cost against that of the further draws which this calls for.
    n_parameters = len(peak.mode.values.reported().names)
    n_persons = max(round(30 * np.sqrt(peak.target.n_persons)), 25 * n_parameters)
    blocks = peak.target.blocks
    if not blocks.sufficient and len(blocks.sample) > _LEAST_SAVING * n_persons:
        smaller = replace(peak, target=peak.target.condensed(n_persons))
        if found := laplace(smaller, _TRIAL_DRAWS + n_draws):
            trial, others = (found.draws.take(own) for own in np.s_[:_TRIAL_DRAWS, _TRIAL_DRAWS:])
            with suppress(StanFailure):
                if log_ratios(peak.target, trial)[1].var() < _MOST_VARIANCE:
                    return replace(found, draws=others)
    return laplace(peak, n_draws)


def _curvatures(peak: Peak) -> Floats:
    """(parameters,) The Hessian's diagonal, from the gradient's change in random directions.

    This is Hutchinson's estimate. Each round takes its steps in the units that the last one found,
    so that a sharply fixed parameter does not drown the others.
    """
    program, data = peak.target.program, peak.target.silent_data
    mode = program.unconstrained(data, peak.mode.values)
    curvature = np.full(len(mode), 100.0)
    for n_probes in _PROBES:
        steps = program.rng.choice([-0.01, 0.01], (n_probes, len(mode))) / np.sqrt(curvature)
        gradients = program.gradients(data, np.vstack([mode, mode + steps]))
        curvature = np.maximum(np.abs(((gradients[1:] - gradients[0]) / steps).mean(axis=0)), 0.01)
    return curvature


def diagonal(peak: Peak) -> Approximation:
    """For too many parameters for a Hessian. A short chain leads from the mode to typical draws."""
    variances = 1 / _curvatures(peak)
    settings = {
        "inits": peak.mode.values.as_start(),
        "inv_metric": variances,
        "step_size": 0.5 * len(variances) ** -0.25,
        "max_treedepth": 5,
        "adapt_engaged": False,
        "iter_warmup": 0,
        "iter_sampling": 24,
    }
    chain = peak.target.program.chains(peak.target.silent_data, [settings])[0]
    return Approximation(peak, chain.draws.take(slice(None, 11, -3)), variances)


def rivals(found: list[Peak], best: Approximation | None) -> list[Rival]:
    """The lesser modes that hold real mass, by Laplace's estimate of each."""
    others = []
    for peak in found[1:]:
        log_ratio = peak.mode.log_density - found[0].mode.log_density
        if best and (own := laplace(peak, 1)):
            volumes = [np.linalg.slogdet(a.covariance)[1] for a in (own, best)]
            log_ratio += (volumes[0] - volumes[1]) / 2
        share = float(np.exp(log_ratio - np.logaddexp(0, log_ratio)))
        if share > _RIVAL_SHARE:
            others.append(Rival(peak.mode.values, share))
    return others
