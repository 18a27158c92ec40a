"""Score multiple-choice answers with a key."""

from collections.abc import Sequence

from irtfish.data.answers import Answers
from irtfish.data.cells import in_order
from irtfish.data.codebook import right_answers
from irtfish.data.options import Reading
from irtfish.data.problems import Problems
from irtfish.data.strays import main_run
from irtfish.wording import listed


def scored_by_key(
    items: Sequence[Answers], key: dict[str, str], reading: Reading, problems: Problems
) -> dict[str, dict[str, int]]:
    """For each keyed item, the category of every answer that any of them was given."""
    seen = {answer for item in items for answer in item.counts}
    right = {item.name: right_answers(key[item.name]) for item in items}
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
