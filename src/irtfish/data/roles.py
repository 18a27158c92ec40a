"""Decide which columns are the ID, the count, person variables and items."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from irtfish.data.cells import tidy
from irtfish.data.options import DESIGN_READING, Reading
from irtfish.data.raw_table import RawTable
from irtfish.errors import InputError
from irtfish.options import flag
from irtfish.wording import listed

# Only names that can hardly be an item's, as such a column is taken without asking.
ID_NAME = re.compile(
    r"[ps]?id|(person|subject|subj|respondent|response|participant|student|examinee|candidate|case|user)"
    r"[ _.-]?(id)?|record[ _]?id",
    re.IGNORECASE,
)
_LONG_NAMES = ("id", "item", "resp")  # the Item Response Warehouse's standard
# Only a survey platform writes such names, so one of them shows that the file is an export.
_PLATFORM_NAME = re.compile(
    r"(start|end|recorded) ?date|(response|collector|record)[ _]?id|ip ?address|redcap_.+"
    r"|duration \(in seconds\)|recipient(firstname|lastname|email)|externalreference"
    r"|location(lat|long)itude|distributionchannel|userlanguage",
    re.IGNORECASE,
)
# In an export these are the platform's too. Elsewhere they may well be items.
_RECORD_NAME = re.compile(
    r"status|progress|finished|complete\?|.+_(complete|timestamp)|(first|last) name|email address"
    r"|custom data.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Roles:
    id: str | None
    long: tuple[str, ...]  # person, item and response; empty for wide data
    count: str | None
    variables: tuple[str, ...]
    factors: tuple[str, ...]  # the columns that are always categorical, and never items
    others: tuple[str, ...]  # in wide data, the columns that may be items
    records: tuple[str, ...]  # those of the others that a survey platform keeps for itself
    # The columns that are taken as they are: those of the design, of --conditioning and of --carry.
    aside: tuple[str, ...] = ()
    rater: str | None = None


def matching(patterns: Iterable[str], names: Collection[str]) -> list[str]:
    """The names that are given or match a shell pattern, pattern by pattern."""
    found: list[str] = []
    for pattern in map(tidy, patterns):
        found += [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
    return list(dict.fromkeys(found))


def abridged(chosen: Sequence[str], names: Collection[str]) -> list[str]:
    """The chosen names, with a pattern such as `W*` for a numbered series that is wholly chosen."""
    stems = [name.rstrip("0123456789") for name in chosen]
    whole = {
        stem
        for stem, n in Counter(stems).items()
        if n > 3
        and re.fullmatch(r"[\w.-]+", stem)
        and set(matching([f"{stem}*"], names)) <= set(chosen)
    }
    pairs = zip(chosen, stems, strict=True)
    return list(dict.fromkeys(f"{stem}*" if stem in whole else name for name, stem in pairs))


def must_match(patterns: Sequence[str], names: Collection[str], asker: str) -> list[str]:
    """As `matching`, but each pattern must match something."""
    for pattern in patterns:
        if not matching([pattern], names):
            by_case = {name.casefold(): name for name in names}
            close = difflib.get_close_matches(pattern.casefold(), by_case, n=1)
            hint = f"Did you mean {by_case[close[0]]}?" if close else f"There are {listed(names)}."
            raise InputError(f"{asker} names {pattern}, which is not in the data. {hint}")
    return matching(patterns, names)


def assign_roles(
    table: RawTable,
    reading: Reading,
    variables: Sequence[str],
    factors: Sequence[str],
    spoken_for: Collection[str] = (),
    properties: Collection[str] = (),
) -> Roles:
    """Columns in `spoken_for` are known items, and are never guessed to be the ID.

    `properties` are the codebook's columns, which --categorical may name too.
    """
    names = table.columns

    def one(name: str, asker: str) -> str:
        found = must_match([name], names, asker)
        if len(found) > 1:
            raise InputError(f"{asker} takes one column, but {name} matches {listed(found)}.")
        return found[0]

    long = tuple(one(name, "--long") for name in reading.long)
    if long and (len(long) != 3 or len(set(long)) != 3):
        raise InputError("--long takes three different columns: PERSON,ITEM,RESPONSE.")
    by_case = {name.casefold(): name for name in names}
    if not long and all(name in by_case for name in _LONG_NAMES):
        long = tuple(by_case[name] for name in _LONG_NAMES)
    count = None if reading.count is None else one(reading.count, "--count")
    id = None if reading.id is None else one(reading.id, "--id")
    rater = None if reading.rater is None else one(reading.rater, "--rater")
    if rater and count:
        raise InputError("--rater needs the rows of each person, so it cannot go with --count.")
    if long and (count or id not in (None, long[0])):
        raise InputError("Long data take neither --count nor --id: --long names the person column.")

    grouping = must_match(factors, names, "The model")
    people = tuple(dict.fromkeys([*must_match(variables, names, "The model"), *grouping]))
    of_persons = [x for x in reading.categorical if x in names or x.lower() not in properties]
    grouping += must_match(of_persons, names, "--categorical")
    taken = [*(long or filter(None, [id, count])), *filter(None, [rater]), *people]
    if repeated := [name for name in names if taken.count(name) > 1]:
        raise InputError(f"Column {listed(repeated)} is given two jobs. Choose one.")
    aside = [
        name
        for option in (*DESIGN_READING[:-1], "conditioning", "carry")
        if (given := getattr(reading, option))
        for name in must_match([given] if isinstance(given, str) else given, names, flag(option))
    ]
    taken += aside
    if long:
        id = long[0]
    elif id is None:
        busy = {*taken, *grouping, *matching(reading.exclude, names), *spoken_for}
        busy |= {*reading.items, *reading.keep}
        free = [name for name in names if name not in busy]
        likely = [name for name in free if name.casefold() == "id"]
        likely += [name for name in free if ID_NAME.fullmatch(name)]
        likely += [name for name in free if name == table.row_names]
        id = likely[0] if likely else None
    if rater and id is None:
        raise InputError(
            "--rater needs to know whose work each row is about. Name that column in --id, or give "
            "--long=PERSON,ITEM,RESPONSE if a row holds one rating."
        )
    others = tuple(name for name in names if name not in (*taken, id))
    records = [n for n in others if _PLATFORM_NAME.fullmatch(n) or _RECORD_NAME.fullmatch(n)]
    if not any(map(_PLATFORM_NAME.fullmatch, names)):
        records = []
    vouched = {*reading.items, *reading.keep, *spoken_for}
    records = [name for name in records if name not in vouched]
    return Roles(
        id,
        long,
        count,
        people,
        tuple(grouping),
        others,
        tuple(records),
        tuple(dict.fromkeys(aside)),
        rater,
    )
