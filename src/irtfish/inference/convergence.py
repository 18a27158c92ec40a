"""How precisely draws describe the posterior. ArviZ takes a second to import, so it comes late."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from irtfish.core.arrays import Floats, Ints

_TAILS = (0.05, 0.95)


@dataclass(frozen=True)
class Precision:
    """Each array is (parameters,)."""

    mcse: Floats
    ess_bulk: Floats
    ess_tail: Floats
    r_hat: Floats  # NaN where it does not apply

    @property
    def min_ess(self) -> float:
        return float(np.nan_to_num(np.minimum(self.ess_bulk, self.ess_tail)).min())

    @property
    def max_r_hat(self) -> float | None:
        return None if np.isnan(self.r_hat).all() else float(np.nanmax(self.r_hat))


def of_chains(draws: Floats) -> Precision:
    """From (chains, draws, parameters), as Vehtari et al. (2021) define the measures."""
    from arviz_stats.base import array_stats

    values = np.ascontiguousarray(draws.transpose(2, 0, 1))
    half = values.shape[2] // 2
    # R-hat needs two chains, so a single one is split.
    chains = values if len(draws) > 1 else values[:, 0, : 2 * half].reshape(-1, 2, half)
    with np.errstate(divide="ignore", invalid="ignore"):
        moved = np.ptp(values, axis=2).any()  # ArviZ gives a constant the full sample size.
        return Precision(
            array_stats.mcse(values),
            array_stats.ess(values, method="bulk") * moved,
            array_stats.ess(values, method="tail", prob=_TAILS) * moved,
            array_stats.rhat(chains),
        )


def of_resampled(distinct: Floats, repeats: Ints) -> Precision:
    """From independent proposals (distinct, parameters), and how often resampling took each.

    The ESS of a weighted mean of f is var(f) / Σ w²·(f − mean)². As for chains, the bulk takes f to
    be the normal score of the rank, and the tails the indicators of the 5% and 95% quantiles.
    """
    weight = repeats / repeats.sum()
    most = 1 / (weight @ weight)

    def errors(values: Floats) -> tuple[Floats, Floats]:
        squares = (values - weight @ values) ** 2
        error = weight**2 @ squares
        ess = np.divide(weight @ squares, error, out=np.full(len(error), most), where=error > 0)
        # A few heavy draws can hide in the middle of f's range, so the weights set a ceiling.
        return np.sqrt(error), np.minimum(ess, most)

    order = np.argsort(distinct, axis=0)
    rank = np.empty(distinct.shape)
    np.put_along_axis(rank, order, np.cumsum(weight[order], axis=0) - weight[order] / 2, axis=0)
    tails = [errors((rank < share).astype(float))[1] for share in _TAILS]
    return Precision(
        errors(distinct)[0],
        errors(ndtri(rank))[1],
        np.minimum(*tails),
        np.full(distinct.shape[1], np.nan),
    )
