"""Read the files that have a row for each item: codebooks, keys and anchors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from irtfish.data.cells import MISSING_MARKS, plain, tidy
from irtfish.data.options import Reading
from irtfish.data.sources import read_table
from irtfish.errors import InputError

# How a codebook says whether an item is reversed. A sign is no such mark: 1 may mean either.
_YES = frozenset({"1", "yes", "y", "true", "t", "x", "r", "reverse", "reversed"})
_NO = MISSING_MARKS | {"0", "no", "n", "false", "f"}


@dataclass(frozen=True)
class Codebook:
    """What --codebook and --key say of the items, whether or not they are in the data."""

    rows: dict[str, dict[str, str]] = field(default_factory=dict)  # by item, then by column
    key: dict[str, str] = field(default_factory=dict)  # as it was typed; `B|D` accepts either
    reverse: frozenset[str] = frozenset()

    @property
    def columns(self) -> list[str]:
        """In lower case, and without that of the items' names."""
        return [name for name in next(iter(self.rows.values()), ()) if name != "item"]


def read_rows(
    path: str, what: str, needed: Sequence[str] = ("item",), only_needed: bool = False
) -> list[tuple[Callable[[], str], dict[str, str]]]:
    """For each row, what finds its place, and its cells under lower-case column names."""
    try:
        table = read_table(path, Reading(), needed).without_blank_rows(only_at_end=False)
        used = [name for name in table.columns if name.lower() in needed or not only_needed]
        table.refuse_faults(used)
        columns = {name.lower(): table.columns[name] for name in used}
        if len(columns) < len(used):
            raise InputError("Two columns have the same name. Rename one.")
    except InputError as error:
        raise InputError(f"In {what} {path}: {error}") from error
    return [
        (
            partial(table.place, row),
            {name: tidy(column.at(row)) for name, column in columns.items()},
        )
        for row in range(table.n_rows)
    ]


def right_answers(entry: str) -> set[str]:
    return set(map(plain, entry.split("|")))


def read_codebook(reading: Reading) -> Codebook:
    key = {} if reading.key is None else _read_key(reading.key)
    if (path := reading.codebook) is None:
        return Codebook(key=key)
    rows: dict[str, dict[str, str]] = {}
    for place, row in read_rows(path, "the codebook"):
        if "item" not in row:
            raise InputError(f"The codebook {path} needs a column called item, with their names.")
        name, answer, mark = row["item"], row.get("key", ""), plain(row.get("reverse", ""))
        if not name:
            raise InputError(f"The codebook {path} names no item on {place()}.")
        if rows.setdefault(name, row) != row:
            raise InputError(f"The codebook {path} has a second row for {name} on {place()}.")
        if mark not in _YES | _NO:
            raise InputError(
                f"The codebook {path} has {row['reverse']} under reverse on {place()}. Write yes "
                "for a reversed item, and no or nothing for the others."
            )
        if plain(answer) in MISSING_MARKS:
            continue
        if right_answers(answer) & MISSING_MARKS:
            raise InputError(f"The codebook {path} has an incomplete key on {place()}: {answer}.")
        if right_answers(key.setdefault(name, answer)) != right_answers(answer):
            raise InputError(
                f"The answer to {name} is {key[name]} in --key, but {answer} in the codebook. "
                "Correct one of them."
            )
    reverse = frozenset(name for name, row in rows.items() if plain(row.get("reverse", "")) in _YES)
    return Codebook(rows, key, reverse)


def _read_key(path: str) -> dict[str, str]:
    key: dict[str, str] = {}
    for place, row in read_rows(path, "the key", ("item", "key"), only_needed=True):
        if len(row) < 2:
            raise InputError(
                f"The key {path} needs the header item,key and then a row for each item."
            )
        name, answer = row["item"], row["key"]
        if not name or right_answers(answer) & MISSING_MARKS:
            raise InputError(f"The key {path} lacks an item or its answer on {place()}.")
        if key.setdefault(name, answer) != answer:
            raise InputError(
                f"The key {path} has a second answer for {name} on {place()}. "
                f"To accept both, write {key[name]}|{answer} on one row."
            )
    return key
