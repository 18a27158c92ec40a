"""Decide which draws, persons and pairs the checks use, so that their cost stays bounded.

The costs are rough nanoseconds on one core. They are formulas and not timings, so that the same
data and seed give the same numbers on any machine.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from irtfish.analysis.checks.panels import DensePanel, Pairs, Panel, SparsePanel
from irtfish.analysis.checks.thinning import balanced_draws
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable

REPLICATES_PER_DRAW = 4
_MOST_DRAWS = 40
_FEWEST_DRAWS = 25
_COST_BEFORE_FEWER_DRAWS = 0.6e9
_COST_BEFORE_FEWER_PERSONS = 1.8e9  # up to 40 items; a longer test gets up to ten times this
_FEWEST_TOGETHER = 20
_MOST_PAIRS = 150_000
_FEWEST_PERSONS = 100
_MOST_PERSONS = 100_000
_MOST_RESPONSES = 5_000_000
_BOOKLET_PERSONS = 100
_PANEL_CELLS = 40_000
_PANEL_PERSONS = 400


@dataclass(frozen=True)
class CheckPlan:
    draws: Ints  # (used draws,) indices into the table
    panels: list[Panel]
    pairs: Pairs

    @property
    def n_persons(self) -> int:
        return sum(panel.n_persons for panel in self.panels)


@dataclass(frozen=True)
class _Part:
    """A panel that is not built yet."""

    persons: Ints
    kind: type[DensePanel] | type[SparsePanel]
    cost: float  # of one replicate


def make_plan(table: ProbabilityTable, dataset: Dataset, rng: np.random.Generator) -> CheckPlan:
    """Give up replicates first, down to a floor, and only then persons."""
    patterns = dataset.patterns
    per_draw = REPLICATES_PER_DRAW + 1
    budget = _COST_BEFORE_FEWER_PERSONS * float(np.clip(table.structure.n_items / 40, 1, 10))
    answered = float(np.average(patterns.answered, weights=patterns.counts))
    cheapest = _dense_cost(table, 1, answered)
    affordable = min(budget / (_FEWEST_DRAWS * per_draw * cheapest), _MOST_RESPONSES / answered)
    n_persons = int(min(patterns.n_persons, _MOST_PERSONS, max(affordable, _FEWEST_PERSONS)))
    while True:
        persons = _subsample(dataset, n_persons, rng)
        parts = list(_partition(table, persons))
        cost = per_draw * sum(part.cost for part in parts)
        share = budget / (_FEWEST_DRAWS * cost)
        if share >= 0.9 or n_persons <= _FEWEST_PERSONS:
            break
        n_persons = max(int(n_persons * share), _FEWEST_PERSONS)
    n_draws = int(np.clip(_COST_BEFORE_FEWER_DRAWS / cost, _FEWEST_DRAWS, _MOST_DRAWS))
    pairs = _list_pairs(persons)
    return CheckPlan(
        balanced_draws(table, n_draws),
        [part.kind(persons.take(part.persons), pairs) for part in parts],
        pairs,
    )


def _subsample(dataset: Dataset, n_persons: int, rng: np.random.Generator) -> Dataset:
    """A simple random sample of the persons, with one pattern for each."""
    total = dataset.patterns.n_persons
    drawn = np.arange(total) if n_persons == total else rng.choice(total, n_persons, replace=False)
    part = dataset.take(np.searchsorted(np.cumsum(dataset.patterns.counts), drawn, side="right"))
    return replace(part, patterns=replace(part.patterns, counts=np.ones(n_persons, np.int64)))


def _answered(persons: Dataset) -> csr_array:
    """(persons, items) 1 where there is a response."""
    structure, chosen = persons.patterns.structure, persons.patterns.chosen
    entries = np.ones(chosen.nnz, dtype=np.float32), structure.item[chosen.indices], chosen.indptr
    return csr_array(entries, shape=(len(persons), structure.n_items))


def _dense_cost(table: ProbabilityTable, n_persons: int, width: float) -> float:
    n_points, categories = len(table.points), table.structure.n_rows / table.structure.n_items
    drawing = 1.25 * (categories + float(table.structure.n_categories.max()))
    per_cell = 7 + drawing + n_points * (categories + 1) / 20 + min(width, 500) / 12
    return n_persons * (3 * n_points + width * per_cell)


def _sparse_cost(table: ProbabilityTable, answered: Ints) -> float:
    lengths = answered.astype(np.float64)
    return float(lengths.sum() * (80 + 2.5 * len(table.points)) + 8 * lengths @ lengths)


def _partition(table: ProbabilityTable, persons: Dataset) -> Iterator[_Part]:
    """Put persons who answered the same items together, and choose each panel's form."""
    answered, lengths = _answered(persons), persons.patterns.answered
    # Big-endian bytes sort as the lists of items do, which brings similar booklets together.
    items, starts = answered.indices.astype(">u4").tobytes(), (4 * answered.indptr).tolist()
    for group in np.unique(persons.group):
        booklets: dict[bytes, list[int]] = {}
        for person in np.flatnonzero(persons.group == group).tolist():
            booklets.setdefault(items[starts[person] : starts[person + 1]], []).append(person)
        runs = [booklets[key] for key in sorted(booklets)]
        others = [person for run in runs if len(run) < _BOOKLET_PERSONS for person in run]
        sparse = []
        for run in [*(run for run in runs if len(run) >= _BOOKLET_PERSONS), others]:
            for members in _chunks(np.array(run, dtype=np.intp), lengths, _PANEL_CELLS):
                width = np.count_nonzero(np.bincount(answered[members].indices))
                cost = _dense_cost(table, len(members), int(width))
                if cost <= _sparse_cost(table, lengths[members]):
                    yield _Part(members, DensePanel, cost)
                else:
                    sparse.extend(members.tolist())
        for members in _chunks(np.array(sparse, dtype=np.intp), lengths, _PANEL_CELLS):
            yield _Part(members, SparsePanel, _sparse_cost(table, lengths[members]))


def _chunks(members: Ints, lengths: Ints, cells: int) -> list[Ints]:
    """Even pieces that stay in the processor's cache, yet are wide enough for fast products."""
    if not len(members):
        return []
    size = int(np.clip(cells / lengths[members].mean(), _PANEL_PERSONS, 2000))
    return np.array_split(members, -(-len(members) // size))


def _list_pairs(persons: Dataset) -> Pairs:
    """The pairs seen together often enough; if too many, those nearest in the test's order."""
    answered = _answered(persons)
    n_persons, n_items = answered.shape
    dense = answered.nnz > 0.1 * n_persons * n_items
    by_item = answered.T.toarray() if dense else answered.T.tocsr()
    found, eligible, too_wide = np.zeros((3, 0), dtype=np.int64), 0, n_items
    for start in range(0, n_items, 128):
        product = by_item[start : start + 128] @ by_item[start:].T
        together: Floats = np.triu(product if dense else product.toarray(), k=1)
        a, b = np.nonzero(together >= _FEWEST_TOGETHER)
        eligible += len(a)
        found = np.hstack([found, [start + a, start + b, together[a, b].astype(np.int64)]])
        gap = found[1] - found[0]
        within = np.cumsum(np.bincount(gap, minlength=n_items))
        too_wide = min(too_wide, int(np.searchsorted(within, _MOST_PAIRS, side="right")))
        found = found[:, gap < too_wide]
    return Pairs(found[0], found[1], found[2], eligible - found.shape[1])
