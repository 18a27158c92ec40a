"""Weigh proposals by Pareto-smoothed importance sampling."""

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.core.dataset import systematic
from irtfish.core.draws import Draws
from irtfish.inference.convergence import of_resampled
from irtfish.inference.mode import Mode
from irtfish.inference.pareto import smoothed
from irtfish.inference.proposal import Proposal
from irtfish.inference.trust import LEAST_ESS, PosteriorDraws
from irtfish.options import Running

# The first batch is larger where that takes no more than this much of Target.cost().
_FIRST_DRAWS, _SPARE_COST = (1200, 2400), 50_000
# Under --method auto, more proposals than the first number would cost over a quarter of a run of
# NUTS, which may still be needed.
_MOST_BEFORE_NUTS, _MOST_DRAWS = 8000, 24_000
_MANY_PARAMETERS = (
    100  # From here NUTS takes twice as many steps, so twice the proposals are tried.
)
_MARGIN = 1.06  # The next estimate of the ESS is noisy too.
# Rounding the weights to fewer repeats than this would waste a good part of the ESS.
_FEWEST_RESAMPLED = 4000
_HOPELESS_PARETO_K = 0.7  # Above it, no practical number of draws makes the weights reliable.


def _resampled(
    mode: Mode, draws: Draws, points: Floats | None, log_lik: Floats, log_ratio: Floats, n: int
) -> PosteriorDraws:
    """`n` equally weighted draws, with repeats next to each other."""
    log_weight, pareto_k = smoothed(log_ratio)
    index, repeats = systematic(np.exp(log_weight), n, mode.target.items.program.rng.random())
    chosen, origins = mode.target.items.with_dif_centred(draws.take(np.repeat(index, repeats)))
    distinct = mode.target.items.reported(chosen).values[np.cumsum(repeats) - 1]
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
        points=None if points is None else points[np.repeat(index, repeats)],
    )


def sample(mode: Mode, proposal: Proposal, running: Running) -> PosteriorDraws:
    target, items, names = mode.target, mode.target.items, mode.values.parameters().names
    before_nuts = _MOST_BEFORE_NUTS * (1 + (len(proposal.mode) >= _MANY_PARAMETERS))
    most = before_nuts if running.method == "auto" else _MOST_DRAWS
    affordable = min(_SPARE_COST / target.cost(), _FIRST_DRAWS[1])
    wanted = int(max(_FIRST_DRAWS[0] / proposal.expected_yield, affordable))
    if running.draws:
        wanted = running.chains * running.draws
    n_patterns = len(target.blocks.dataset)
    why = f"{wanted:,} proposals must each be tried on {n_patterns:,} distinct response patterns"
    target.warn_if_slow(wanted / 2, why)  # A value takes half as long as a gradient.
    batches: list[Draws] = []
    kept: list[Floats] = []
    log_lik: Floats = np.zeros(0)
    log_ratio: Floats = np.zeros(0)
    while True:
        more = wanted - len(log_lik)
        with items.progress.stage("sampling", f"Weighing {more:,} proposals"):
            points, log_proposal = proposal.draw(more, items.program.rng)
            draws, log_prior = items.values_at(points, names)
            batches.append(draws)
            kept += [points] if items.is_weighted else []
            log_lik = np.r_[log_lik, target.log_lik(draws)]
            log_ratio = np.r_[log_ratio, log_lik[-more:] + log_prior - log_proposal]
            n = wanted if running.draws else max(wanted, _FEWEST_RESAMPLED)
            result = _resampled(
                mode,
                Draws.joined(batches),
                np.vstack(kept) if kept else None,
                log_lik,
                log_ratio,
                n,
            )
        needed = _MARGIN * wanted * LEAST_ESS / max(result.precision.min_ess, 1)
        # From a first batch of nearly equal weights, k is too noisy to give up on.
        noisy_k = len(batches) == 1 and needed < 2 * wanted
        hopeless = needed > most or not ((result.pareto_k or 0) < _HOPELESS_PARETO_K or noisy_k)
        if running.draws or not result.problems() or hopeless or wanted >= most:
            return result
        # Where the ESS suffices and only k is too high, more draws settle what k really is.
        wanted = min(int(needed if needed > _MARGIN * wanted else 1.5 * wanted), most)
