"""The posterior that is sampled: a model, its responses and a grid."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.engine import grid as grids
from irtfish.engine.blocks import Blocks, pack
from irtfish.engine.draws import Draws
from irtfish.engine.grid import Grid
from irtfish.engine.items import ItemModel
from irtfish.engine.program import Program
from irtfish.measures.table import Sample, systematic

_MOST_LEVELS = 9


@dataclass(frozen=True)
class Target:
    items: ItemModel
    blocks: Blocks
    grid: Grid
    sparse_blocks: Blocks | None = None  # the same patterns, for a grid with a filling

    @classmethod
    def rough(cls, items: ItemModel, whole: Sample, kernel: Sample) -> "Target":
        """`kernel` is `whole`, or its stand-ins where the sum score is sufficient."""
        return cls.on(grids.rough_grid(items), items, whole, kernel)

    @classmethod
    def around(cls, values: Draws, items: ItemModel, whole: Sample, kernel: Sample) -> "Target":
        """With blocks and a grid that suit the parameter values."""
        return cls.on(grids.design(items, kernel, values, 0), items, whole, kernel)

    @classmethod
    def on(cls, grid: Grid, items: ItemModel, whole: Sample, kernel: Sample) -> "Target":
        location = kernel.patterns.score if grid.windows is None else grid.windows.sum(axis=1)
        packed = partial(pack, whole, kernel, location, items.table_row, items.n_groups)
        return cls(items, packed(sparse=False), grid, packed(sparse=True) if grid.filling else None)

    @property
    def program(self) -> Program:
        return self.items.program

    @property
    def n_persons(self) -> int:
        return self.blocks.sample.patterns.n_persons

    def _responses(self, grid: Grid) -> dict[str, Any]:
        blocks = self.sparse_blocks if self.sparse_blocks and grid.filling else self.blocks
        return blocks.stan_data(len(grid.nodes), grid.windows) | grid.stan_data()

    def stan_data(self, grid: Grid) -> dict[str, Any]:
        return self.items.stan_data(grid.tabulated, grid.anchor_points) | self._responses(grid)

    def _file(self, grid: Grid, emit: bool) -> Path:
        return self.program.data_file(self.stan_data(grid) | {"emit": int(emit)})

    @cached_property
    def data(self) -> Path:
        """Stan data under which every draw comes with its log_lik."""
        return self._file(self.grid, emit=True)

    @cached_property
    def silent_data(self) -> Path:
        return self._file(self.grid, emit=False)

    @cached_property
    def _finer_data(self) -> Path:
        return self._file(self.grid.finer_and_wider(), emit=True)

    def log_lik(self, draws: Draws) -> Floats:
        return self.program.generate(self.data, draws).scalar("irt_log_lik")

    def grid_error(self, draws: Draws) -> float:
        """The largest change in the total log-likelihood on a finer, wider and unfilled grid."""
        finer = self.program.generate(self._finer_data, draws).scalar("irt_log_lik")
        error = float(np.abs(finer - self.log_lik(draws)).max())
        return np.inf if np.isnan(error) else error

    @property
    def can_tighten(self) -> bool:
        return self.grid.level < _MOST_LEVELS and len(self.grid.nodes) < grids.MOST_NODES - 3

    def redesigned(self, values: Draws, tighter_by: int) -> "Target":
        level = self.grid.level + tighter_by
        return replace(self, grid=grids.design(self.items, self.blocks.sample, values, level))

    def condensed(self, n_persons: int) -> "Target":
        """With about this many persons standing for all. Not for stand-ins by score."""
        sample, grid = self.blocks.sample, self.grid
        index, counts = weighted_subsample(sample, self._influence(), n_persons)
        part = sample.take(index)
        part = replace(part, patterns=replace(part.patterns, counts=counts))
        grid = replace(grid, windows=None if grid.windows is None else grid.windows[index])
        return Target.on(grid, self.items, part, part)

    def _influence(self) -> Floats:
        """(patterns,) About how many parameters' worth of information one such person holds."""
        sample = self.blocks.sample
        design = np.column_stack([np.ones(len(sample)), sample.design])
        inverse = np.linalg.pinv((design.T * sample.patterns.counts) @ design)
        rarity = np.einsum("pc,pc->p", design @ inverse, design)
        own_to_group = self.items.layout.n_items if self.items.n_versions > 1 else 2
        return np.asarray(sample.patterns.leverage + own_to_group * rarity)

    def cost(self) -> float:
        """The work in one gradient, in rough microseconds. It counts operations, not time."""
        data, tabulated = self._responses(self.grid), len(self.grid.tabulated)
        _, n_patterns, _, n_columns, _, n_nodes, _ = data["irt_blocks"]["1"].T
        cells, width = n_patterns * n_nodes, tabulated if self.grid.filling else n_columns
        table = self.items.layout.n_rows * (self.items.frame.max() + 1)
        for_each_node = 0.06 * table + 0.003 * data["irt_n_form_features"]
        return float((cells * (0.01 + 0.0002 * width)).sum() + for_each_node * tabulated)


def weighted_subsample(sample: Sample, influence: Floats, n_persons: int) -> tuple[Ints, Ints]:
    """Patterns taken in proportion to their influence, and the persons that each stands for.

    One person stands for a power of two, since the kernel takes counts by their binary digits.
    """
    counts, score = sample.patterns.counts, sample.patterns.score
    power = np.rint(np.log2(counts @ influence / n_persons / influence)).clip(0).astype(int)
    kept = np.zeros(len(sample), dtype=np.int64)
    for own in np.unique(power):
        members = np.flatnonzero(power == own)
        members = members[np.lexsort((score[members], sample.group[members]))]
        index, hits = systematic(counts[members], max(round(counts[members].sum() / 2**own), 1))
        kept[members[index]] = hits << own
    return np.flatnonzero(kept), kept[kept > 0]


def telling_draws(draws: Draws, n_typical: int) -> Draws:
    """Some typical draws, and those in the outer 1% of what makes a grid too coarse or narrow."""
    sizes = [draws[name] for name in ("trait_sd", "trait_mean", "group_mean", "slope")]
    ends = [end(own, axis=1) for own in sizes if own.size for end in (np.min, np.max)]
    order = np.argsort(np.column_stack([np.zeros(len(draws)), *ends]), axis=0, kind="stable")
    outer = order[[len(draws) // 100, -1 - len(draws) // 100]]
    return draws.take(np.union1d(np.linspace(0, len(draws) - 1, n_typical).astype(int), outer))
