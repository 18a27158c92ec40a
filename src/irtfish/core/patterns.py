"""Distinct response patterns: the form in which every computation sees the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from irtfish.core.arrays import Floats, Ints
from irtfish.core.structure import TestStructure
from irtfish.system.threads import spread

_RUN_RESPONSES = 1 << 19  # Their sums stay in the processor's cache.


@dataclass(frozen=True)
class Block:
    """Some patterns as a dense 0/1 matrix, over just the rows that they use."""

    patterns: slice
    rows: Ints  # (used rows,)
    chosen: Floats  # (patterns in the block, used rows), float32
    sparse: csr_array  # (patterns in the block, all rows)
    source: "Patterns"  # all of them


@dataclass(frozen=True)
class Patterns:
    """Each pattern has at least one response. A missing response is an item with no 1."""

    structure: TestStructure
    chosen: csr_array  # (patterns, rows), int8 ones with sorted indices
    counts: Ints  # (patterns,) persons who gave each

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def n_persons(self) -> int:
        return int(self.counts.sum())

    @property
    def rows(self) -> Ints:
        """(responses,) The row of each, pattern after pattern."""
        return np.asarray(self.chosen.indices)

    def with_rows(self, rows: Ints) -> "Patterns":
        """With these other responses (responses,) to the same items."""
        entries = self.chosen.data, rows.astype(self.chosen.indices.dtype), self.chosen.indptr
        return Patterns(self.structure, csr_array(entries, self.chosen.shape), self.counts)

    def reversed(self) -> "Patterns":
        """With every item's categories in the opposite order."""
        structure = self.structure
        last_row = structure.first_row + structure.n_categories - 1
        return self.with_rows((last_row[structure.item] - structure.category)[self.rows])

    @cached_property
    def answered(self) -> Ints:
        """(patterns,) The number of responses."""
        return np.asarray(np.diff(self.chosen.indptr))

    @cached_property
    def score(self) -> Ints:
        """(patterns,) The sum of the categories, each counted from 0."""
        return sums(self.chosen, self.structure.category.astype(np.int32))

    @cached_property
    def totals(self) -> Ints:
        """(rows,) The number of persons in each category."""
        parts = runs(len(self), self.chosen.nnz)
        by_run = spread(lambda run: run_of(self.chosen, run).T @ self.counts[run], parts)
        return np.asarray(np.sum(by_run, axis=0))

    @cached_property
    def leverage(self) -> Floats:
        """(patterns,) About how much one person moves the estimates: most by rare responses."""
        rarity = 1 / np.maximum(self.totals, 1).astype(np.float32)
        return sums(self.chosen, rarity).astype(float)

    @cached_property
    def form(self) -> Ints:
        """(patterns,) A label that patterns share if they answered the same items."""
        if (self.answered == self.structure.n_items).all():
            return np.zeros(len(self), dtype=np.uint64)
        return self.fingerprints(marks(self.structure.n_items)[self.structure.item])

    @property
    def score_label(self) -> Ints:
        """(patterns,) One that they share if they have the same items and sum score."""
        return self.form + self.score.astype(np.uint64)

    def for_scores_alone(self) -> "Patterns":
        """With other responses, which are the same for all the patterns of one `score_label`."""
        chosen = self.structure.scoring(self.structure.item[self.rows], self.answered, self.score)
        return Patterns(self.structure, chosen, self.counts)

    def fingerprints(self, marks: Ints) -> Ints:
        """(patterns,) The sum of the chosen rows' uint64 marks (rows,), modulo 2**64."""
        return sums(self.chosen, marks.astype(np.int64)).view(np.uint64)

    def take(self, index: Ints | slice) -> "Patterns":
        chosen = run_of(self.chosen, index) if isinstance(index, slice) else self.chosen[index]
        return Patterns(self.structure, chosen, self.counts[index])

    def blocks(self, size: int) -> Iterator[Block]:
        """Walk through the patterns, `size` at a time, so that memory stays bounded."""
        for start in range(0, len(self), size):
            run = slice(start, min(start + size, len(self)))
            part, rows = run_of(self.chosen, run), np.arange(self.structure.n_rows)
            if 12 * part.nnz < np.prod(part.shape):  # Otherwise the unused rows cost little.
                rows = np.flatnonzero(np.bincount(part.indices))
            dense = (part if len(rows) == part.shape[1] else part[:, rows]).toarray()
            yield Block(run, rows, dense.astype(np.float32), part, self)


def marks(n: int) -> Ints:
    """(n,) Random uint64s, which are always the same. Sums of different ones differ."""
    return np.random.default_rng(0).integers(2**64, size=n, dtype=np.uint64)


def kinds(labels: Ints) -> tuple[Ints, Ints]:
    """Where each distinct label first comes (kinds,), in that order, and each label's kind."""
    kind = pd.factorize(labels)[0]
    return np.flatnonzero(np.diff(np.maximum.accumulate(kind), prepend=-1)), kind


def run_of(chosen: csr_array, run: slice) -> csr_array:
    """Neighbouring patterns, with no step. SciPy's slicing would test each response."""
    start, stop, _ = run.indices(chosen.shape[0])
    bounds = chosen.indptr[start : stop + 1]
    cells = slice(bounds[0], bounds[-1])
    parts = chosen.data[cells], chosen.indices[cells], bounds - bounds[0]
    return csr_array(parts, (stop - start, chosen.shape[1]))


def runs(n_patterns: int, n_responses: int, size: int = _RUN_RESPONSES) -> list[slice]:
    """Runs of patterns that hold about `size` responses each."""
    step = max(1, size * n_patterns // max(n_responses, 1))
    return [slice(n, min(n + step, n_patterns)) for n in range(0, max(n_patterns, 1), step)]


def sums(chosen: csr_array, values: NDArray[Any]) -> NDArray[Any]:
    """chosen @ values. In one product, SciPy would first widen every 1 to the values' type."""
    parts = runs(chosen.shape[0], chosen.nnz)
    return np.concatenate(spread(lambda run: run_of(chosen, run) @ values, parts))
