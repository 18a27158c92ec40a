"""A table in which each column holds every distinct text once, whatever it was read from."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from irtfish.core.arrays import Bools, Ints
from irtfish.data.cells import spell, tidy
from irtfish.errors import InputError
from irtfish.wording import listed

ROW_NAMES = "(unnamed)"  # the name that an unnamed first column gets
# The errors that a sound formula gives where there is no response: a lookup's, and a mean's.
_OF_NO_RESPONSE = ("#N/A", "#DIV/0!")


@dataclass(frozen=True)
class Column:
    name: str
    texts: Sequence[str]
    index: Ints  # (rows,) into texts
    levels: tuple[str, ...] = ()  # the categories of a pandas Categorical, in its order
    ordered: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)  # what the file calls some codes

    def take(self, rows: Ints) -> "Column":
        """Some rows, with only the texts that they use."""
        index, used = pd.factorize(self.index[rows])
        return replace(self, texts=[self.texts[k] for k in used.tolist()], index=index)

    def merged(self, spelling: Callable[[str], str]) -> "Column":
        """The column with its texts respelled, and equal ones made one."""
        spelled = list(map(spelling, self.texts))
        if spelled == self.texts:
            return self
        return replace(self, texts=spelled).distinct()

    def distinct(self) -> "Column":
        new, texts = pd.factorize(np.array(self.texts, dtype=object))
        return replace(self, texts=texts.tolist(), index=narrowed(new, len(texts))[self.index])

    def where(self, test: Callable[[str], object]) -> Bools:
        """(rows,) Whether each row's text passes the test."""
        return np.fromiter(map(test, self.texts), bool, len(self.texts))[self.index]

    def first_row(self, text: str) -> int:
        return int((self.index == self.texts.index(text)).argmax())

    def at(self, row: int) -> str:
        return self.texts[int(self.index[row])]


@dataclass(frozen=True)
class RawTable:
    columns: dict[str, Column]
    n_rows: int
    place: Callable[[int], str]  # where the user finds a row, such as "line 13"
    row_names: str | None = None  # an unnamed first column, as R and pandas write
    notices: tuple[str, ...] = ()
    padded: bool = False  # whether empty rows at the end may be a spreadsheet's padding
    named: bool = True  # False where the column names are generated
    faults: frozenset[str] = frozenset()  # the texts that stand for failed formulas

    def refuse_faults(self, names: Iterable[str]) -> None:
        for column in map(self.columns.__getitem__, names if self.faults else ()):
            if found := self.faults.intersection([column.name, *column.texts]):
                row = int(column.where(found.__contains__).argmax())
                where = f"{column.at(row)} on {self.place(row)}"
                raise InputError(
                    f"Column {column.name} has {'no name' if column.name in found else where}. "
                    "Open the workbook in a spreadsheet program, correct any errors, and save it."
                    + "".join(
                        f" Among responses, --missing='{error}' takes that error as no response."
                        for error in _OF_NO_RESPONSE
                        if column.at(row).endswith(error)
                    )
                )

    def noting(self, notice: str) -> "RawTable":
        return replace(self, notices=(notice, *self.notices))

    def without_blank_rows(self, only_at_end: bool) -> "RawTable":
        blank = np.arange(self.n_rows)
        for column in sorted(self.columns.values(), key=lambda column: len(column.texts)):
            if len(blank):
                blank = blank[column.take(blank).where(lambda text: not text.strip())]
        if only_at_end:
            blank = blank[blank == np.arange(self.n_rows - len(blank), self.n_rows)]
        if not len(blank):
            return self
        rows = np.delete(np.arange(self.n_rows), blank)
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            n_rows=len(rows),
            place=lambda row: self.place(int(rows[row])),
        )


def narrowed(index: Ints, n_texts: int) -> Ints:
    """In the smallest type that holds it: for most items, one byte a cell."""
    return index.astype(np.min_scalar_type(n_texts))


def column_of(name: str, values: "pd.Series[Any]") -> Column:
    """A column of a data frame."""
    try:
        index, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise InputError(f"Column {name} holds lists or other objects, not responses.") from error
    texts = list(map(spell, distinct.tolist()))
    if (index < 0).any():
        index[index < 0] = len(texts)
        texts.append("")
    column = Column(name, texts, index).distinct()
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = tuple(map(spell, values.cat.categories.tolist()))
        return replace(column, levels=levels, ordered=bool(values.cat.ordered))
    return column


def generated_names(n_columns: int) -> list[str]:
    return [f"item{k + 1}" for k in range(n_columns)]


def table_of(
    columns: Sequence[Column], place: Callable[[int], str], notices: Sequence[str] = ()
) -> RawTable:
    """Tidy the names, and drop the empty columns that spreadsheets leave."""
    named: list[Column] = []
    row_names = None
    for position, column in enumerate(columns, start=1):
        name = tidy(column.name)
        if name in ("", "Unnamed: 0"):
            if not any(text.strip() for text in column.texts):
                continue
            if named:
                raise InputError(
                    f"Column {position} has values but no name. Name it in the header or delete "
                    "it, and delete any other rows above the header."
                )
            name = row_names = ROW_NAMES
        named.append(replace(column, name=name))
    if not named or not len(named[0].index):
        raise InputError("The data have no rows of responses.")
    repeated = [name for name, n in Counter(column.name for column in named).items() if n > 1]
    if repeated:
        raise InputError(
            f"More than one column is named {listed(repeated)}. Give each column its own name, "
            "or add --header=no if the first row holds responses."
        )
    by_name = {column.name: column for column in named}
    return RawTable(by_name, len(named[0].index), place, row_names, tuple(notices))
