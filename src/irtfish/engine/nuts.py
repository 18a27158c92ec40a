"""Run NUTS until its draws can be trusted, or the effort is spent."""

from typing import Any

import numpy as np

from irtfish.engine.approximation import Approximation
from irtfish.engine.dif import centred, origins
from irtfish.engine.draws import Draws
from irtfish.engine.mode import Peak
from irtfish.engine.program import Chain
from irtfish.engine.sampled import LEAST_ESS, Sampled
from irtfish.measures.convergence import of_chains
from irtfish.options import Running

_FIRST_DRAWS, _MOST_DRAWS = 3000, 40_000  # over all chains
# CmdStan factorises a dense metric at every iteration.
_MOST_FOR_DENSE = 400
# A healthy posterior needs depth 3 to 5. The limit bounds the time that a sick one can take.
_MOST_TREE_DEPTH = 8
# Among thousands of parameters, NUTS turns round only where most have just changed sign, which does
# little for their tails and spreads. Half that way gives more for half the work, unless some crawl.
_HALF_WAY_DEPTH, _CRAWLING_ESS = 4, 0.1
# Each level of care: the acceptance rate aimed at, and the length of the warm-up.
_CARE = ((0.8, 60), (0.95, 150), (0.99, 600))


def _settings(
    peak: Peak, approximation: Approximation | None, care: int, chain: int, n_parameters: int
) -> dict[str, Any]:
    acceptance, warm_up = _CARE[care]
    dense = bool(approximation and approximation.is_laplace) and n_parameters <= _MOST_FOR_DENSE
    settings: dict[str, Any] = {
        "inits": peak.mode.values.as_start(),
        "adapt_delta": acceptance,
        "max_treedepth": _MOST_TREE_DEPTH,
        "iter_warmup": max(warm_up, 200),
        "metric": "dense_e" if dense else "diag_e",
    }
    if approximation:
        settings["inv_metric"] = approximation.covariance if dense else approximation.variances
        if care < len(_CARE) - 1:  # Keep the metric, and adapt the step size alone.
            windows = ("adapt_init_phase", "adapt_metric_window", "adapt_step_size")
            settings |= dict.fromkeys(windows, 0)
            settings |= {"iter_warmup": warm_up, "step_size": n_parameters**-0.25}
        else:
            settings["iter_warmup"] = max(warm_up, 5 * n_parameters * dense)
        if not care:  # Starts that are spread around the mode give R-hat something to see.
            settings["inits"] = approximation.draws.as_start(chain % len(approximation.draws))
    return settings


def _continuing(chain: Chain, depth: int) -> dict[str, Any]:
    return {
        "inits": chain.draws.as_start(-1),
        "step_size": chain.step_size,
        "inv_metric": chain.inv_metric,
        "max_treedepth": depth,
        "adapt_engaged": False,
        "iter_warmup": 0,
    }


def _judged(peak: Peak, chains: list[Draws], care: int) -> Sampled:
    draws = Draws.joined(chains)
    dif_origins = origins(draws, peak.target.items)
    draws = centred(draws, dif_origins)
    reported = draws.reported().values
    return Sampled(
        "nuts",
        draws,
        draws.scalar("irt_log_lik"),
        len(chains),
        of_chains(reported.reshape(len(chains), -1, reported.shape[1])),
        divergences=int(draws["divergent__"].sum()),
        dif_origins=dif_origins,
        care=care,
    )


def sample(
    peak: Peak,
    approximation: Approximation | None,
    running: Running,
    n_parameters: int,
    least_care: int,
) -> Sampled:
    program, data = peak.target.program, peak.target.data
    progress = program.workers.progress
    first = running.draws or max(-(-_FIRST_DRAWS // running.chains), 200)
    most = running.draws or max(_MOST_DRAWS // running.chains, first)
    for care in range(least_care, len(_CARE)):
        last_chance = care == len(_CARE) - 1
        settings = [
            _settings(peak, approximation, care, n, n_parameters) for n in range(running.chains)
        ]
        # A fixed number of draws leaves no second batch in which to help those that crawl.
        if approximation and not (approximation.is_laplace or care or running.draws):
            settings = [own | {"max_treedepth": _HALF_WAY_DEPTH} for own in settings]
        chains: list[Draws] = []
        more = first
        while True:
            amount = f"{running.chains} × {more:,}{' more' * bool(chains)}"
            with progress.stage("sampling", f"Sampling {amount} draws"):
                new = program.chains(data, [own | {"iter_sampling": more} for own in settings])
                parts = [[old] for old in chains] or [[] for _ in new]
                chains = [Draws.joined([*a, b.draws]) for a, b in zip(parts, new, strict=True)]
                result = _judged(peak, chains, care)
            done = len(chains[0])
            # Aim a little past the target, as the next estimate of the ESS is noisy too.
            needed = 1.25 * done * LEAST_ESS / max(result.precision.min_ess, 1)
            poor = bool(result.divergences) or (not running.draws and needed > most)
            if not result.problems() or (done >= most and running.draws and not poor):
                return result
            if done >= most or result.divergences or (poor and not last_chance):
                break
            more = int(np.clip(needed - done, done // 3, most - done)) or 1
            crawling = result.precision.ess_bulk.min() < _CRAWLING_ESS * len(result.draws)
            depth = _MOST_TREE_DEPTH if crawling else settings[0]["max_treedepth"]
            settings = [_continuing(chain, depth) for chain in new]
        if not last_chance:
            progress.notice("The sampler struggled. Starting again with smaller steps.")
    return result
