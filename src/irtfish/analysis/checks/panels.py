"""Some persons' responses, held in the form that is quickest to work on.

A panel's responses are an array of cells: items × persons in a dense panel, and a flat list in a
sparse one. The statistics are written once, against the methods that both provide. The dense form
is the quicker down to about one cell in eight filled, and several times slower far below that.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from irtfish.analysis.checks.curves import Curves
from irtfish.analysis.replicates import draw_categories, exceedance, with_testlet_effects
from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import Patterns
from irtfish.core.table import ProbabilityTable

_TILE = 128  # items: enough for a fast matrix product, with few pairs that are not wanted
_SHORT_TEST = 15  # responses a person; with fewer, a curve bends within one posterior


@dataclass(frozen=True)
class Pairs:
    """The pairs of items to check, ordered by `a` and then by `b`, with a < b."""

    a: Ints  # (pairs,)
    b: Ints  # (pairs,)
    persons: Ints  # (pairs,) who answered both
    left_out: int

    def __len__(self) -> int:
        return len(self.a)


@dataclass(frozen=True)
class PanelData:
    """One data set's responses, in one panel."""

    scores: Ints  # (cells) int16, 0 where there is no response
    counts: Ints | None = None  # (patterns,) persons; None where each pattern is one person

    def weighted(self, values: Floats, power: float = 1) -> Floats:
        """(..., patterns) Times the counts to this power."""
        return values if self.counts is None else values * self.counts.astype(np.float32) ** power

    def for_each_person(self, values: NDArray[Any]) -> NDArray[Any]:
        """(..., persons) From values (..., patterns)."""
        return values if self.counts is None else np.repeat(values, self.counts, axis=-1)

    def tally(self, labels: Ints, size: int) -> Ints:
        """(size,) The persons with each label, from labels (..., patterns)."""
        weights = (
            None if self.counts is None else np.broadcast_to(self.counts, labels.shape).ravel()
        )
        return np.bincount(labels.ravel(), weights, size).astype(np.int64)


class Panel(ABC):
    """Persons of one group, normally one to each pattern of a dataset."""

    observed: PanelData
    seen: Bools  # (cells) whether there is a response
    complete: bool  # whether every cell holds one
    item: Ints  # broadcasts to (cells)
    person: Ints | slice  # indexes a (persons,) array so that it broadcasts to (cells)
    rows: Ints | slice  # the table's rows that `indicator` has

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.structure = dataset, dataset.patterns.structure
        self.predictors = dataset.predictors
        self.group = int(dataset.group[0])
        self.n_persons = len(dataset)
        self.short = bool(dataset.patterns.answered.mean() < _SHORT_TEST)

    def mask(self, values: Floats | Ints) -> None:
        """Set to 0, in place, the cells that hold no response."""
        if not self.complete:
            np.multiply(values, self.seen, out=values)

    def copies(
        self,
        n: int,
        curves: Curves,
        weights: Floats,
        ranks: Floats | None,
        rng: np.random.Generator,
    ) -> list[PanelData]:
        """`n` replicates, with traits that are drawn by weights (points, patterns or 1).

        Raters' sheets need `ranks` (n, all persons). Those are uniform numbers, which put one
        person's sheets at the same quantile of their weights.
        """
        beyond = np.triu(np.ones((len(weights), len(weights)), dtype=np.float32))[1:] @ weights
        beyond = np.broadcast_to(beyond, (len(beyond), self.n_persons))
        copies = []
        for copy in range(n):
            rank = None if ranks is None else ranks[copy, self.dataset.person]
            point = draw_categories(beyond, rng, rank)
            scores = draw_categories(self.at(curves.above, point), rng)
            self.mask(scores)
            copies.append(PanelData(scores))
        return copies

    def dependent_copies(
        self, n: int, table: ProbabilityTable, weights: Floats, rng: np.random.Generator
    ) -> list[PanelData]:
        """The same from a table of one draw that has testlets, each with a fresh effect."""
        above = exceedance(table.log_prob[0, table.curve_set(self.group)], self.structure)
        below, person = np.cumsum(weights, axis=0)[:-1], np.arange(self.n_persons)[self.person]
        copies = []
        for _ in range(n):
            point = (below < rng.random(self.n_persons)).sum(axis=0)[person]
            seen = with_testlet_effects(table, point, self.item, person, rng)
            scores = draw_categories(above[:, self.item, seen], rng)
            self.mask(scores)
            copies.append(PanelData(scores))
        return copies

    @abstractmethod
    def indicator(self, scores: Ints) -> Floats | csc_array:
        """(rows, persons) 1 where the person chose the row's category."""

    @abstractmethod
    def by_item(self, values: Floats) -> Floats:
        """(items,) Sums of the cells, for all the test's items."""

    @abstractmethod
    def by_person(self, scores: Ints) -> Ints:
        """(persons,) Sums of the cells."""

    @abstractmethod
    def at(self, curves: Floats, point: Ints) -> Floats:
        """(steps, cells) Curves (steps, items, points) at each person's point (persons,)."""

    @abstractmethod
    def averaged(self, curves: Floats, weights: Floats) -> Floats:
        """(cells) Curves (items, points) averaged with each person's weights (points, persons)."""

    @abstractmethod
    def add_pair_sums(self, parts: list[Floats], totals: Floats) -> None:
        """Add to totals (3, pairs) the sums of a·b, a·a and b·b over persons who answered both.

        a and b are the two items' cells, each a vector whose components are in `parts`.
        """


