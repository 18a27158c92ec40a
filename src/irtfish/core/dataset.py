"""The responses and the persons, in the form that every computation takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.patterns import Block, Patterns, kinds


def systematic(weights: Floats | Ints, n: int, start: float = 0.5) -> tuple[Ints, Ints]:
    """The indices that `n` evenly spaced picks along the weights hit, and how often."""
    edges = np.cumsum(weights, dtype=np.float64)
    return np.unique(
        np.searchsorted(edges, (np.arange(n) + start) * edges[-1] / n), return_counts=True
    )


@dataclass(frozen=True)
class Dataset:
    """Response patterns, with what else is known of the persons who gave them."""

    patterns: Patterns
    # (patterns, terms) Of the trait's mean: the groups after the first, and then the covariates.
    predictors: Floats
    group: Ints  # (patterns,) counted from 0; all 0 without --group or --dif
    weight: Floats | None = None  # (patterns,) of each of its persons, under a sampling design
    person: Ints | None = None  # (patterns,) whose each is, if they are raters' sheets

    @classmethod
    def plain(cls, patterns: Patterns) -> "Dataset":
        """One group and no covariates."""
        return cls(patterns, np.zeros((len(patterns), 0)), np.zeros(len(patterns), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.patterns)

    def take(self, index: Ints | slice) -> "Dataset":
        weight = None if self.weight is None else self.weight[index]
        person = None if self.person is None else self.person[index]
        return Dataset(
            self.patterns.take(index), self.predictors[index], self.group[index], weight, person
        )

    @property
    def sizes(self) -> Floats:
        """(patterns,) How many persons each counts for in an estimate."""
        return self.patterns.counts * (1.0 if self.weight is None else self.weight)

    def as_unweighted(self, n_persons: int) -> "Dataset":
        """So many persons, taken in proportion to their weights."""
        return replace(self.recounted(*systematic(self.sizes, n_persons)), weight=None)

    def take_items(self, items: Ints) -> tuple["Dataset", Ints]:
        """The responses to these items, and the index of the patterns that have any."""
        structure = self.patterns.structure
        if len(items) == structure.n_items:
            return self, np.arange(len(self))
        chosen = self.patterns.chosen[:, structure.rows_of(items)]
        patterns = Patterns(structure.take(items), chosen, self.patterns.counts)
        index = np.flatnonzero(patterns.answered)
        return replace(self, patterns=patterns).take(index), index

    def recounted(self, index: Ints, counts: Ints) -> "Dataset":
        """These patterns, each standing for so many persons."""
        part = self.take(index)
        return replace(part, patterns=replace(part.patterns, counts=counts))

    def thinned(self, n_persons: int) -> "Dataset":
        """Every so-many-th person, so that `n_persons` remain. All if there are few patterns."""
        if len(self) <= n_persons:
            return self
        return self.recounted(*systematic(self.patterns.counts, n_persons))

    def by_group(self) -> Iterator[tuple[int, Ints, "Dataset"]]:
        """Each group that occurs, the indices of its patterns, and those patterns."""
        for group in np.unique(self.group):
            members = np.flatnonzero(self.group == group)
            yield int(group), members, self if len(members) == len(self) else self.take(members)

    def blocks(self, size: int) -> Iterator[tuple[Ints, Block]]:
        """Blocks of patterns from one group each, with their indices."""
        for _, members, part in self.by_group():
            for block in part.patterns.blocks(size):
                yield members[block.patterns], block

    def answered_by_group(self) -> Bools:
        """(groups, items) Whether anyone in the group answered the item."""
        members = csr_array(
            (np.ones(len(self), dtype=np.int32), (self.group, np.arange(len(self))))
        )
        by_row = (members @ self.patterns.chosen).toarray()
        return self.patterns.structure.sum_by_item(by_row, axis=1) > 0

    def merged_by_score(self, sufficient: bool) -> tuple["Dataset", Ints]:
        """The fewest patterns whose trait posteriors serve all, and which serves each (patterns,).

        Where the sum score is sufficient, one pattern serves all those with the same items, sum
        score, covariates and group. Otherwise each pattern serves itself.
        """
        return self._by_score if sufficient else (self, np.arange(len(self)))

    @cached_property
    def _by_score(self) -> tuple["Dataset", Ints]:
        keys = pd.DataFrame(self.predictors).assign(g=self.group, s=self.patterns.score_label)
        merged_into = keys.groupby(list(keys.columns), sort=False).ngroup().to_numpy()
        counts = np.bincount(merged_into, weights=self.patterns.counts).astype(np.int64)
        part = self.recounted(kinds(merged_into)[0], counts)
        return replace(part, patterns=part.patterns.for_scores_alone()), merged_into
