"""Give anchored items their categories, of which few or able persons may leave some unused."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from irtfish.data.answers import Answers
from irtfish.data.arrange import Arranged
from irtfish.data.cells import BINARY_LABELS, integer, plain
from irtfish.data.problems import MOST_NAMED, Problems
from irtfish.data.scales import BINARY_CODES, ItemScale
from irtfish.data.strays import main_run, report_strays
from irtfish.errors import InputError
from irtfish.wording import listed

Codes = tuple[str, ...]


def _scales_of(items: Sequence[Answers]) -> Iterator[Codes]:
    """The scales that these items' answers show, lowest category first."""
    typed = {answer: item for item in items for answer in item.counts}
    for pair in BINARY_LABELS:
        if typed.keys() & set(pair):
            yield tuple(typed[label].as_typed(label) if label in typed else label for label in pair)
    run = main_run(items)
    yield BINARY_CODES if run == range(1) else tuple(map(str, run))


def _scale_of_steps(steps: Sequence[str], reverse: bool) -> Codes:
    """The scale whose thresholds lead into these codes, if they are consecutive numbers."""
    numbers = sorted(n for step in steps if (n := integer(plain(step))) is not None)
    if not numbers or numbers != list(range(numbers[0], numbers[0] + len(steps))):
        return ()
    lowest = numbers[0] if reverse else numbers[0] - 1
    return tuple(map(str, range(lowest, lowest + len(steps) + 1)))


def anchor_codes(
    items: Sequence[Answers],
    steps_of: Mapping[str, Sequence[str]],
    levels: Codes,
    reverse: Collection[str],
    problems: Problems,
) -> dict[str, Codes]:
    """The codes, from category 0 up, of the anchors whose answers do not show them all.

    `steps_of` has the codes of each anchor's thresholds, which may be blank or absent.
    """
    by_size: dict[int, list[Answers]] = {}
    for item in items:
        if item.name in steps_of:
            by_size.setdefault(len(steps_of[item.name]), []).append(item)
    found, unsure = {}, []
    for n_steps, alike in by_size.items():
        shown = [*_scales_of(alike), *_scales_of(items)]
        for item in alike:
            if not 0 < len(item.counts) <= max(n_steps, 1):
                continue
            turned = item.name in reverse
            for codes in (levels, _scale_of_steps(steps_of[item.name], turned), *shown):
                right_size = len(codes) == n_steps + 1 if n_steps else len(codes) > 1
                if right_size and item.counts.keys() <= set(map(plain, codes)):
                    found[item.name] = codes[::-1] if turned else codes
                    break
            else:
                if len(item.counts) == 1:
                    unsure.append(item.name)
    if unsure:
        problems.add(
            f"Everyone gave the same answer to the anchored {listed(unsure)}, and nothing shows "
            "which category that is. List the codes from lowest to highest in --levels."
        )
    return found


def anchored_scales(
    items: Sequence[Answers],
    fixed: Mapping[str, Codes],
    levels: Codes,
    reverse: Collection[str],
    problems: Problems,
) -> list[ItemScale]:
    """Anchors keep their codes, whose order says already whether they are reversed."""
    strays = {i.name: set(i.counts) - set(map(plain, fixed[i.name])) for i in items}
    items = report_strays(items, strays, "among the anchored items' codes", problems)
    rank = {plain(level): k for k, level in enumerate(levels)}
    for item in items:
        ends = [plain(fixed[item.name][k]) for k in (0, -1)]
        first, last = (rank.get(end, integer(end)) for end in ends)
        if item.name in reverse and first is not None and last is not None and first < last:
            problems.add(
                f"--reverse names {item.name}, but its anchor has the codes "
                f"{listed(fixed[item.name])}, not reversed. Code it as it was for the anchor."
            )
    return [ItemScale.of(item, fixed[item.name]) for item in items]


def anchors_alone(data: Arranged, anchors: Collection[str], problems: Problems) -> Arranged:
    """A column that is spelt nearly like an absent anchor must not be passed over."""
    items = [item for item in data.items if item.name in anchors]
    others = [item.name for item in data.items if item.name not in anchors]
    absent = {_letters(name): name for name in set(anchors) - {item.name for item in items}}
    if respelled := [name for name in others if _letters(name) in absent]:
        raise InputError(
            f"The data have {listed(respelled)}, where the item values are for "
            f"{listed(absent[_letters(name)] for name in respelled)}. Spell them alike."
        )
    if not items:
        raise InputError(
            f"No column is named like an item: the data have {listed(others) or 'none left'}, and "
            f"the item values are for {listed(anchors)}."
        )
    if others:
        problems.notices.append(
            f"Did not use {listed(others, MOST_NAMED)}, which have no item values."
        )
    return replace(data, items=items, left_out=[*data.left_out, *others])


def _letters(name: str) -> str:
    """Without case, punctuation and leading zeros."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", name.casefold())
