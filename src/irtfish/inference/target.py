"""The posterior that is sampled: a model, its responses and a grid."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from irtfish.cmdstan.density import LogDensity
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset, systematic
from irtfish.core.draws import Draws
from irtfish.core.names import PARTIAL, SEVERITY, SLOPE_DIF, TESTLET_SD
from irtfish.core.testlets import Bundles
from irtfish.inference import grid as grids
from irtfish.inference.filling import Filling, filling_for
from irtfish.inference.grid import Grid
from irtfish.inference.item_data import testlet_data
from irtfish.inference.item_model import ItemModel
from irtfish.inference.packing import Blocks, pack
from irtfish.inference.rater_packing import PER_LISTED, PER_MOVED, pack_ratings
from irtfish.inference.trait_packing import pack_traits

# A design is sparse from this many items, if the average person answered at most this share.
_FEWEST_FOR_SPARSE, _SPARSE_SHARE = 200, 0.2
# Fewer rows than this do not show the shapes that curves can have at other draws.
_FEWEST_ROWS_FOR_FILLING = 60
# Finding a filling repays its time only if one with so many nodes would save this much of cost().
_HOPED_NODES, _LEAST_SAVING = 14, 250
_SECONDS_PER_COST, _MINUTES_WORTH_SAYING = 2e-6, 1.5  # on a processor such as the benchmark's
_FINER = 1.1  # Fewer new nodes than this would hardly change the error.
_MOST_FILLING_LEVELS = 4  # Beyond this, rounding is all that is left.


@dataclass(frozen=True)
class Target:
    items: ItemModel
    blocks: Blocks
    grid: Grid
    sparse_blocks: Blocks | None = None  # the same patterns of a sparse design, for a filling
    # Under testlets the blocks hold bundles of items. These are the items' own responses, and
    # Stan's data on the bundles.
    bundled: tuple[Dataset, dict[str, Any]] | None = None

    @property
    def dataset(self) -> Dataset:
        """The patterns that are summed over, which are merged where the sum score is sufficient."""
        return self.bundled[0] if self.bundled else self.blocks.dataset

    @classmethod
    def rough(cls, items: ItemModel, dataset: Dataset, sufficient: bool) -> "Target":
        return cls.on(grids.rough_grid(items), items, dataset, sufficient)

    @classmethod
    def around(
        cls, values: Draws, items: ItemModel, dataset: Dataset, sufficient: bool
    ) -> "Target":
        """With blocks and a grid that suit the parameter values."""
        summed = dataset.merged_by_score(sufficient)[0]
        return cls.on(grids.design(items, summed, values, 0), items, dataset, sufficient)

    @classmethod
    def on(cls, grid: Grid, items: ItemModel, dataset: Dataset, sufficient: bool) -> "Target":
        summed = dataset.merged_by_score(sufficient)[0]
        if items.n_raters:
            return cls(items, pack_ratings(dataset, summed, items.n_groups), grid)
        location = summed.patterns.score if grid.windows is None else grid.windows.sum(axis=1)
        structure, table_row, bundled = items.structure, items.table_row, None
        if structure.n_testlets:
            bundles = Bundles.of(dataset.patterns, structure)
            bundled = dataset, testlet_data(structure, bundles, table_row)
            dataset = summed = replace(dataset, patterns=bundles.patterns)
            structure = dataset.patterns.structure
            table_row = np.arange(structure.n_rows)
        if items.propagates:
            row_trait, n_traits = structure.traits[structure.item], items.structure.n_traits
            blocks = pack_traits(dataset, location, row_trait, table_row, n_traits, items.n_groups)
            return cls(items, blocks, grid, None, bundled)
        packed = partial(pack, dataset, summed, location, table_row, items.n_groups)
        n_items, answered = structure.n_items, summed.patterns.answered.mean()
        sparse = n_items >= _FEWEST_FOR_SPARSE and answered <= _SPARSE_SHARE * n_items
        sparse_blocks = packed(sparse=True) if sparse and not bundled else None
        return cls(items, packed(sparse=False), grid, sparse_blocks, bundled)

    @property
    def n_persons(self) -> int:
        return self.dataset.patterns.n_persons

    def _sweeps(self, grid: Grid) -> int:
        return 1 if self.items.structure.trait is None else grid.sweeps

    def _responses(self, grid: Grid) -> dict[str, Any]:
        blocks = self.sparse_blocks if self.sparse_blocks and grid.filling else self.blocks
        data = blocks.stan_data(len(grid.nodes), grid.windows) | grid.stan_data()
        if self.items.propagates:
            data["irt_n_sweeps"] = self._sweeps(grid)
        if self.bundled:
            data |= self.bundled[1]
        return data

    def _density(self, grid: Grid, emit: bool, anchor_change: Floats | float = 0) -> LogDensity:
        data = self.items.stan_data(grid.tabulated, grid.anchor_points, anchor_change)
        return LogDensity(self.items.program, data | self._responses(grid) | {"emit": int(emit)})

    @cached_property
    def density(self) -> LogDensity:
        """Each of its draws comes with the log-likelihood."""
        return self._density(self.grid, emit=True)

    @cached_property
    def bare_density(self) -> LogDensity:
        """Its draws come without, which is quicker."""
        return self._density(self.grid, emit=False)

    @cached_property
    def _finer_density(self) -> LogDensity:
        return self._density(self.grid.finer_and_wider(), emit=True)

    def with_anchors_changed(self, change: Floats) -> LogDensity:
        """With `change` (anchors' rows, the grid's anchor points) added to the anchors' table."""
        return self._density(self.grid, emit=False, anchor_change=change)

    def log_lik(self, draws: Draws) -> Floats:
        return self.density.generate(draws).log_lik

    def grid_errors(self, draws: Draws) -> Floats:
        """(draws,) The change in the total log-likelihood on a finer, wider and unfilled grid."""
        errors = np.abs(self._finer_density.generate(draws).log_lik - self.log_lik(draws))
        return np.nan_to_num(errors, nan=np.inf)

    @property
    def can_tighten(self) -> bool:
        coarse = self.grid.level < grids.MOST_LEVELS and len(self.grid.nodes) < grids.MOST_NODES - 3
        return coarse or self.grid.filling is not None

    def redesigned(self, values: Draws, tighter_by: int) -> "Target":
        """With a new grid, which has no filling. The first of the draws is the central one."""
        level = self.grid.level + tighter_by
        return replace(self, grid=grids.design(self.items, self.dataset, values, level))

    def _with_filling(self, filling: Filling | None) -> "Target":
        return replace(self, grid=replace(self.grid, filling=filling))

    def filled(self, draws: Draws, level: int = 0) -> "Target":
        """With a filling that suits these draws, if that saves work."""
        plain, grid = self._with_filling(None), self.grid
        hoped = Filling(np.arange(min(_HOPED_NODES, len(grid.nodes))), np.zeros((0, 0)))
        if (
            grid.mass is None
            or self.items.propagates
            or self.bundled
            or level > _MOST_FILLING_LEVELS
            or self.items.structure.n_rows < _FEWEST_ROWS_FOR_FILLING
            or plain.cost() - self._with_filling(hoped).cost() < _LEAST_SAVING
        ):
            return plain
        sparse = self.sparse_blocks is not None
        filling = filling_for(self.items, draws, grid.nodes, grid.mass, level, sparse)
        return min(plain, self._with_filling(filling), key=Target.cost)

    def tightened(self, centre: Draws, audited: Draws, errors: Floats) -> "Target":
        """With a better filling or better nodes, whichever caused the worst of the errors."""
        worst, filling = audited.take([int(errors.argmax())]).parameters(), self.grid.filling
        served = Draws.joined([centre.parameters(), worst])
        if filling:
            unfilled_error = self._with_filling(None).grid_errors(worst)[0]
            if unfilled_error < errors.max() / 2 or not self._with_filling(None).can_tighten:
                return self.filled(served, filling.level + 1)
        target = self.redesigned(served, 0)
        if len(target.grid.nodes) < _FINER * len(self.grid.nodes):  # It had allowed for that draw.
            target = self.redesigned(served, grids.levels_for(errors.max()))
        return target.filled(served, filling.level if filling else 0)

    def condensed(self, n_persons: int) -> "Target":
        """With about this many persons standing for all. Not where the score is sufficient."""
        dataset, grid = self.dataset, self.grid
        index, counts = weighted_subsample(dataset, self._influence(), n_persons)
        grid = replace(grid, windows=None if grid.windows is None else grid.windows[index])
        return Target.on(grid, self.items, dataset.recounted(index, counts), sufficient=False)

    def _influence(self) -> Floats:
        """(patterns,) About how many parameters' worth of information one such person holds."""
        dataset = self.dataset
        design = np.column_stack([np.ones(len(dataset)), dataset.predictors])
        inverse = np.linalg.pinv((design.T * dataset.patterns.counts) @ design)
        rarity = np.einsum("pc,pc->p", design @ inverse, design)
        for_each_group = self.items.structure.n_items if self.items.n_curve_sets > 1 else 2
        return np.asarray(dataset.patterns.leverage + for_each_group * rarity)

    def warn_if_slow(self, n_gradients: float, why: str) -> None:
        """Say now if so many gradients will take minutes."""
        workers = self.items.program.workers
        minutes = n_gradients * self.cost() * _SECONDS_PER_COST / min(workers.cores, 4) / 60
        if minutes >= _MINUTES_WORTH_SAYING:
            workers.progress.notice(f"This may take about {minutes:.0f} minutes, because {why}.")

    def cost(self) -> float:
        """The work in one gradient, in rough microseconds. It counts operations, not time.

        So the choice of a method, and with it the draws, are the same on every machine. A node
        costs 0.01 for each pattern, 0.0002 for each of its features, 0.06 for each row of the
        table, and 0.003 for each feature of a form. With a filling, the features are added up at
        the tabulated nodes, each of which then counts as two features at all the others.
        """
        data, tabulated = self._responses(self.grid), len(self.grid.tabulated)
        _, n_patterns, _, n_columns, _, n_nodes, *_ = data["irt_blocks"]["1"].T
        summing = 0.01 + 0.0002 * n_columns
        for_each_pattern = n_nodes * summing
        if self.grid.filling:
            for_each_pattern = tabulated * summing + n_nodes * (0.01 + 0.0004 * tabulated)
        if self.items.propagates:
            for_each_pattern = n_nodes * (0.004 * self._sweeps(self.grid) + 0.0002 * n_columns)
        rows = self.items.structure.n_rows + (3 * data["irt_n_bundled"] if self.bundled else 0)
        table = rows * (self.items.frame.max() + 1)
        if self.items.n_raters:
            per_node = (
                PER_LISTED * data["irt_n_form_features"] + PER_MOVED * data["irt_n_rated_rows"]
            )
            of_table = 0.15 * table * tabulated + per_node * len(self.grid.nodes)
        else:
            of_table = (0.06 * table + 0.003 * data["irt_n_form_features"]) * tabulated
        return float(n_patterns @ for_each_pattern + of_table)


