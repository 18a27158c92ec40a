"""Find the highest mode on a grid that is good enough there."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass

import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.engine.grid import TOLERANCE
from irtfish.engine.items import ItemModel
from irtfish.engine.program import Mode, StanFailure, Start
from irtfish.engine.target import Target
from irtfish.measures.table import Sample

_PILOT = 1200
# A mode this far below the best, in log density, may still turn out to hold real mass.
_PILOT_GAP, _RIVAL_GAP = 60, 20
_MOST_CANDIDATES = 6
# Starts with one item far out: how many items are always tried, the most, and the value.
_FIRST_KICKS, _MOST_KICKS, _KICK = 5, 60, 4.0


@dataclass(frozen=True)
class Peak:
    target: Target
    mode: Mode


def _distinct(modes: list[Mode], gap: float) -> list[int]:
    """Of modes sorted best first, those within `gap` of the best that repeat no better one."""
    kept: list[int] = []
    values = [mode.values.reported().values for mode in modes]
    for n, mode in enumerate(modes):
        repeats = any(np.allclose(values[n], values[k], rtol=0.03, atol=0.03) for k in kept)
        if not repeats and mode.log_density > modes[0].log_density - gap:
            kept.append(n)
    return kept or [0]


def _search(rough: Target) -> list[Mode]:
    """Where L-BFGS ends from many starts, best first.

    Where an item's one parameter also sets its slope, there can be a mode for each item that might
    be the steep one, with a small trait_sd. Random starts seldom reach these, so some starts put
    one item far out. If any ends at another mode, every item gets its turn.
    """
    items, ends = rough.items, list[Mode]()

    def run(starts: list[Start]) -> None:
        with suppress(StanFailure) if ends else nullcontext():
            ends.extend(items.program.modes(rough.data, starts, rough.n_persons))
        ends.sort(key=lambda mode: -mode.log_density)

    run([0.1])
    if not items.model.curves_may_fall:
        return ends
    best = ends[0].values.as_start()
    sd = np.ones_like(best.get("trait_sd", ()))
    run([*({"trait_sd": size * sd} for size in (0.1, 0.4, 2.0)), 3.0])
    name = next((n for n in best if n != "slope" and items.model.extent(n) == "item"), None)
    if name is None:
        return ends

    def kicked(start: dict[str, Floats], which: Ints) -> list[Start]:
        return [
            start | {name: np.where(np.arange(len(order)) == i, _KICK, start[name])} for i in which
        ]

    order = np.argsort(-best[name], kind="stable")
    calm = best | {name: np.zeros(len(order)), "trait_sd": 0.15 * sd}
    run(kicked(calm, order[:_FIRST_KICKS]))
    if len(_distinct(ends, np.inf)) > 1:
        run(kicked(calm, order[_FIRST_KICKS:_MOST_KICKS]))
        run(kicked(ends[0].values.as_start(), order[:_MOST_KICKS]))
    return ends


def climb(target: Target, start: Mode) -> Peak:
    """The mode next to `start`, tightening the grid until it is good enough at that mode."""
    mode, tighter_by = start, 0
    while True:
        before = mode
        mode = target.program.modes(target.data, [mode.values.as_start()], target.n_persons)[0]
        error = target.grid_error(mode.values)
        # A grid that was designed far from the mode gets a second chance at the same level.
        units = [found.values["irt_unit"] for found in (before, mode)]
        moved = not tighter_by and np.abs(np.log(units[0] / units[1])).max() > 0.1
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
        rough = Target.rough(items, pilot, pilot.stand_ins(kernel is not whole)[0])
    ends = _search(rough)
    found = []
    for n in _distinct(ends, _PILOT_GAP)[:_MOST_CANDIDATES]:
        try:
            found.append(climb(Target.around(ends[n].values, items, whole, kernel), ends[n]))
        except StanFailure:
            if not found:
                raise
    found.sort(key=lambda peak: -peak.mode.log_density)
    return [found[n] for n in _distinct([peak.mode for peak in found], _RIVAL_GAP)]
