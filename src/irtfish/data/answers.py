"""One item's cells, from wide or long data alike."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irtfish.core.arrays import Bools, Ints
from irtfish.data.cells import in_order, number, plain, tidy
from irtfish.data.raw_table import Column

_MOST_TEXTS = 2000  # about twenty spellings for each category of the longest scale


@dataclass(frozen=True, eq=False)
class Answers:
    column: Column
    persons: Ints  # (cells,) ascending
    rows: Ints  # (cells,) of the table
    row_counts: Ints | None  # (persons in the file,) the --count column
    missing: Collection[str]  # the answers that mean no response
    place: Callable[[int], str]

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def has_countless_values(self) -> bool:
        """Whether the column has far more values than any item, and is not worth a closer look."""
        return len(self.column.texts) > _MOST_TEXTS

    @cached_property
    def spelled(self) -> list[str]:
        """The plain spelling of each of the column's texts."""
        return list(map(plain, self.column.texts))

    @cached_property
    def tally(self) -> dict[str, int]:
        """The number of persons for each answer, missing ones included, in order."""
        weights = None if self.row_counts is None else self.row_counts[self.persons]
        per_text = np.bincount(self.column.index, weights, minlength=len(self.spelled))
        tally: dict[str, int] = {}
        for answer, n in zip(self.spelled, per_text.tolist(), strict=True):
            if n:
                tally[answer] = tally.get(answer, 0) + int(n)
        return {answer: tally[answer] for answer in sorted(tally, key=in_order)}

    @cached_property
    def counts(self) -> dict[str, int]:
        """As `tally`, for the responses alone."""
        return {answer: n for answer, n in self.tally.items() if answer not in self.missing}

    def as_typed(self, answer: str) -> str:
        """The user's own spelling of a label; the same for any order of the rows."""
        pairs = zip(self.column.texts, self.spelled, strict=True)
        texts = [tidy(text) for text, spelled in pairs if spelled == answer]
        return min((text for text in texts if number(answer) is None), default=answer)

    def first_row(self, answers: Collection[str]) -> int:
        """The first row of the table in which the item has one of these answers."""
        wanted = np.array([answer in answers for answer in self.spelled])
        return int(self.rows[wanted[self.column.index]].min())

    def given(self) -> Bools:
        """(cells,) Whether each cell holds a response."""
        is_response = np.array([answer not in self.missing for answer in self.spelled], dtype=bool)
        return is_response[self.column.index]

    def without(self, answers: Collection[str]) -> "Answers":
        return replace(self, missing={*self.missing, *answers}) if answers else self

    def coded(self, category_of: Mapping[str, int]) -> tuple[Ints, Ints]:
        """The persons who responded, and their categories. The empty answer codes the omitted."""
        lookup = [category_of.get("" if a in self.missing else a, -1) for a in self.spelled]
        categories = np.array(lookup, dtype=np.int8).take(self.column.index)
        if min(lookup, default=0) >= 0:
            return self.persons, categories
        given = categories >= 0
        return self.persons[given], categories[given]


def respondents(items: Sequence[Answers], n_persons: int) -> Bools:
    """(persons,) Whether each responded to any item."""
    present = np.zeros(n_persons, dtype=bool)
    for item in items:
        present[item.persons[item.given()]] = True
    return present


def without_absentees(items: Sequence[Answers], n_persons: int) -> list[Answers]:
    """Drop the cells of persons who answered nothing, lest they count as all wrong."""
    return among(items, respondents(items, n_persons))


def among(items: Sequence[Answers], present: Bools) -> list[Answers]:
    """The items with the cells of some persons alone. `present` is (persons,)."""
    if present.all():
        return list(items)
    cells = (np.flatnonzero(present[item.persons]) for item in items)
    return [
        replace(item, column=item.column.take(k), persons=item.persons[k], rows=item.rows[k])
        for item, k in zip(items, cells, strict=True)
    ]