class DensePanel(Panel):
    """For persons who answered much the same items."""

    def __init__(self, dataset: Dataset, pairs: Pairs) -> None:
        super().__init__(dataset)
        structure, chosen = self.structure, dataset.patterns.chosen
        self._items, place = np.unique(structure.item[chosen.indices], return_inverse=True)
        cell = place, np.repeat(np.arange(len(dataset)), dataset.patterns.answered)
        self.seen = np.zeros((len(self._items), len(dataset)), dtype=bool)
        self.seen[cell] = True
        self.observed = PanelData(np.zeros(self.seen.shape, dtype=np.int16))
        self.observed.scores[cell] = structure.category[chosen.indices]
        self.item, self.person = self._items[:, None], slice(None)
        self._ones = np.ones(len(dataset), dtype=np.float32)
        self.complete, self._unseen = bool(self.seen.all()), (~self.seen).astype(np.int16)

        local = np.full(structure.n_items, -1)
        local[self._items] = np.arange(len(self._items))
        rows = np.flatnonzero(local[structure.item] >= 0)
        self.rows = rows if len(rows) < structure.n_rows else slice(None)
        self._row_item = local[structure.item[rows]]
        self._row_score = structure.category[rows, None].astype(np.int16)

        # A long test checks only neighbouring pairs, so most tiles of the product are not needed.
        a, b = local[pairs.a], local[pairs.b]
        present = np.flatnonzero((a >= 0) & (b >= 0))
        self._tiles = []
        for index in np.split(present, np.flatnonzero(np.diff(a[present] // _TILE)) + 1):
            if len(index):
                start = a[index[0]]
                left, right = slice(start, a[index[-1]] + 1), slice(start, b[index].max() + 1)
                self._tiles.append((index, left, right, a[index] - start, b[index] - start))

    def indicator(self, scores: Ints) -> Floats:
        marked = scores if self.complete else scores - self._unseen  # -1 matches no row
        return np.asarray(marked[self._row_item] == self._row_score, dtype=np.float32)

    def by_item(self, values: Floats) -> Floats:
        sums = np.zeros(self.structure.n_items)
        sums[self._items] = values @ self._ones
        return sums

    def by_person(self, scores: Ints) -> Ints:
        return np.asarray(scores.sum(axis=0, dtype=np.int32))

    def at(self, curves: Floats, point: Ints) -> Floats:
        return curves.take(self._items, axis=1).take(point, axis=2, mode="wrap")

    def averaged(self, curves: Floats, weights: Floats) -> Floats:
        return np.asarray(curves[self._items] @ weights)

    def add_pair_sums(self, parts: list[Floats], totals: Floats) -> None:
        squares = reduce(iadd, (part * part for part in parts))
        everyone = squares @ self._ones
        for index, left, right, a, b in self._tiles:
            products = reduce(iadd, (part[left] @ part[right].T for part in parts))
            totals[0, index] += products[a, b]
            if self.complete:
                totals[1, index] += everyone[left][a]
                totals[2, index] += everyone[right][b]
            else:
                seen = self.seen[right].astype(np.float32)
                totals[1, index] += (squares[left] @ seen.T)[a, b]
                totals[2, index] += (seen[: left.stop - left.start] @ squares[right].T)[a, b]


class CountedPanel(DensePanel):
    """For many persons who answered the same few items, and have no covariates.

    It holds every pattern that those items allow, and a data set is just the count of each.
    """

    def __init__(self, dataset: Dataset, pairs: Pairs) -> None:
        structure, chosen = dataset.patterns.structure, dataset.patterns.chosen
        rows = chosen.indices.reshape(len(dataset), -1)
        items = structure.item[rows[0]]
        shape = tuple(structure.n_categories[items])
        possible = np.indices(shape).reshape(len(items), -1).T + structure.first_row[items]
        given = np.ravel_multi_index(tuple(structure.category[rows.T]), shape)
        counts, starts = np.bincount(given, minlength=len(possible)), np.arange(len(possible) + 1)
        entries = np.ones(possible.size, np.int8), possible.ravel(), len(items) * starts
        patterns = Patterns(
            structure, csr_array(entries, (len(possible), structure.n_rows)), counts
        )
        super().__init__(replace(dataset.take(0 * starts[1:]), patterns=patterns), pairs)
        self.observed, self.n_persons = PanelData(self.observed.scores, counts), len(dataset)

    def copies(
        self,
        n: int,
        curves: Curves,
        weights: Floats,
        ranks: Floats | None,
        rng: np.random.Generator,
    ) -> list[PanelData]:
        scores, counts = self.observed.scores, self.observed.counts
        assert counts is not None
        traits, patterns = (
            shares / shares.sum(axis=1, keepdims=True)
            for shares in (
                weights.T.astype(float),
                np.exp(curves.log_prob[self.rows].T @ self.indicator(scores), dtype=float),
            )
        )
        at_points = rng.multinomial(counts, traits, (n, len(counts))).sum(axis=1)
        return [PanelData(scores, rng.multinomial(row, patterns).sum(axis=0)) for row in at_points]


class SparsePanel(Panel):
    """For persons who each answered a few items out of many."""

    def __init__(self, dataset: Dataset, pairs: Pairs) -> None:
        super().__init__(dataset)
        chosen, answered = dataset.patterns.chosen, dataset.patterns.answered
        self.observed = PanelData(self.structure.category[chosen.indices].astype(np.int16))
        self.seen = np.ones(len(chosen.indices), dtype=bool)
        self.complete = True
        self.item = self.structure.item[chosen.indices]
        self.person = np.repeat(np.arange(len(dataset)), answered)
        self.rows = slice(None)
        self._starts = chosen.indptr

        # Every two cells of one person, kept if their items are a pair to check.
        cells = np.arange(len(self.item))
        later = np.repeat(chosen.indptr[1:], answered) - cells - 1
        a = np.repeat(cells, later)
        b = a + 1 + np.arange(len(a)) - np.repeat(np.cumsum(later) - later, later)
        width = self.structure.n_items
        listed = np.append(pairs.a * width + pairs.b, np.int64(width**2))
        wanted = self.item[a] * width + self.item[b]
        pair = np.searchsorted(listed, wanted)
        kept = listed[pair] == wanted
        self._a, self._b, self._pair = a[kept], b[kept], pair[kept]

    def indicator(self, scores: Ints) -> csc_array:
        rows = self.structure.first_row[self.item] + scores
        ones = np.ones(len(rows), dtype=np.float32)
        return csc_array((ones, rows, self._starts), shape=(self.structure.n_rows, self.n_persons))

    def by_item(self, values: Floats) -> Floats:
        return np.bincount(self.item, values, self.structure.n_items).astype(np.float64)

    def by_person(self, scores: Ints) -> Ints:
        return np.add.reduceat(scores, self._starts[:-1], dtype=np.int32)

    def at(self, curves: Floats, point: Ints) -> Floats:
        place = self.item * curves.shape[2] + point[self.person]
        return np.asarray(curves.reshape(len(curves), curves[:1].size).take(place, axis=1))

    def averaged(self, curves: Floats, weights: Floats) -> Floats:
        by_person = np.ascontiguousarray(weights.T)
        return np.asarray(np.einsum("cp,cp->c", curves[self.item], by_person[self.person]))

    def add_pair_sums(self, parts: list[Floats], totals: Floats) -> None:
        squares = reduce(iadd, (part * part for part in parts))
        products = reduce(iadd, (part[self._a] * part[self._b] for part in parts))
        terms = products, squares[self._a], squares[self._b]
        for total, term in zip(totals, terms, strict=True):
            total += np.bincount(self._pair, term, len(total))
