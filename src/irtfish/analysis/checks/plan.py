"""Decide which draws, persons and pairs the checks use, so that their cost stays bounded.

The costs are rough nanoseconds on one core. They are formulas and not timings, so that the same
data and seed give the same numbers on any machine. A count of responses would not do: one costs ten
times as much in a long or a sparse test as in a short, complete one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, prod

import numpy as np
from scipy.sparse import csr_array

from irtfish.analysis.checks.panels import CountedPanel, DensePanel, Pairs, Panel, SparsePanel
from irtfish.analysis.checks.thinning import balanced_draws
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable

REPLICATES_PER_DRAW = 4  # They share the draw's curves, and its pass over the observed data.
_MOST_DRAWS = 40  # More than 160 replicates would hardly steady a 95% interval further.
_FEWEST_DRAWS = 25  # With 100 replicates, a p-value can still fall below 0.01.
_COST_BEFORE_FEWER_DRAWS = 0.1e9  # a small part of any fit
_COST_BEFORE_FEWER_PERSONS = 1.8e9  # up to 40 items; a longer test gets up to ten times this
_FEWEST_PERSONS = 100  # whatever they cost, or nothing could be found
_MOST_PERSONS, _MOST_RESPONSES, _MOST_PAIRS = 100_000, 5_000_000, 150_000  # to bound memory
# Of raters' sheets, this many are taken, or as many as there are persons if that is more.
_ENOUGH_SHEETS = 5000
_FEWEST_TOGETHER = 20  # persons; with fewer, a pair's correlation is mostly noise
_BOOKLET_PERSONS = 100  # With so many, a set of items repays having panels to itself.
_COUNTING_COST = 6  # Drawing one pattern's count takes as long as this many persons do.
_PANEL_CELLS = 100_000  # so that a panel stays in the processor's cache
_PANEL_PERSONS = 400, 5000  # enough for fast products; few enough for their posteriors to be cached


@dataclass(frozen=True)
class CheckPlan:
    draws: Ints  # (used draws,) indices into the table
    panels: list[Panel]
    pairs: Pairs
    n_rated: int = 0  # the persons behind them, if the panels hold raters' sheets

    @property
    def n_persons(self) -> int:
        return sum(panel.n_persons for panel in self.panels)

    def ranks(self, rng: np.random.Generator) -> Floats | None:
        """As Panel.copies takes them for the replicates of one draw."""
        shape = REPLICATES_PER_DRAW, self.n_rated
        return rng.random(shape, dtype=np.float32) if self.n_rated else None


@dataclass(frozen=True)
class _PanelDraft:
    """A panel that is not built yet."""

    persons: Ints
    kind: type[DensePanel] | type[SparsePanel]
    cost: float  # of one replicate


def make_plan(
    table: ProbabilityTable, dataset: Dataset, rng: np.random.Generator, may_count: bool = True
) -> CheckPlan:
    """Give up replicates first, down to a floor, and only then persons.

    With `may_count`, the replicates of a few items are drawn as counts of their patterns.
    """
    patterns = dataset.patterns
    per_draw = REPLICATES_PER_DRAW + 1
    budget = _COST_BEFORE_FEWER_PERSONS * float(np.clip(table.structure.n_items / 40, 1, 10))
    answered = float(np.average(patterns.answered, weights=patterns.counts))
    cheapest = _dense_cost(table, 1, answered)
    affordable = min(budget / (_FEWEST_DRAWS * per_draw * cheapest), _MOST_RESPONSES / answered)
    n_persons = int(min(patterns.n_persons, _MOST_PERSONS, max(affordable, _FEWEST_PERSONS)))
    if dataset.person is not None:
        n_persons = min(n_persons, max(int(dataset.person.max()) + 1, _ENOUGH_SHEETS))
        may_count = False
    while True:
        persons = _subsample(dataset, n_persons, rng)
        drafts = list(_partition(table, persons, may_count))
        cost = per_draw * sum(draft.cost for draft in drafts)
        share = budget / (_FEWEST_DRAWS * cost)
        if share >= 0.9 or n_persons <= _FEWEST_PERSONS:
            break
        n_persons = max(int(n_persons * share), _FEWEST_PERSONS)
    n_draws = int(np.clip(_COST_BEFORE_FEWER_DRAWS / cost, _FEWEST_DRAWS, _MOST_DRAWS))
    pairs = _list_pairs(persons)
    return CheckPlan(
        balanced_draws(table, n_draws),
        [draft.kind(persons.take(draft.persons), pairs) for draft in drafts],
        pairs,
        0 if persons.person is None else int(persons.person.max()) + 1,
    )


def _subsample(dataset: Dataset, n_persons: int, rng: np.random.Generator) -> Dataset:
    """A simple random sample of the persons, with one pattern for each."""
    total = dataset.patterns.n_persons
    if (person := dataset.person) is not None:  # The sheets come person by person.
        turn = rng.permutation(person.max() + 1)[person]
        taken = np.argsort(turn, kind="stable")[:n_persons]
        return replace(dataset.take(taken), person=turn[taken])
    drawn = np.arange(total) if n_persons == total else rng.choice(total, n_persons, replace=False)
    pattern = np.searchsorted(np.cumsum(dataset.patterns.counts), drawn, side="right")
    return dataset.recounted(pattern, np.ones(n_persons, np.int64))


def _answered(persons: Dataset) -> csr_array:
    """(persons, items) 1 where there is a response."""
    structure, chosen = persons.patterns.structure, persons.patterns.chosen
    entries = np.ones(chosen.nnz, dtype=np.float32), structure.item[chosen.indices], chosen.indptr
    return csr_array(entries, shape=(len(persons), structure.n_items))


def _dense_cost(table: ProbabilityTable, n_persons: int, width: float) -> float:
    n_points, categories = len(table.points), table.structure.n_rows / table.structure.n_items
    counting_and_drawing = 7 + 1.25 * (categories + float(table.structure.n_categories.max()))
    posteriors, pairs = n_points * (categories + 1) / 20, min(width, 500) / 12
    return n_persons * (3 * n_points + width * (counting_and_drawing + posteriors + pairs))


def _sparse_cost(table: ProbabilityTable, answered: Ints) -> float:
    """A cost for each response, and one for every two responses of a person."""
    lengths = answered.astype(np.float64)
    return float(lengths.sum() * (80 + 2.5 * len(table.points)) + 8 * lengths @ lengths)


def _partition(table: ProbabilityTable, persons: Dataset, may_count: bool) -> Iterator[_PanelDraft]:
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
            if may_count and run is not others and (n_possible := _few_patterns(persons, run)):
                cost = _dense_cost(table, _COUNTING_COST * n_possible, lengths[run[0]])
                yield _PanelDraft(np.array(run), CountedPanel, cost)
                continue
            for members in _chunks(np.array(run, dtype=np.intp), lengths):
                width = np.count_nonzero(np.bincount(answered[members].indices))
                cost = _dense_cost(table, len(members), int(width))
                if cost <= _sparse_cost(table, lengths[members]):
                    yield _PanelDraft(members, DensePanel, cost)
                else:
                    sparse.extend(members.tolist())
        for members in _chunks(np.array(sparse, dtype=np.intp), lengths):
            yield _PanelDraft(members, SparsePanel, _sparse_cost(table, lengths[members]))


def _few_patterns(persons: Dataset, booklet: list[int]) -> int | None:
    """How many patterns these persons' items allow, if it is quicker to count those."""
    structure, first = persons.patterns.structure, persons.patterns.chosen[booklet[:1]]
    n_possible = prod(structure.n_categories[structure.item[first.indices]].tolist())
    alike = not np.ptp(persons.predictors[booklet], axis=0).any()
    return n_possible if alike and _COUNTING_COST * n_possible < len(booklet) else None


def _chunks(members: Ints, lengths: Ints) -> list[Ints]:
    """The members in even pieces, each of a panel's size."""
    if not len(members):
        return []
    size = int(np.clip(_PANEL_CELLS / lengths[members].mean(), *_PANEL_PERSONS))
    return np.array_split(members, ceil(len(members) / size))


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
