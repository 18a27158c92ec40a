"""Work out how each item is coded, from the options and from what its column holds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from irtfish.data import limits
from irtfish.data.anchored import anchor_codes
from irtfish.data.answers import Answers, without_absentees
from irtfish.data.arrange import Arranged
from irtfish.data.cells import MISSING_MARKS, integer, plain
from irtfish.data.coded import Item
from irtfish.data.key import read_key, scored_by_key
from irtfish.data.options import Reading
from irtfish.data.problems import Problems
from irtfish.data.roles import chosen
from irtfish.data.scales import (
    BINARY_CODES,
    ItemScale,
    common_range,
    describe_scales,
    numeric_scale,
    split_scales,
)
from irtfish.data.screening import Screening
from irtfish.data.strays import report_strays
from irtfish.errors import InputError
from irtfish.wording import counted, listed


@dataclass(frozen=True)
class CodingPlan:
    scales: list[ItemScale]  # in the file's order
    key: dict[str, str]
    reverse: tuple[str, ...]
    kept: Collection[str]
    levels: tuple[str, ...]


def plan_items(
    data: Arranged,
    reading: Reading,
    known: Sequence[Item],
    anchors: Mapping[str, Sequence[str]],
    problems: Problems,
) -> CodingPlan:
    reading = replace(reading, levels=_levels(data.items, reading))
    names = dict.fromkeys(
        [*(item.name for item in data.items), *data.table.columns, *data.left_out]
    )
    reverse = set(chosen(reading.reverse, names, "--reverse"))
    kept = set(chosen(reading.keep, names, "--keep"))
    fixed = {item.name: item.codes for item in known}
    screening = Screening(reading, kept, problems)
    items = screening.countable(data.items)
    _note_missing(items, problems)

    key = {} if reading.key is None else read_key(reading.key)
    scales, items = _keyed(items, key, len(data.ids), screening)
    unknown = {name: steps for name, steps in anchors.items() if name not in fixed}
    if reading.split is None:
        fixed |= anchor_codes(items, unknown, reading.levels, reverse, problems)
    binary = items if reading.split else [scale.answers for scale in scales]
    fixed |= {item.name: BINARY_CODES for item in binary if item.name in unknown and item.counts}
    if reading.split is None:
        scales = [scale.reversed() if scale.name in reverse else scale for scale in scales]
        ordinal = _anchored(
            [i for i in items if i.name in fixed], fixed, reverse, reading, problems
        )
        items = [item for item in items if item.name not in fixed]
    elif scales:
        raise InputError("--key makes items binary already, so it cannot go with --split.")
    else:
        ordinal = []

    levels = set(map(plain, reading.levels))
    single = [i for i in items if len(i.counts) < 2 and not (i.name in fixed and i.counts)]
    lone = {item.name for item in single}
    kinds = screening.kinds([item for item in items if item.name not in lone])
    common = common_range(kinds.numeric)
    free = [ItemScale.of(item, labels) for item, labels in kinds.labelled]
    for item in kinds.numeric:
        if not item.counts or (len(item.counts) < 2 and item.name not in fixed):
            single.append(item)
        elif scale := numeric_scale(item, common, item.name in reverse, problems):
            free.append(scale)
    if reading.split is None:
        ordinal += [scale.reversed() if scale.name in reverse else scale for scale in free]
    else:
        scales = split_scales(
            free, reading.split, reverse, range(0) if levels else common, problems
        )

    for scale in scales:
        if len(fixed.get(scale.name, BINARY_CODES)) != 2:
            problems.add(f"Item {scale.name} is binary here, but not among the anchors.")
    constant = [s.answers for s in [*scales, *ordinal] if len(s.used()) < 2 and s.name not in fixed]
    _note_constant([*single, *constant], problems)
    position = {item.name: k for k, item in enumerate(data.items)}
    gone = {item.name for item in constant}
    scales, ordinal = (
        sorted((s for s in each if s.name not in gone), key=lambda s: position[s.name])
        for each in ([*scales, *ordinal], ordinal)
    )
    turned = tuple(scale.name for scale in scales if scale.name in reverse)
    if turned:
        problems.notices.append(f"Reversed {listed(turned, most=40)}.")
    problems.notices += describe_scales(ordinal)
    used = {scale.name: key[scale.name] for scale in scales if scale.name in key}
    return CodingPlan(scales, used, turned, kept, reading.levels)


def _levels(items: Sequence[Answers], reading: Reading) -> tuple[str, ...]:
    """The --levels, or else the categories that a frame's ordered columns share."""
    orders = {item.column.levels for item in items if item.column.ordered}
    if not reading.levels and len(orders) == 1:
        no_response = {*MISSING_MARKS, *map(plain, reading.missing)}
        return tuple(level for level in orders.pop() if plain(level) not in no_response)
    levels = list(map(plain, reading.levels))
    limits.refuse_above(limits.CATEGORIES, len(levels), "categories")
    if levels and (len(set(levels)) < max(2, len(levels)) or "" in levels):
        raise InputError("--levels takes two or more different labels, from lowest to highest.")
    if both := set(levels) & set(map(plain, reading.missing)):
        raise InputError(f"Both --levels and --missing have {listed(sorted(both))}. Choose one.")
    return reading.levels


