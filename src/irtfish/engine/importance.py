"""Reweight draws from the Laplace approximation by Pareto-smoothed importance sampling."""

import numpy as np

from irtfish.arrays import Floats
from irtfish.engine.approximation import Approximation, laplace, log_ratios
from irtfish.engine.dif import centred, origins
from irtfish.engine.draws import Draws
from irtfish.engine.mode import Peak
from irtfish.engine.program import StanFailure
from irtfish.engine.sampled import LEAST_ESS, Sampled
from irtfish.measures.convergence import of_resampled, smoothed
from irtfish.measures.table import systematic
from irtfish.options import Running

# The first batch is larger where that takes no more than this much of Target.cost().
_FIRST_DRAWS, _SPARE_COST = (1300, 2400), 800_000
_MOST_DRAWS = 24_000
_MARGIN = 1.06  # The next estimate of the ESS is noisy too.
# Rounding the weights to fewer repeats than this would waste a good part of the ESS.
_FEWEST_RESAMPLED = 4000
_HOPELESS_PARETO_K = 0.7


def proposals_wanted(running: Running) -> int:
    """How many to draw at first. Only those that are needed get weighed."""
    return running.chains * running.draws if running.draws else _FIRST_DRAWS[1]


def _resampled(peak: Peak, draws: Draws, log_lik: Floats, log_ratio: Floats, n: int) -> Sampled:
    """`n` equally weighted draws, with repeats next to each other."""
    log_weight, pareto_k = smoothed(log_ratio)
    index, repeats = systematic(np.exp(log_weight), n, peak.target.program.rng.random())
    chosen = draws.take(np.repeat(index, repeats))
    dif_origins = origins(chosen, peak.target.items)
    chosen = centred(chosen, dif_origins)
    distinct = chosen.reported().values[np.cumsum(repeats) - 1]
    precision = of_resampled(distinct, repeats)
    log_lik = np.repeat(log_lik[index], repeats)
    return Sampled(
        "importance",
        chosen,
        log_lik,
        1,
        precision,
        pareto_k=pareto_k,
        proposals=len(draws),
        dif_origins=dif_origins,
    )


def sample(peak: Peak, approximation: Approximation, running: Running) -> Sampled:
    target, proposals = peak.target, approximation.draws
    log_lik, log_ratio = np.zeros(0), np.zeros(0)
    first = int(np.clip(_SPARE_COST / target.cost(), *_FIRST_DRAWS))
    wanted = len(proposals) if running.draws else first
    while True:
        doing = f"Weighing {wanted - len(log_lik):,} draws from the Laplace approximation"
        with target.program.workers.progress.stage("sampling", doing):
            if wanted > len(proposals):
                if not (more := laplace(approximation.peak, 2 * wanted)):
                    raise StanFailure("CmdStan could not draw further proposals.")
                proposals = Draws.joined([proposals, more.draws])
            own, ratio = log_ratios(target, proposals.take(slice(len(log_lik), wanted)))
            log_lik, log_ratio = np.r_[log_lik, own], np.r_[log_ratio, ratio]
            n = wanted if running.draws else max(wanted, _FEWEST_RESAMPLED)
            result = _resampled(peak, proposals.take(slice(wanted)), log_lik, log_ratio, n)
        needed = _MARGIN * wanted * LEAST_ESS / max(result.precision.min_ess, 1)
        hopeless = not (result.pareto_k or 0) < _HOPELESS_PARETO_K or needed > _MOST_DRAWS
        if running.draws or not result.problems() or hopeless or wanted >= _MOST_DRAWS:
            return result
        # Where the ESS suffices and only k is too high, more draws settle what k really is.
        wanted = min(int(needed if needed > _MARGIN * wanted else 2 * wanted), _MOST_DRAWS)
