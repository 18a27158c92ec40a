"""The posterior that is sampled: a model, its responses and a grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from irtfish.arrays import Floats
from irtfish.engine import grid as grids
from irtfish.engine.blocks import Blocks, pack
from irtfish.engine.draws import Draws
from irtfish.engine.grid import Grid
from irtfish.engine.items import ItemModel
from irtfish.engine.program import Program
from irtfish.measures.table import Sample

_MOST_LEVELS = 9


@dataclass(frozen=True)
class Target:
    items: ItemModel
    blocks: Blocks
    grid: Grid

    @classmethod
    def rough(cls, items: ItemModel, whole: Sample, kernel: Sample) -> "Target":
        """`kernel` is `whole`, or its stand-ins where the sum score is sufficient."""
        blocks = pack(whole, kernel, kernel.patterns.score, items.table_row, items.n_groups)
        return cls(items, blocks, grids.rough_grid(items))

    @classmethod
    def around(cls, values: Draws, items: ItemModel, whole: Sample, kernel: Sample) -> "Target":
        """With blocks and a grid that suit the parameter values."""
        grid = grids.design(items, kernel, values, 0)
        location = kernel.patterns.score if grid.windows is None else grid.windows.sum(axis=1)
        blocks = pack(whole, kernel, location, items.table_row, items.n_groups)
        return cls(items, blocks, grid)

    @property
    def program(self) -> Program:
        return self.items.program

    @property
    def n_persons(self) -> int:
        return self.blocks.sample.patterns.n_persons

    def _file(self, grid: Grid, emit: bool) -> Path:
        data = self.items.stan_data(grid.nodes, grid.scaled)
        responses = self.blocks.stan_data(len(grid.nodes), grid.windows)
        return self.program.data_file(data | responses | {"emit": int(emit)})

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
        return self.program.generate(self.data, draws).scalar("log_lik")

    def grid_error(self, draws: Draws) -> float:
        """The largest change in the total log-likelihood on a finer and wider grid."""
        finer = self.program.generate(self._finer_data, draws).scalar("log_lik")
        error = float(np.abs(finer - self.log_lik(draws)).max())
        return np.inf if np.isnan(error) else error

    @property
    def can_tighten(self) -> bool:
        return self.grid.level < _MOST_LEVELS and len(self.grid.nodes) < grids.MOST_NODES - 3

    def redesigned(self, values: Draws, tighter_by: int) -> "Target":
        level = self.grid.level + tighter_by
        return replace(self, grid=grids.design(self.items, self.blocks.sample, values, level))

    def cost(self) -> float:
        """The work in one gradient, in rough microseconds. It counts operations, not time."""
        block = self.blocks.stan_data(len(self.grid.nodes), self.grid.windows)["block"]
        cells = block[:, 1] * (block[:, 5] - block[:, 4] + 1)
        kernel = cells @ (0.01 + 0.0002 * (block[:, 3] - block[:, 2] + 1))
        table = self.items.layout.n_rows * self.items.n_versions * len(self.grid.nodes)
        return float(kernel + 0.06 * table)


def telling_draws(draws: Draws, n_typical: int) -> Draws:
    """Some typical draws, and those in the outer 1% of what makes a grid too coarse or narrow."""
    sizes = [draws[name] for name in ("trait_sd", "trait_mean", "group_mean", "slope")]
    ends = [end(own, axis=1) for own in sizes if own.size for end in (np.min, np.max)]
    order = np.argsort(np.column_stack([np.zeros(len(draws)), *ends]), axis=0, kind="stable")
    outer = order[[len(draws) // 100, -1 - len(draws) // 100]]
    return draws.take(np.union1d(np.linspace(0, len(draws) - 1, n_typical).astype(int), outer))
