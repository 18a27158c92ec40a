"""Replace answers by codes: those that a label states, and those that --recode gives."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from irtfish.data.answers import Answers
from irtfish.data.cells import in_order, plain, tidy
from irtfish.data.problems import Problems
from irtfish.data.roles import matching
from irtfish.errors import InputError
from irtfish.wording import listed

# `1 - Never`, `1 = Never`, `1. Never`, `(1) Never`, `1 (Never)` and `Never (1)`, but no quantity
# such as `1-2 times` or `3 or more`.
_NUMBERED = (
    re.compile(r"[(\[]?(?P<code>[-+−]?[0-9]{1,3}) ?[-–—=:.,)\](] ?(?P<label>[^\W\d_].*?)\)?"),
    re.compile(r"(?P<label>[^\W\d_].*?) ?[(\[](?P<code>[-+−]?[0-9]{1,3})[)\]]"),
)


def numbered(item: Answers, literal: Collection[str]) -> Answers:
    """Labels that state their code become that code, unless options name them as they stand."""
    codes: dict[str, str] = {}
    labels: dict[str, str] = {}
    for text, answer in zip(item.column.texts, item.spelled, strict=True):
        found = next(filter(None, (form.fullmatch(tidy(text)) for form in _NUMBERED)), None)
        if found and answer not in literal and answer not in item.missing:
            code = codes[text] = plain(found["code"])
            if plain(labels.setdefault(code, found["label"])) != plain(found["label"]):
                return item  # One number with two labels states no order.
    if not codes:
        return item
    column = item.column.merged(lambda text: codes.get(text, text))
    return replace(item, column=replace(column, labels=labels))


def recoded(
    items: Sequence[Answers],
    entries: Sequence[str],
    names: Collection[str],
    keyed: Collection[str],
    literal: Collection[str],
    problems: Problems,
) -> tuple[list[Answers], list[str], list[str]]:
    """The items, the names of those that --recode changed, and its entries that met no cell.

    `names` are all that an entry may name. Answers in `literal` are not read as numbered labels.
    """
    rules = [_rule(entry, names) for entry in entries]
    rules.sort(key=lambda rule: rule[1] is None)  # An item's rules come before the general ones.
    literal = {*literal, *(old for _, _, old, _ in rules)}
    result, changed, unused = [], [], dict.fromkeys(entries)
    accounts: dict[str, list[str]] = {}
    for item in items:
        if item.has_countless_values:
            result.append(item)
            continue
        item = numbered(item, literal)
        mine = [r for r in rules if item.name not in keyed and (r[1] is None or item.name in r[1])]
        new_of: dict[str, str] = {}
        for entry, _, old, new in mine:
            met = [a for a in item.counts if a not in new_of and (a == old or fnmatchcase(a, old))]
            if met and plain(new) in item.missing:
                raise InputError(
                    f"--recode={entry} gives {item.name} a code that means no response. To make "
                    "answers missing, name them in --missing alone."
                )
            if met:
                unused.pop(entry, None)
                new_of |= dict.fromkeys(met, new)
        if new_of:
            changed.append(item.name)
            account = ", ".join(f"{a} to {new_of[a]}" for a in sorted(new_of, key=in_order))
            accounts.setdefault(account, []).append(item.name)
            texts = [new_of.get(a, t) for a, t in zip(item.spelled, item.column.texts, strict=True)]
            labels = {code: x for code, x in item.column.labels.items() if code not in new_of}
            column = replace(item.column, texts=texts, labels=labels, levels=(), ordered=False)
            item = replace(item, column=column.distinct())
        result.append(item)
    problems.notices += [f"In {listed(who)}, recoded {what}." for what, who in accounts.items()]
    return result, changed, list(unused)


def names_no_item(entry: str, names: Collection[str]) -> bool:
    return ":" in entry and _rule(entry, names)[1] is None


def _rule(entry: str, names: Collection[str]) -> tuple[str, set[str] | None, str, str]:
    """The entry, its items (None for all), its answer or pattern, and the new code."""
    source, _, new = entry.rpartition("=")
    splits = [(source[:k], source[k + 1 :]) for k, mark in enumerate(source) if mark == ":"]
    pattern, old = next((pair for pair in splits if matching(pair[:1], names)), (None, source))
    if not plain(old) or not plain(new):
        raise InputError(
            f"--recode takes OLD=NEW or ITEM:OLD=NEW, as in 70=0, not {entry}. To make answers "
            "missing, name them in --missing."
        )
    return entry, None if pattern is None else set(matching([pattern], names)), plain(old), new
