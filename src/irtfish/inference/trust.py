"""Posterior draws from either method, and the standards that they are held to."""

from dataclasses import dataclass

import numpy as np

from irtfish.analysis.dif import DifOrigins
from irtfish.core.arrays import Floats
from irtfish.core.draws import Draws
from irtfish.inference.convergence import Precision

LEAST_ESS = 1000  # The ends of a 95% interval are then right to a tenth of an SD.
MOST_R_HAT = 1.01  # as Vehtari et al. (2021) advise
MOST_PARETO_K = 0.5  # Below it, the weights have a finite variance.


@dataclass(frozen=True)
class PosteriorDraws:
    method: str
    draws: Draws  # equally weighted, chain after chain
    log_lik: Floats  # (draws,)
    n_chains: int
    precision: Precision  # of ItemModel.reported(draws)
    dif_origins: DifOrigins | None = None
    divergences: int | None = None
    pareto_k: float | None = None
    proposals: int | None = None
    attempt: int = 0  # how often NUTS had to start again with smaller steps
    points: Floats | None = (
        None  # (draws, parameters) on the sampler's scale, if persons have weights
    )

    @property
    def suffices_for_a_mean(self) -> bool:
        """The looser standards for a comparison's controls, which give no estimate but elpd_loo."""
        return bool(
            self.precision.ess_bulk.min() >= 100
            and (self.precision.max_r_hat or 1) <= 1.05
            and (self.pareto_k or 0) < 0.7
        )

    def problems(self) -> list[str]:
        found = []
        if self.pareto_k is not None and not self.pareto_k < MOST_PARETO_K:
            found.append(
                f"The importance weights are unreliable: Pareto k is {self.pareto_k:.2f}, and must "
                f"be under {MOST_PARETO_K}. Use --method auto or --method nuts."
            )
        if self.divergences:
            found.append(
                f"{self.divergences} of {len(self.draws)} transitions diverged even with small "
                "steps, so part of the posterior may have been missed."
            )
        if not self.precision.min_ess >= LEAST_ESS:
            found.append(
                f"The lowest effective sample size is {np.floor(self.precision.min_ess):.0f}, "
                f"short of {LEAST_ESS:,}. More --draws would raise it."
            )
        if (r_hat := self.precision.max_r_hat) is not None and not r_hat <= MOST_R_HAT:
            found.append(f"The chains disagree: R-hat reaches {r_hat:.3f}, above {MOST_R_HAT}.")
        return found
