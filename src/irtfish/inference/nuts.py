"""Run NUTS until its draws can be trusted, or the effort is spent."""

from dataclasses import replace

import numpy as np

from irtfish.cmdstan.density import Chain, ChainSettings
from irtfish.core.draws import Draws
from irtfish.inference.approximation import Approximation
from irtfish.inference.convergence import of_chains
from irtfish.inference.mode import Mode
from irtfish.inference.trust import LEAST_ESS, PosteriorDraws
from irtfish.options import Running

# Over all chains. The tails' ESS is about half of the draws, so the first batch mostly suffices.
_FIRST_DRAWS, _MOST_DRAWS = 3000, 40_000
# CmdStan factorises a dense metric at every iteration. That takes this much of Target.cost() times
# the parameters cubed, and is worth as many gradients as a poorer metric would waste.
_FACTORISING, _GRADIENTS_SAVED = 3e-5, 30
# A healthy posterior needs depth 3 to 5. The limit bounds the time that a sick one can take.
_LEAST_TREE_DEPTH, _MOST_TREE_DEPTH = 3, 8
# Among many parameters, NUTS turns round only where most have just changed sign, which does
# little for their tails and spreads. Half that way gives more for half the work, unless some crawl.
_HALF_WAY, _CRAWLING_ESS = 1.7, 0.1  # in SDs, and effective draws for each draw
_USUAL_STEPS = 16  # in one iteration that is not cut short
# Each attempt takes smaller steps: the acceptance rate aimed at, and the length of the warm-up.
_ATTEMPTS = ((0.8, 60), (0.95, 150), (0.99, 600))


def _settings(
    mode: Mode, approximation: Approximation | None, attempt: int, running: Running, n_draws: int
) -> list[ChainSettings]:
    acceptance, warm_up = _ATTEMPTS[attempt]
    settings = ChainSettings(
        n_draws,
        mode.values.as_start(),
        max(warm_up, 200),
        learns_covariance=True,
        acceptance=acceptance,
        most_depth=_MOST_TREE_DEPTH,
    )
    if not approximation:
        return [settings] * running.chains
    n_parameters = len(approximation.covariance)
    affordable = _FACTORISING * n_parameters**3 < _GRADIENTS_SAVED * mode.target.cost()
    dense = approximation.covariance.ndim == 2 and affordable
    covariance = approximation.covariance if dense else approximation.variances
    settings = replace(settings, covariance=covariance)
    if attempt == len(_ATTEMPTS) - 1:
        longer = max(warm_up, 5 * n_parameters) if dense else warm_up
        return [replace(settings, warm_up=longer)] * running.chains
    step_size = n_parameters**-0.25
    settings = replace(settings, warm_up=warm_up, learns_covariance=False, step_size=step_size)
    if attempt:
        return [settings] * running.chains
    # A fixed number of draws leaves no second batch in which to help those that crawl.
    if not running.draws:
        depth = np.ceil(np.log2(1 + _HALF_WAY / step_size))
        settings = replace(settings, most_depth=max(int(depth), _LEAST_TREE_DEPTH))
    around = approximation.draws  # Starts that are spread out give R-hat something to see.
    return [
        replace(settings, start=around.as_start(n % len(around))) for n in range(running.chains)
    ]


def _continuing(chain: Chain, n_draws: int, depth: int) -> ChainSettings:
    start = chain.draws.as_start(-1)
    return ChainSettings(n_draws, start, 0, chain.step_size, chain.covariance, most_depth=depth)


def _judged(mode: Mode, batches: list[list[Chain]], attempt: int) -> PosteriorDraws:
    chains, parts = batches[0], [part for chain in zip(*batches, strict=True) for part in chain]
    draws, dif_origins = mode.target.items.with_dif_centred(Draws.joined([x.draws for x in parts]))
    points = [part.points for part in parts if part.points is not None]
    reported = mode.target.items.reported(draws).values
    return PosteriorDraws(
        "nuts",
        draws,
        draws.log_lik,
        len(chains),
        of_chains(reported.reshape(len(chains), -1, reported.shape[1])),
        dif_origins,
        divergences=int(draws.sampler_statistics()["diverging"].sum()),
        attempt=attempt,
        points=np.vstack(points) if points else None,
    )


def sample(
    mode: Mode, approximation: Approximation | None, running: Running, first_attempt: int
) -> PosteriorDraws:
    progress = mode.target.items.progress
    first = running.draws or max(-(-_FIRST_DRAWS // running.chains), 200)
    most = running.draws or max(_MOST_DRAWS // running.chains, first)
    for attempt in range(first_attempt, len(_ATTEMPTS)):
        last_chance = attempt == len(_ATTEMPTS) - 1
        settings = _settings(mode, approximation, attempt, running, first)
        depth = settings[0].most_depth
        steps = 2**depth if depth < _MOST_TREE_DEPTH else _USUAL_STEPS
        n_gradients = running.chains * (first + settings[0].warm_up) * steps
        n_estimates = len(mode.values.reported().names)
        why = (
            f"NUTS needs about {n_gradients:,} passes over the data for {n_estimates:,} parameters"
        )
        mode.target.warn_if_slow(n_gradients, why)
        batches: list[list[Chain]] = []
        while True:
            which = "more draws" if batches else "draws"
            doing = f"Sampling {running.chains} × {settings[0].n_draws:,} {which}"
            with progress.stage("sampling", doing):
                batches.append(mode.target.density.chains(settings, mode.target.items.is_weighted))
                result = _judged(mode, batches, attempt)
            done = len(result.draws) // running.chains
            # Aim a little past the target, as the next estimate of the ESS is noisy too.
            needed = 1.25 * done * LEAST_ESS / max(result.precision.min_ess, 1)
            poor = bool(result.divergences) or (not running.draws and needed > most)
            if not result.problems() or (done >= most and running.draws and not poor):
                return result
            if done >= most or result.divergences or (poor and not last_chance):
                break
            more = int(np.clip(needed - done, done // 5, most - done)) or 1
            crawling = result.precision.ess_bulk.min() < _CRAWLING_ESS * len(result.draws)
            depth = _MOST_TREE_DEPTH if crawling else depth
            settings = [_continuing(chain, more, depth) for chain in batches[-1]]
        if not last_chance:
            progress.discard("sampling")
            progress.notice("The sampler struggled. Starting again with smaller steps.")
    return result
