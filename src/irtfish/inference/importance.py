"""Reweight draws from the Laplace approximation by Pareto-smoothed importance sampling."""

import numpy as np

from irtfish.cmdstan.program import StanFailure
from irtfish.core.arrays import Floats
from irtfish.core.dataset import systematic
from irtfish.core.draws import Draws
from irtfish.inference.approximation import Approximation, is_skewed, laplace, log_ratios
from irtfish.inference.convergence import of_resampled, smoothed
from irtfish.inference.mode import Mode
from irtfish.inference.trust import LEAST_ESS, PosteriorDraws
from irtfish.options import Running

# The first batch is larger where that takes no more than this much of Target.cost().
_FIRST_DRAWS, _SPARE_COST = (1300, 2400), 800_000
_MOST_DRAWS = 24_000  # Beyond this, NUTS is the cheaper way to an ESS of 1,000.
_MARGIN = 1.06  # The next estimate of the ESS is noisy too.
# Rounding the weights to fewer repeats than this would waste a good part of the ESS.
_FEWEST_RESAMPLED = 4000
# Log weights with this variance keep a twentieth of the proposals, and seldom pass Pareto k's test.
_PILOT, _HOPELESS_VARIANCE = 100, 3
_HOPELESS_PARETO_K = 0.7  # Above it, no practical number of draws makes the weights reliable.


def proposals_wanted(running: Running) -> int:
    """How many to draw at first. Only those that are needed get weighed."""
    return running.chains * running.draws if running.draws else _FIRST_DRAWS[1]


def _resampled(
    mode: Mode, draws: Draws, log_lik: Floats, log_ratio: Floats, n: int
) -> PosteriorDraws:
    """`n` equally weighted draws, with repeats next to each other."""
    log_weight, pareto_k = smoothed(log_ratio)
    index, repeats = systematic(np.exp(log_weight), n, mode.target.items.program.rng.random())
    chosen, origins = mode.target.items.with_dif_centred(draws.take(np.repeat(index, repeats)))
    distinct = chosen.reported().values[np.cumsum(repeats) - 1]
    precision = of_resampled(distinct, repeats)
    log_lik = np.repeat(log_lik[index], repeats)
    return PosteriorDraws(
        "importance",
        chosen,
        log_lik,
        1,
        precision,
        origins,
        pareto_k=pareto_k,
        proposals=len(draws),
    )


def sample(mode: Mode, approximation: Approximation, running: Running) -> PosteriorDraws | None:
    """None if --method is auto, and a few proposals show that NUTS will do better."""
    target, proposals = mode.target, approximation.draws
    log_lik: Floats = np.zeros(0)
    log_ratio: Floats = np.zeros(0)
    first = int(np.clip(_SPARE_COST / target.cost(), *_FIRST_DRAWS))
    wanted = proposals_wanted(running) if running.draws else first
    if running.method == "auto" and is_skewed(target):
        with target.items.progress.stage("sampling", "Trying the Laplace approximation"):
            log_lik, log_ratio = log_ratios(target, proposals.take(slice(min(_PILOT, wanted - 1))))
        if not log_ratio.var() < _HOPELESS_VARIANCE:
            return None
    while True:
        doing = f"Weighing {wanted - len(log_lik):,} draws from the Laplace approximation"
        with target.items.progress.stage("sampling", doing):
            if wanted > len(proposals):
                if not (more := laplace(approximation.centre, 2 * wanted)):
                    raise StanFailure("CmdStan could not draw further proposals.")
                proposals = Draws.joined([proposals, more.draws])
            more_log_lik, more_ratio = log_ratios(
                target, proposals.take(slice(len(log_lik), wanted))
            )
            log_lik, log_ratio = np.r_[log_lik, more_log_lik], np.r_[log_ratio, more_ratio]
            n = wanted if running.draws else max(wanted, _FEWEST_RESAMPLED)
            result = _resampled(mode, proposals.take(slice(wanted)), log_lik, log_ratio, n)
        needed = _MARGIN * wanted * LEAST_ESS / max(result.precision.min_ess, 1)
        hopeless = not (result.pareto_k or 0) < _HOPELESS_PARETO_K or needed > _MOST_DRAWS
        if running.draws or not result.problems() or hopeless or wanted >= _MOST_DRAWS:
            return result
        # Where the ESS suffices and only k is too high, more draws settle what k really is.
        wanted = min(int(needed if needed > _MARGIN * wanted else 2 * wanted), _MOST_DRAWS)
