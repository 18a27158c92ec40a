"""Collapse persons to distinct patterns, in an order that the file's own order cannot change."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from irtfish.core.arrays import Bools, Ints
from irtfish.core.patterns import Patterns, runs, sums
from irtfish.core.ratings import Ratings
from irtfish.core.structure import TestStructure
from irtfish.data.coded import Item, structure_of
from irtfish.system.threads import spread

# Turning columns into rows is faster in blocks of responses that fit the processor's cache.
_BLOCK = 1 << 18


def indicators(
    structure: TestStructure, answers: Sequence[tuple[Ints, Ints]], n_persons: int
) -> csr_array:
    """(persons, rows) from each item's persons, ascending, and their categories."""
    n_responses = sum(len(persons) for persons, _ in answers)
    indices = np.empty(n_responses, dtype=np.int32)
    indptr = np.zeros(n_persons + 1, dtype=np.int32)
    first_row = structure.first_row.astype(np.int32)
    size = max(_BLOCK, 1000 * structure.n_items)
    parts = runs(n_persons, n_responses, size)
    edges = np.array([0, *(run.stop for run in parts)])
    cuts = np.array([persons.searchsorted(edges.astype(persons.dtype)) for persons, _ in answers])

    def fill(k: int) -> None:
        run, start = parts[k], cuts[:, k].sum()
        cells = list(zip(answers, map(slice, cuts[:, k], cuts[:, k + 1]), strict=True))
        block = csc_array(
            (
                np.concatenate([given[span] for (_, given), span in cells], dtype=np.int8),
                np.concatenate([who[span] for (who, _), span in cells], dtype=np.int32) - run.start,
                np.cumsum([0, *(cuts[:, k + 1] - cuts[:, k])], dtype=np.int32),
            ),
            shape=(run.stop - run.start, structure.n_items),
        ).tocsr()
        indptr[run.start + 1 : run.stop + 1] = start + block.indptr[1:]
        indices[start : start + block.nnz] = first_row.take(block.indices) + block.data

    spread(fill, range(len(parts)))
    ones = np.ones(n_responses, dtype=np.int8)
    return csr_array((ones, indices, indptr), shape=(n_persons, structure.n_rows))


def collapse(
    items: Sequence[Item],
    chosen: csr_array,
    row_counts: Ints | None,
    variables: pd.DataFrame,
    rated: csr_array | None = None,
) -> tuple[Patterns, pd.DataFrame, Ints, str]:
    """Merge the persons who agree in `chosen` (persons, rows) and in `variables`.

    With raters they must agree in `rated` too, which like the variables is no part of the digest.
    Returns the `patterns`, `variables`, `pattern_of` and `digest` that `Responses` describes.
    """
    counts = np.ones(chosen.shape[0], dtype=np.int64) if row_counts is None else row_counts
    persons = np.flatnonzero((np.diff(chosen.indptr) > 0) & (counts > 0))
    prints = _fingerprints(items, chosen).take(persons, axis=0)
    values = [_sortable(variables[name])[persons] for name in sorted(variables.columns)]
    if rated is not None:
        values += list(_by_whom(items, rated)[persons].T)
    order = np.lexsort([*values, prints[:, 0]]) if values else prints[:, 0].argsort()
    order = order[prints[order, 2].argsort(kind="stable")]
    persons, prints = persons[order], prints.take(order, axis=0)

    new_responses = _changes(prints[:, 0]) | _changes(prints[:, 1])
    new_pattern = np.logical_or.reduce([new_responses, *(_changes(v[order]) for v in values)])
    starts = np.flatnonzero(new_pattern)
    pattern_of = np.full(chosen.shape[0], -1)
    pattern_of[persons] = np.cumsum(new_pattern) - 1
    counts = counts[persons]

    digest = hashlib.sha256(json.dumps(sorted((i.name, len(i.codes)) for i in items)).encode())
    digest.update(prints[new_responses].astype("<u8").tobytes())
    digest.update(np.add.reduceat(counts, np.flatnonzero(new_responses)).astype("<i8").tobytes())
    parts = structure_of(items), chosen[persons[starts]], np.add.reduceat(counts, starts)
    return (
        Patterns(*parts) if rated is None else Ratings(*parts, rated[persons[starts]]),
        variables.iloc[persons[starts]].reset_index(drop=True),
        pattern_of,
        digest.hexdigest(),
    )


def _fingerprints(items: Sequence[Item], chosen: csr_array) -> NDArray[np.uint64]:
    """(persons, 3) Two words that identify the responses, and one for the set of items answered.

    Each word is a sum of hashes of item name and category, so the order of the columns does not
    matter. Two of ten million patterns share their 128 bits with a probability below 1e-20.
    Sorting on the last word keeps each booklet's patterns together.
    """
    return sums(chosen, _marks(items)).view(np.uint64)


def _by_whom(items: Sequence[Item], rated: csr_array) -> NDArray[np.uint64]:
    """(persons, 2) Two words that identify the ratings together with their raters."""
    marks = _marks(items).view(np.uint64)
    rater, row = np.divmod(rated.indices, len(marks))
    words = pd.util.hash_array((marks[row, :2] + rater.astype(np.uint64)[:, None]).ravel())
    totals = np.cumsum(np.vstack([np.zeros(2, np.uint64), words.reshape(-1, 2)]), axis=0)
    return np.asarray(np.diff(totals[rated.indptr], axis=0))


def _marks(items: Sequence[Item]) -> NDArray[np.int64]:
    """(rows, 3)"""
    hashes = b"".join(
        hashlib.shake_128(json.dumps([item.name, category]).encode()).digest(16)
        + hashlib.shake_128(json.dumps(item.name).encode()).digest(8)
        for item in items
        for category in range(len(item.codes))
    )
    return np.frombuffer(hashes, dtype="<i8").reshape(-1, 3)


def _sortable(values: "pd.Series[float]") -> NDArray[np.generic]:
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    return np.asarray(values.cat.codes if categorical else values)


def _changes(values: NDArray[np.generic]) -> Bools:
    return np.concatenate([[True], values[1:] != values[:-1]])
