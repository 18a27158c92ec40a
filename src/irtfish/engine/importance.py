"""Reweight draws from the Laplace approximation by Pareto-smoothed importance sampling."""

import numpy as np

from irtfish.arrays import Floats
from irtfish.engine.dif import centred
from irtfish.engine.draws import Draws
from irtfish.engine.mode import Approximation, Peak, approximate
from irtfish.engine.sampled import LEAST_ESS, Sampled
from irtfish.measures.convergence import of_resampled, smoothed
from irtfish.measures.table import systematic
from irtfish.options import Running

_FIRST_DRAWS, _MOST_DRAWS = 1600, 24_000
_HOPELESS_PARETO_K = 0.7


def proposals_wanted(running: Running) -> int:
    """How many to draw at first. Drawing is cheap; only those that are needed get weighed."""
    return running.chains * running.draws if running.draws else 3 * _FIRST_DRAWS


def _resampled(peak: Peak, draws: Draws, log_lik: Floats, log_ratio: Floats) -> Sampled:
    """As many equally weighted draws as there are proposals, with repeats next to each other."""
    log_weight, pareto_k = smoothed(log_ratio)
    index, repeats = systematic(np.exp(log_weight), len(draws), peak.target.program.rng.random())
    chosen = centred(draws.take(np.repeat(index, repeats)), peak.target.items)
    distinct = chosen.reported().values[np.cumsum(repeats) - 1]
    precision = of_resampled(distinct, repeats)
    return Sampled(
        "importance", chosen, np.repeat(log_lik[index], repeats), 1, precision, pareto_k=pareto_k
    )


def sample(peak: Peak, approximation: Approximation, running: Running) -> Sampled:
    target, proposals = peak.target, approximation.draws
    log_lik, log_ratio = np.zeros(0), np.zeros(0)
    wanted = len(proposals) if running.draws else _FIRST_DRAWS
    while True:
        doing = f"Weighing {wanted - len(log_lik):,} draws from the Laplace approximation"
        with target.program.workers.progress.stage("sampling", doing):
            if wanted > len(proposals) and (more := approximate(peak, 2 * wanted)):
                proposals = Draws.joined([proposals, more.draws])
            new = proposals.take(slice(len(log_lik), wanted))
            own = target.log_lik(new)
            ratio = own + target.items.log_prior(new).scalar("lp__") - new.scalar("log_q__")
            log_lik, log_ratio = np.r_[log_lik, own], np.r_[log_ratio, ratio]
            result = _resampled(peak, proposals.take(slice(wanted)), log_lik, log_ratio)
        needed = 1.15 * wanted * LEAST_ESS / max(result.precision.min_ess, 1)
        hopeless = not (result.pareto_k or 0) < _HOPELESS_PARETO_K or needed > _MOST_DRAWS
        if running.draws or not result.problems() or hopeless or wanted >= _MOST_DRAWS:
            return result
        # Where the ESS suffices and only k is too high, more draws settle what k really is.
        wanted = min(int(needed if needed > 1.15 * wanted else 2 * wanted), _MOST_DRAWS)
