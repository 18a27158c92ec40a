"""Find the highest mode on a grid that is good enough there, and the normal approximation to it."""

from dataclasses import dataclass

import numpy as np

from irtfish.arrays import Floats
from irtfish.engine.draws import Draws
from irtfish.engine.grid import TOLERANCE
from irtfish.engine.items import ItemModel
from irtfish.engine.program import Mode, StanFailure, Start
from irtfish.engine.target import Target
from irtfish.measures.table import Sample

_PILOT = 2000
# A mode this far below the best, in log density, may still turn out to hold real mass.
_PILOT_GAP, _RIVAL_GAP = 60, 20
_MOST_CANDIDATES = 4
_RIVAL_SHARE = 0.005
# The Hessian takes two gradients for each parameter, and its square in memory.
MOST_FOR_HESSIAN = 1500


@dataclass(frozen=True)
class Peak:
    target: Target
    mode: Mode


@dataclass(frozen=True)
class Approximation:
    """CmdStan's Laplace approximation."""

    draws: Draws
    covariance: Floats  # (parameters, parameters) on the unconstrained scale


@dataclass(frozen=True)
class Rival:
    """Another mode that holds real mass."""

    values: Draws
    share: float  # of the two modes' mass


def _starts(items: ItemModel) -> list[Start]:
    """Where curves can fall, modes differ above all in trait_sd, so the starts spread over it."""
    starts: list[Start] = [0.1]
    if items.model.curves_may_fall:
        n_sd = items.n_groups - (items.modelling.slopes and not items.anchors)
        starts += [{"trait_sd": [sd] * n_sd} for sd in (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)]
        starts += [1.0, 2.0, 3.0, 4.0]
    return starts


def _distinct(modes: list[Mode], gap: float) -> list[int]:
    """Of modes sorted best first, those within `gap` of the best that repeat no better one."""
    kept: list[int] = []
    values = [mode.values.reported().values for mode in modes]
    for n, mode in enumerate(modes):
        repeats = any(np.allclose(values[n], values[k], rtol=0.03, atol=0.03) for k in kept)
        if not repeats and mode.log_density > modes[0].log_density - gap:
            kept.append(n)
    return kept or [0]


def climb(target: Target, start: Mode) -> Peak:
    """The mode next to `start`, tightening the grid until it is good enough at that mode."""
    mode, tighter_by = start, 0
    while True:
        before = mode
        mode = target.program.modes(target.data, [mode.values.as_start()], target.n_persons)[0]
        error = target.grid_error(mode.values)
        # A grid that was designed far from the mode gets a second chance at the same level.
        units = [own.values.scalar("trait_unit")[0] for own in (before, mode)]
        moved = not tighter_by and abs(np.log(units[0] / units[1])) > 0.1
        if not (moved or error > TOLERANCE / 4) or not target.can_tighten:
            return Peak(target, mode)
        target = target.redesigned(mode.values, 0 if moved else 1 + (error > 1))
        tighter_by = 1


def peaks(items: ItemModel, whole: Sample, kernel: Sample) -> list[Peak]:
    """The modes that may hold mass, best first. The search itself runs on a subsample."""
    pilot = kernel.thinned(_PILOT)
    if pilot is kernel:
        rough = Target.rough(items, whole, kernel)
    else:
        pilot = whole.thinned(_PILOT)
        rough = Target.rough(items, pilot, pilot if kernel is whole else pilot.by_score()[0])
    ends = items.program.modes(rough.data, _starts(items), rough.n_persons)
    found = []
    for n in _distinct(ends, _PILOT_GAP)[:_MOST_CANDIDATES]:
        try:
            found.append(climb(Target.around(ends[n].values, items, whole, kernel), ends[n]))
        except StanFailure:
            if not found:
                raise
    found.sort(key=lambda peak: -peak.mode.log_density)
    return [found[n] for n in _distinct([peak.mode for peak in found], _RIVAL_GAP)]


def approximate(peak: Peak, n_draws: int) -> Approximation | None:
    """None where the posterior is not concave at the mode."""
    try:
        draws, hessian = peak.target.program.laplace(peak.target.silent_data, peak.mode, n_draws)
        root = np.linalg.inv(np.linalg.cholesky(-hessian))
    except (StanFailure, np.linalg.LinAlgError):
        return None
    if not (np.isfinite(draws.parameters().values).all() and np.isfinite(root).all()):
        return None
    return Approximation(draws, root.T @ root)


def rivals(found: list[Peak], best: Approximation | None) -> list[Rival]:
    """The lesser modes that hold real mass, by Laplace's estimate of each."""
    others = []
    for peak in found[1:]:
        log_ratio = peak.mode.log_density - found[0].mode.log_density
        if best and (own := approximate(peak, 1)):
            volumes = [np.linalg.slogdet(a.covariance)[1] for a in (own, best)]
            log_ratio += (volumes[0] - volumes[1]) / 2
        share = float(np.exp(log_ratio - np.logaddexp(0, log_ratio)))
        if share > _RIVAL_SHARE:
            others.append(Rival(peak.mode.values, share))
    return others
