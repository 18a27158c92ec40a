"""Observed against expected by rest score: for each item's score, and for its binary splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from irtfish.analysis.checks.groups import pooled_moments, score_sums
from irtfish.analysis.checks.reference import LEVEL, interval, p_value, ratio
from irtfish.analysis.checks.replication import Replication
from irtfish.core.arrays import Floats, Ints
from irtfish.core.structure import TestStructure

_SPLITS = ("cumulative", "sequential", "adjacent")
_ITEMS_AT_ONCE = 100


@dataclass(frozen=True)
class _Comparison:
    """Some scores (those of items, or of splits) in the rest-score groups."""

    unit: Ints  # (groups with anyone in them,) the score that each row of `columns` is about
    columns: dict[str, Floats | Ints]
    chi2: Floats  # stack of (scores,)


def _compare(sums: Floats, rest_score: Floats) -> _Comparison:
    """sums: (3, data sets, scores, groups) as from `score_sums`. rest_score: (scores, groups)."""
    persons, total, _ = sums
    means = ratio(total, persons)
    centre, variance = pooled_moments(sums)
    chi2 = np.nansum(ratio(persons * (means - centre) ** 2, variance), axis=2)
    chi2[:, ~persons[0].any(axis=1)] = np.nan
    lower, upper = interval(means[1:])
    cell = np.nonzero(persons[0])
    columns: dict[str, Floats | Ints] = {
        "group": cell[1] + 1,
        "rest_score": rest_score[cell],
        "persons": persons[0][cell].astype(np.int64),
        "observed": means[0][cell],
        "expected": pooled_moments(sums[:, 1:])[0][cell],
        "lower": lower[cell],
        "upper": upper[cell],
    }
    return _Comparison(cell[0], columns, chi2)


def _pieces(structure: TestStructure, counts: Ints) -> Iterator[tuple[Ints, TestStructure, Ints]]:
    """A few items at a time, to bound memory: their indices, layout and counts."""
    for start in range(0, structure.n_items, _ITEMS_AT_ONCE):
        items = np.arange(start, min(start + _ITEMS_AT_ONCE, structure.n_items))
        part, first = TestStructure(structure.n_categories[items]), structure.first_row[start]
        yield items, part, counts[:, first : first + part.n_rows]


def rest_scores(
    replication: Replication, structure: TestStructure, names: Sequence[str]
) -> tuple[pd.DataFrame, Floats]:
    """The frame `rest_scores`, and the stack of each item's discrepancy (items,)."""
    frames, chi2 = [], []
    for items, part, counts in _pieces(structure, replication.counts.by_rest):
        found = _compare(score_sums(counts, part), replication.rest_score[items])
        item = pd.Index(names, dtype=str)[items[found.unit]]
        frames.append(pd.DataFrame({"item": item, **found.columns}))
        chi2.append(found.chi2)
    return pd.concat(frames, ignore_index=True), np.hstack(chi2)


def splits(
    replication: Replication,
    structure: TestStructure,
    names: Sequence[str],
    codes: Sequence[Sequence[str]],
) -> pd.DataFrame:
    """The frame `splits`."""
    frames = []
    for items, part, counts in _pieces(structure, replication.counts.by_rest):
        steps = np.flatnonzero((part.category > 0) & (part.n_categories[part.item] > 2))
        kind, row = np.repeat(np.arange(3), len(steps)), np.tile(steps, 3)
        order = np.lexsort((row, kind, part.item[row]))
        kind, row = kind[order], row[order]
        item = items[part.item[row]]
        found = _compare(_split_sums(counts, part, kind, row), replication.rest_score[item])
        p_values = p_value(found.chi2)[found.unit]
        labels = {
            "item": [names[index] for index in item],
            "split": [_SPLITS[index] for index in kind],
            "category": [codes[i][k] for i, k in zip(item, part.category[row], strict=True)],
        }
        frame = pd.DataFrame(labels, dtype=str).take(found.unit).reset_index(drop=True)
        frames.append(frame.assign(**found.columns, p_value=p_values, flagged=p_values <= LEVEL))
    return pd.concat(frames, ignore_index=True)


def _split_sums(counts: Ints, structure: TestStructure, kind: Ints, row: Ints) -> Floats:
    """(3, data sets, splits, groups) For the splits of `kind` that lead into `row`'s category."""
    first = structure.first_row[structure.item[row]]
    end = first + structure.n_categories[structure.item[row]]
    # Each split concerns a run of the item's categories, and cuts it just below `row`.
    start, stop = np.choose(kind, [first, row - 1, row - 1]), np.choose(kind, [end, end, row + 1])
    before = np.pad(np.cumsum(counts, axis=1, dtype=np.float64), ((0, 0), (1, 0), (0, 0)))
    upper_side = before[:, stop] - before[:, row]
    return np.stack([before[:, stop] - before[:, start], upper_side, upper_side])
