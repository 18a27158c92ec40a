"""Distinct response patterns: the form in which every computation sees the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from irtfish.arrays import Floats, Ints


@dataclass(frozen=True)
class Layout:
    """The rows of a probability table: item after item, each from its lowest category up."""

    n_categories: Ints  # (items,)

    @property
    def n_items(self) -> int:
        return len(self.n_categories)

    @property
    def n_rows(self) -> int:
        return int(self.n_categories.sum())

    @cached_property
    def first_row(self) -> Ints:
        """(items,) The row of each item's lowest category."""
        return np.cumsum(self.n_categories) - self.n_categories

    @cached_property
    def item(self) -> Ints:
        """(rows,) The item that each row belongs to."""
        return np.repeat(np.arange(self.n_items), self.n_categories)

    @cached_property
    def category(self) -> Ints:
        """(rows,) The category of each row, counted from 0."""
        return np.arange(self.n_rows) - self.first_row[self.item]

    def sum_by_item(self, values: Floats, axis: int) -> Floats:
        """Add up each item's rows along `axis`."""
        return np.add.reduceat(values, self.first_row, axis=axis)


@dataclass(frozen=True)
class Block:
    """Some patterns as a dense 0/1 matrix, over just the rows that they use."""

    patterns: slice
    rows: Ints  # (used rows,)
    chosen: Floats  # (patterns in the block, used rows), float32


@dataclass(frozen=True)
class Patterns:
    """Each pattern has at least one response. A missing response is an item with no 1."""

    layout: Layout
    chosen: csr_array  # (patterns, rows), int8 ones with sorted indices
    counts: Ints  # (patterns,) persons who gave each

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def n_persons(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def answered(self) -> Ints:
        """(patterns,) The number of responses."""
        return np.asarray(np.diff(self.chosen.indptr))

    @cached_property
    def score(self) -> Ints:
        """(patterns,) The sum of the categories, each counted from 0."""
        return np.asarray(self.chosen @ self.layout.category.astype(np.int32))

    @cached_property
    def totals(self) -> Ints:
        """(rows,) The number of persons in each category."""
        return np.asarray(self.chosen.T @ self.counts)

    @cached_property
    def form(self) -> Ints:
        """(patterns,) A label that patterns share if they answered the same items."""
        if (self.answered == self.layout.n_items).all():
            return np.zeros(len(self), dtype=np.uint64)
        marks = np.random.default_rng(0).integers(2**64, size=self.layout.n_items, dtype=np.uint64)
        return self.fingerprints(marks[self.layout.item])

    def fingerprints(self, marks: Ints) -> Ints:
        """(patterns,) The sum of the chosen rows' uint64 marks (rows,), modulo 2**64."""
        starts = range(0, len(self), 100_000)
        return np.concatenate(
            [self.chosen[start : start + 100_000] @ marks.astype(np.int64) for start in starts]
        ).view(np.uint64)

    def take(self, index: Ints | slice) -> "Patterns":
        return Patterns(self.layout, self.chosen[index], self.counts[index])

    def blocks(self, size: int) -> Iterator[Block]:
        """Walk through the patterns, `size` at a time, so that memory stays bounded."""
        for start in range(0, len(self), size):
            part = self.chosen[start : start + size]
            used = np.zeros(self.layout.n_rows, dtype=bool)
            used[part.indices] = True
            rows = np.flatnonzero(used)
            dense = part.toarray() if used.all() else part[:, rows].toarray()
            yield Block(slice(start, start + len(dense)), rows, dense.astype(np.float32))
