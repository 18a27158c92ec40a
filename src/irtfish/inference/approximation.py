"""The posterior's rough shape around a mode: proposals to weigh, or a metric for NUTS."""

from dataclasses import dataclass, replace

import numpy as np

from irtfish.cmdstan.density import ChainSettings
from irtfish.cmdstan.program import StanFailure
from irtfish.core.arrays import Floats
from irtfish.core.draws import Draws
from irtfish.inference.coupling import parents_of
from irtfish.inference.curvature import MOST_FOR_HESSIAN, Curvature, curvature_at
from irtfish.inference.mode import Mode
from irtfish.inference.proposal import Proposal, fitted_proposal
from irtfish.inference.target import Target

_RIVAL_SHARE = 0.005  # Less mass than this could not move a 95% interval much.
_LEAST_SAVING = 3  # all patterns, over those of a subsample for the Hessian
_MOST_FROM_SUBSAMPLE = 0.5  # variance of the log weights, beyond which all the data are used
# The pairs of gradients in a round: more, where they take no more than this much of Target.cost().
_PAIRS, _SPARE_COST = (16, 150), 8000
_USUAL_GRADIENTS_OF_NUTS = 50_000
_FEW_RATERS = 30
_TYPICAL_DRAWS = 200  # enough to show the outer 1%, where the grid is tried
# Each chain multiplies the variances by up to ten or so. Less growth than this is noise.
_MOST_SHORT_CHAINS, _SETTLED_GROWTH = 6, 1.5


@dataclass(frozen=True)
class Approximation:
    centre: Mode  # the mode or a typical draw
    draws: Draws  # some that are typical of the posterior
    covariance: Floats  # on the unconstrained scale: (parameters, parameters), or just the diagonal
    proposal: Proposal | None = None

    @property
    def variances(self) -> Floats:
        return np.diag(self.covariance) if self.covariance.ndim == 2 else self.covariance


@dataclass(frozen=True)
class Rival:
    """Another mode that holds real mass."""

    values: Draws
    share: float  # of the two modes' mass


def _curvature(target: Target, point: Floats) -> Curvature | None:
    try:
        found = curvature_at(target.bare_density, point, target.items.program.rng)
    except (StanFailure, np.linalg.LinAlgError):
        return None
    return found if np.isfinite(found.log_volume) else None


def _for_hessian(target: Target, n_parameters: int) -> list[Target]:
    """The data to try in turn. It need only be close, since the weights or NUTS use them all."""
    # The subsample adds about 2 · parameters / persons to the variance of the log weights. The root
    # balances the Hessian's cost against that of the further draws which this calls for.
    n_persons = max(round(30 * np.sqrt(target.n_persons)), 25 * n_parameters)
    is_small = target.blocks.sufficient or len(target.blocks.dataset) <= _LEAST_SAVING * n_persons
    # A design's errors rest on the Hessian itself, and each rater has few persons as it is.
    if is_small or target.items.is_weighted or target.items.n_raters > _FEW_RATERS:
        return [target]
    return [target.condensed(n_persons), target]


def around_mode(mode: Mode) -> Approximation | None:
    """With a proposal. None where the posterior is not concave at the mode."""
    target, items, values = mode.target, mode.target.items, mode.values.parameters()
    point, proposal = items.prior.unconstrained(values), None
    estimated = items.structure.take(items.free)
    n_pairs = int(np.clip(_SPARE_COST / target.cost(), *_PAIRS))
    for data in _for_hessian(target, len(point)):
        why = f"the curvature takes a pass over the data for each of {len(point):,} parameters"
        if len(point) <= MOST_FOR_HESSIAN:
            data.warn_if_slow(len(point), why)
        if (curvature := _curvature(data, point)) and curvature.is_concave:
            parents, rng = parents_of(values, len(point), items.model, estimated), items.program.rng
            proposal = fitted_proposal(target.bare_density, point, curvature, parents, n_pairs, rng)
            if proposal.lasting < _MOST_FROM_SUBSAMPLE:
                break
    if not proposal:
        return None
    try:
        points = np.vstack([point, proposal.draw(_TYPICAL_DRAWS, items.program.rng)[0]])
        draws = items.values_at(points, values.names)[0]
    except StanFailure:
        return None
    if not np.allclose(draws.values[0], values.values[0]):  # Some parameter is of a rare type.
        return None
    return Approximation(mode, draws.take(slice(1, None)), proposal.covariance, proposal)


def around_typical_draw(start: Approximation) -> Approximation:
    """Short chains lead from the mode to a typical draw, and the Hessian is taken there.

    Pooling can make items with few responses nearly equal at the mode, which then shows neither
    their variances nor their curves. So both are found afresh where each chain ends.
    """
    found, why = start, "each of many parameters has few responses, so NUTS will be needed"
    start.centre.target.warn_if_slow(_USUAL_GRADIENTS_OF_NUTS, why)
    for _ in range(_MOST_SHORT_CHAINS):
        target, variances = found.centre.target, found.variances
        settings = ChainSettings(
            24, found.draws.as_start(), 0, 0.5 * len(variances) ** -0.25, variances, most_depth=5
        )
        draws = target.density.chains([settings])[0].draws.take(slice(None, 11, -3))
        last = draws.take([0])
        target = target.redesigned(last, 0).filled(last)
        if not (curvature := _curvature(target, target.items.prior.unconstrained(last))):
            break
        covariance = curvature.covariance(np.ones(len(variances)))
        found = Approximation(Mode(target, last), draws, covariance)
        if np.median(found.variances / variances) < _SETTLED_GROWTH:
            break
    return replace(found, proposal=None)


def rivals(found: list[Mode]) -> list[Rival]:
    """The lesser modes that hold real mass, by Laplace's estimate of each."""
    if len(found) == 1:
        return []
    best, *lesser = (
        _curvature(mode.target, mode.target.items.prior.unconstrained(mode.values))
        for mode in found
    )
    others = []
    for mode, curvature in zip(found[1:], lesser, strict=True):
        log_ratio = mode.values.log_density[0] - found[0].values.log_density[0]
        if best and curvature and best.is_concave and curvature.is_concave:
            log_ratio += curvature.log_volume - best.log_volume
        share = float(np.exp(log_ratio - np.logaddexp(0, log_ratio)))
        if share > _RIVAL_SHARE:
            others.append(Rival(mode.values, share))
    return others
