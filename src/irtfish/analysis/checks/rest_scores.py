"""Observed against expected by rest score: for each item's score, and for its binary splits."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from irtfish.analysis.checks.groups import pooled_moments, score_sums
from irtfish.analysis.checks.reference import LEVEL, interval, p_value, ratio
from irtfish.analysis.checks.replication import Replication
from irtfish.analysis.checks.sizes import LEAST_RMSD, Size, size_of
from irtfish.core.arrays import Floats, Ints
from irtfish.core.structure import TestStructure

# The ways to split an ordinal item in two. Every ordinal fit is checked on all three.
_SPLITS = ("cumulative", "sequential", "adjacent")
_ITEMS_AT_ONCE = 100  # to bound memory


def _by_group(
    sums: Floats, rest_score: Floats, labels: pd.DataFrame
) -> tuple[pd.DataFrame, Floats]:
    """A row for each score and filled group, and the stack of each score's discrepancy (scores,).

    The scores are those of items or of splits. `sums` is (3, data sets, scores, groups) as from
    `score_sums`, `rest_score` is (scores, groups), and `labels` has a row for each score, whose
    index the result keeps.
    """
    persons, total, _ = sums
    means = ratio(total, persons)
    centre, variance = pooled_moments(sums)
    chi2 = np.nansum(ratio(persons * (means - centre) ** 2, variance), axis=2)
    chi2[:, ~persons[0].any(axis=1)] = np.nan
    lower, upper = interval(means[1:])
    cell = np.nonzero(persons[0])
    frame = labels.take(cell[0]).assign(
        group=cell[1] + 1,
        rest_score=rest_score[cell],
        persons=persons[0][cell].astype(np.int64),
        observed=means[0][cell],
        expected=pooled_moments(sums[:, 1:])[0][cell],
        lower=lower[cell],
        upper=upper[cell],
    )
    return frame, chi2


def _pieces(structure: TestStructure, counts: Ints) -> Iterator[tuple[Ints, TestStructure, Ints]]:
    """A few items at a time: their indices, structure and counts."""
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
        labels = pd.DataFrame({"item": [names[item] for item in items]}, dtype=str)
        frame, stack = _by_group(score_sums(counts, part), replication.rest_score[items], labels)
        frames.append(frame)
        chi2.append(stack)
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
        labels = {
            "item": [names[index] for index in item],
            "split": [_SPLITS[index] for index in kind],
            "category": [codes[i][k] for i, k in zip(item, part.category[row], strict=True)],
        }
        sums, rest_score = _split_sums(counts, part, kind, row), replication.rest_score[item]
        frame, chi2 = _by_group(sums, rest_score, pd.DataFrame(labels, dtype=str))
        p_values, rmsd = p_value(chi2), _rmsd(sums)
        flagged = (p_values <= LEVEL) & (rmsd.corrected >= LEAST_RMSD)
        found = {"p_value": p_values, "flagged": flagged, **rmsd.columns("rmsd")}
        frames.append(frame.assign(**{name: x[frame.index] for name, x in found.items()}))
    return pd.concat(frames, ignore_index=True)


def _rmsd(sums: Floats) -> Size:
    """(splits,) Over the rest-score groups, from sums (3, data sets, splits, groups)."""
    persons, total, _ = sums
    share = ratio(persons[0], persons[0].sum(axis=1, keepdims=True))
    residuals = (ratio(total, persons) - pooled_moments(sums[:, 1:])[0]) * np.sqrt(share)
    return size_of(residuals[0], residuals[1:])


def _split_sums(counts: Ints, structure: TestStructure, kind: Ints, row: Ints) -> Floats:
    """(3, data sets, splits, groups) For the splits of `kind` that lead into `row`'s category."""
    first = structure.first_row[structure.item[row]]
    end = first + structure.n_categories[structure.item[row]]
    # Each split concerns a run of the item's categories, and cuts it just below `row`.
    start, stop = np.choose(kind, [first, row - 1, row - 1]), np.choose(kind, [end, end, row + 1])
    before = np.pad(np.cumsum(counts, axis=1, dtype=np.float64), ((0, 0), (1, 0), (0, 0)))
    upper_side = before[:, stop] - before[:, row]
    return np.stack([before[:, stop] - before[:, start], upper_side, upper_side])