def _keyed(
    items: Sequence[Answers], key: dict[str, str], n_persons: int, screening: Screening
) -> tuple[list[ItemScale], list[Answers]]:
    """The scales of the items in the key, and the items that go on without it."""
    reading, problems = screening.reading, screening.problems
    if reading.key is None:
        if reading.omitted == "wrong":
            raise InputError(
                "--omitted=wrong needs --key. For 0/1 data, give every item the key 1."
            )
        return [], list(items)
    if reading.omitted == "wrong":
        items = without_absentees(items, n_persons)
    keyed = [item for item in items if item.name in key]
    if not keyed:
        raise InputError(
            f"No item of the key is in the data. The key has {listed(key, most=4) or 'no items'}, "
            f"and the data have {listed((item.name for item in items), most=4) or 'none'}."
        )
    others = [item for item in items if item.name not in key]
    if unkeyed := [i.name for i in others if i.counts and i.name not in screening.kept]:
        problems.add(
            f"The key has no answer for {listed(unkeyed)}. Add them to the key, leave them out "
            "with --exclude, or name them in --keep if they are scored already.",
            exclude=unkeyed,
        )
    if absent := sorted(set(key) - {item.name for item in keyed}):
        problems.notices.append(f"Did not use the key's answers for {listed(absent)}.")
    scored = scored_by_key(keyed, key, reading, problems)
    # An item that nobody answered was not presented.
    scales = [ItemScale(i, BINARY_CODES, scored[i.name] if i.counts else {}) for i in keyed]
    return scales, [item for item in others if item.name not in unkeyed]


def _anchored(
    items: Sequence[Answers],
    fixed: Mapping[str, tuple[str, ...]],
    reverse: Collection[str],
    reading: Reading,
    problems: Problems,
) -> list[ItemScale]:
    """Anchors keep their codes, whose order says already whether they are reversed."""
    strays = {i.name: set(i.counts) - set(map(plain, fixed[i.name])) for i in items}
    items = report_strays(items, strays, "among the anchored items' codes", problems)
    rank = {plain(level): k for k, level in enumerate(reading.levels)}
    for item in items:
        ends = [plain(fixed[item.name][k]) for k in (0, -1)]
        first, last = (rank.get(end, integer(end)) for end in ends)
        if item.name in reverse and first is not None and last is not None and first < last:
            problems.add(
                f"--reverse names {item.name}, but its anchor has the codes "
                f"{listed(fixed[item.name])}, not reversed. Code it as it was for the anchor."
            )
    return [ItemScale.of(item, fixed[item.name]) for item in items]


def _note_missing(items: Sequence[Answers], problems: Problems) -> None:
    marked = [(a, n) for i in items for a, n in i.tally.items() if a and a in i.missing]
    if marked:
        codes = sorted({answer if integer(answer) else answer.upper() for answer, _ in marked})
        cells = counted(sum(n for _, n in marked), "cell")
        problems.notices.append(f"Took {listed(codes)} as no response, in {cells}.")


def _note_constant(items: Sequence[Answers], problems: Problems) -> None:
    if empty := [item.name for item in items if not item.counts]:
        problems.notices.append(f"Left out {listed(empty, most=40)}: nobody responded.")
    if once := [item.name for item in items if sum(item.counts.values()) == 1]:
        problems.notices.append(f"Left out {listed(once, most=40)}: only one person responded.")
    if constant := [item.name for item in items if sum(item.counts.values()) > 1]:
        problems.notices.append(f"Left out {listed(constant, most=40)}: everyone scored the same.")