def weighted_subsample(dataset: Dataset, influence: Floats, n_persons: int) -> tuple[Ints, Ints]:
    """Patterns taken in proportion to their influence, and the persons that each stands for.

    One person stands for a power of two, since the kernel takes counts by their binary digits.
    """
    counts, score = dataset.patterns.counts, dataset.patterns.score
    power = np.rint(np.log2(counts @ influence / n_persons / influence)).clip(0).astype(int)
    kept = np.zeros(len(dataset), dtype=np.int64)
    for level in np.unique(power):
        members = np.flatnonzero(power == level)
        members = members[np.lexsort((score[members], dataset.group[members]))]
        index, hits = systematic(counts[members], max(round(counts[members].sum() / 2**level), 1))
        kept[members[index]] = hits << level
    return np.flatnonzero(kept), kept[kept > 0]


def draws_to_audit(draws: Draws, n_typical: int) -> Draws:
    """Some typical draws, and those in the outer 1% of what makes a grid too coarse or narrow."""
    names = "trait_sd", "trait_mean", "trait_shape", "group_mean", "slope", SLOPE_DIF
    sizes = [draws[name] for name in (*names, PARTIAL, TESTLET_SD, SEVERITY)]
    ends = [end(x, axis=1) for x in sizes if x.size for end in (np.min, np.max)]
    order = np.argsort(np.column_stack([np.zeros(len(draws)), *ends]), axis=0, kind="stable")
    outer = order[[len(draws) // 100, -1 - len(draws) // 100]]
    return draws.take(np.union1d(np.linspace(0, len(draws) - 1, n_typical).astype(int), outer))
