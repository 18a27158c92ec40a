"""Score multiple-choice answers with a key."""

from collections.abc import Sequence

from irtfish.data.answers import Answers
from irtfish.data.cells import MISSING_MARKS, in_order, plain, tidy
from irtfish.data.options import Reading
from irtfish.data.problems import Problems
from irtfish.data.raw_table import RawTable
from irtfish.data.sources import read_table
from irtfish.data.strays import main_run
from irtfish.errors import InputError
from irtfish.wording import listed


def read_rows(path: str, what: str) -> tuple[RawTable, list[list[str]]]:
    """A small file of item facts, as the text of its cells. Its header is among the rows."""
    try:
        table = read_table(path, Reading(header="no")).without_blank_rows(only_at_end=False)
    except InputError as error:
        raise InputError(f"In {what} {path}: {error}") from error
    columns = table.columns.values()
    return table, [[tidy(column.at(row)) for column in columns] for row in range(table.n_rows)]


def read_key(path: str) -> dict[str, str]:
    """Each item's right answer as it was typed. `B|D` accepts either."""
    table, rows = read_rows(path, "the key")
    headers = [[cell.casefold() for cell in row] for row in rows]
    top = next((k for k, row in enumerate(headers) if {"item", "key"} <= set(row)), None)
    if top is None:
        raise InputError(f"The key {path} needs the header item,key and then a row for each item.")
    item, answer = headers[top].index("item"), headers[top].index("key")
    key: dict[str, str] = {}
    for k, row in enumerate(rows[top + 1 :], start=top + 1):
        if not row[item] or _right(row[answer]) & MISSING_MARKS:
            raise InputError(f"The key {path} lacks an item or its answer on {table.place(k)}.")
        if key.setdefault(row[item], row[answer]) != row[answer]:
            raise InputError(
                f"The key {path} has a second answer for {row[item]} on {table.place(k)}. "
                f"To accept both, write {key[row[item]]}|{row[answer]} on one row."
            )
    return key


def _right(entry: str) -> set[str]:
    return set(map(plain, entry.split("|")))


def scored_by_key(
    items: Sequence[Answers], key: dict[str, str], reading: Reading, problems: Problems
) -> dict[str, dict[str, int]]:
    """For each keyed item, the category of every answer that any of them was given."""
    seen = {answer for item in items for answer in item.counts}
    right = {item.name: _right(key[item.name]) for item in items}
    # An option that nobody chose is possible, but not for most items at once.
    unmatched = [i.name for i in items if i.counts and not right[i.name] & set(i.counts)]
    foreign = [name for name in unmatched if not right[name] & seen]
    if foreign or 2 * len(unmatched) > len(items):
        names = foreign or unmatched
        problems.add(
            f"Nobody gave the key's answer to {listed(names)}: it has {key[names[0]]} for "
            f"{names[0]}, and the data have {listed(sorted(seen, key=in_order))}. Correct the key, "
            "or leave those items out with --exclude."
        )
    omitted = {"": 0} if reading.omitted == "wrong" else {}
    problems.notices.append(
        f"Scored {len(items):,} items with the key: 1 is right and 0 wrong. Omitted answers "
        + ("count as wrong." if omitted else "stay missing; --omitted=wrong counts them as wrong.")
    )
    keys = set().union(*right.values())
    # Scoring new persons must accept an option that nobody has chosen yet.
    options = set(map(str, main_run(items))) | keys
    if all(len(answer) == 1 and "a" <= answer <= "z" for answer in keys):
        options |= set(map(chr, range(ord("a"), ord(max(keys)))))
    if odd := sorted(seen - options, key=in_order):
        problems.notices.append(
            f"These answers are right for no item and count as wrong: {listed(odd)}. "
            "Name in --missing any that mean no response."
        )
    accepted = sorted(seen | options, key=in_order)
    return {name: {a: int(a in right[name]) for a in accepted} | omitted for name in right}
