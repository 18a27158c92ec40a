"""Find the columns and codes that look like responses, but do not behave like them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.patterns import Patterns

# The log of the ways to order the persons beside a cut. Eight on each side pass it, and even a
# very steep item sorts so many without an exception in under 1 file of 1,000.
_LEAST_EVIDENCE = 9.0
# Standard errors by which an end code's persons must fall short of its neighbour's, over all the
# items with that code. One item alone is no guide: careless persons can fill a real, rare end.
_CLEARLY_SHORT = 4.0
_LEAST_RISE = 0.3  # SDs of the rest. Unless the neighbour stands out, an average end says nothing.
# Times the usual variance of the other responses, beside the code. It stays under 1.13 beside a
# simulated "don't know", and is about 1.3 where some persons favour both ends of the scale.
_EXTREME_STYLE = 1.2
_MOST_END_CODES = 8  # Each takes a pass over the responses, and few files have more than four.


def derived_columns(patterns: Patterns) -> list[int]:
    """The items whose category follows from the sum of the others, such as a pass mark."""
    structure, answered = patterns.structure, patterns.answered
    if structure.n_items < 4:
        return []
    rest = np.repeat(patterns.score.astype(float), answered)
    rest -= structure.category[patterns.chosen.indices]
    found = _decided_by(rest, patterns)
    # With missing responses, codes from 1 and a prorated sum each give other sums.
    if answered.min() < structure.n_items:
        others = np.repeat(answered - 1, answered)
        found += _decided_by(rest + others, patterns)
        found += _decided_by(rest / others.clip(1) * answered.mean(), patterns)
    return sorted(set(found))


def _decided_by(rest: Floats, patterns: Patterns) -> list[int]:
    """`rest` (responses,) is the person's sum beside each response."""
    structure, row = patterns.structure, patterns.chosen.indices
    lowest, highest = np.full(structure.n_rows, np.inf), np.full(structure.n_rows, -np.inf)
    np.minimum.at(lowest, row, rest)
    np.maximum.at(highest, row, rest)
    found = []
    for item, rows in enumerate(structure.split_by_item(np.arange(structure.n_rows))):
        rows = rows[highest[rows] >= 0]
        rows = rows[np.argsort(lowest[rows])]
        if len(rows) < 2 or (highest[rows[:-1]] >= lowest[rows[1:]]).any():
            continue
        mine = structure.item[row] == item
        sums, counts = rest[mine], np.repeat(patterns.counts, patterns.answered)[mine]
        # Only persons with equally many responses are compared, for under a filter question or a
        # stop rule it is the item that decides the sum.
        length = np.repeat(patterns.answered, patterns.answered)[mine]
        near = max(1, np.sqrt(np.cov(sums, fweights=counts, ddof=0)) / 4)
        evidence = 0.0
        for cut in (highest[rows[:-1]] + lowest[rows[1:]]) / 2:
            below, above = (
                np.bincount(length, counts * ((d > 0) & (d < near)))
                for d in (cut - sums, sums - cut)
            )
            evidence += (gammaln(below + above + 1) - gammaln(below + 1) - gammaln(above + 1)).sum()
        if evidence > _LEAST_EVIDENCE:
            found.append(item)
    return found


def false_ends(
    patterns: Patterns, codes: Sequence[Sequence[str]], directions: Floats, free: Bools
) -> dict[str, list[int]]:
    """The end codes whose persons are about average on the other items, each with its items.

    Those in a real end category lie beyond those in the next one, however few they are.
    """
    ends: dict[str, list[tuple[int, int]]] = {}  # each item, and the way from its end inward
    for item in np.flatnonzero(free & (patterns.structure.n_categories > 2)).tolist():
        ends.setdefault(codes[item][0], []).append((item, 1))
        ends.setdefault(codes[item][-1], []).append((item, -1))
    found = {}
    for code in sorted(ends, key=lambda code: -len(ends[code]))[:_MOST_END_CODES]:
        items, inward = np.array(ends[code]).T
        if (false := _false_end(patterns, items, inward, directions)).any():
            found[code] = items[false].tolist()
    return found


def _false_end(patterns: Patterns, items: Ints, inward: Ints, directions: Floats) -> Bools:
    structure, chosen = patterns.structure, patterns.chosen
    end = structure.first_row[items] + np.where(inward > 0, 0, structure.n_categories[items] - 1)
    # The rest leaves the code out, since some persons say "don't know" to many items.
    counted = (directions != 0)[structure.item].astype(float)
    counted[end] = 0
    totals = patterns.totals * counted
    persons = structure.sum_by_item(totals, 0).clip(1)
    mean = structure.sum_by_item(totals * structure.category, 0) / persons
    value = (structure.category - mean[structure.item]) * directions[structure.item] * counted
    total, size = chosen @ value, chosen @ counted
    # A rest is (total - value) / (size - 1) beside a counted response, and else total / size.
    moments = np.zeros((3, structure.n_rows))
    for less in (0, 1):
        share = np.where(size > less, 1 / (size - less).clip(1), 0)
        terms = [share > 0, share, share * total, share**2, share**2 * total, (share * total) ** 2]
        n, s, st, ss, sst, sstt = (chosen.T @ (np.array(terms) * patterns.counts).T).T
        sums = n, st - value * s, sstt - 2 * value * sst + value**2 * ss
        moments += np.array(sums) * (counted == less)
    n, first, second = (structure.sum_by_item(moment, 0)[items] for moment in moments)
    centre = first / n.clip(1)
    variance = (second / n.clip(1) - centre**2).clip(1e-12)
    outward = -inward * np.sign(directions[items])
    # A person who gave the code many times is still one witness.
    times = chosen @ np.isin(np.arange(structure.n_rows), end).astype(float)
    n_end = (chosen.T @ (patterns.counts * (size > 0) / times.clip(1)))[end]
    squares = chosen @ value**2
    beside, usual = (
        w @ squares / max(w @ size, 1) for w in (patterns.counts * times, patterns.counts)
    )
    n_next = moments[0, end + inward]
    at_end, at_next = (
        outward * (moments[1, rows] / moments[0, rows].clip(1) - centre) / np.sqrt(variance)
        for rows in (end, end + inward)
    )
    weight = n_end * n_next / (n_end + n_next).clip(1)
    short = weight @ (at_next - at_end) > _CLEARLY_SHORT * np.sqrt(weight.sum())
    beyond, next_beyond = (weight @ each / max(weight.sum(), 1) for each in (at_end, at_next))
    together = (
        short and next_beyond > max(_LEAST_RISE, 3 * beyond) and beside < _EXTREME_STYLE * usual
    )
    sound = (at_end * np.sqrt(n_end) > 3) & (at_end > at_next / 2)
    return np.asarray(together & ~sound & (n_end > 0))
