"""Collapse persons to distinct patterns, in an order that the file's own order cannot change."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from irtfish.arrays import Bools, Ints
from irtfish.patterns import Layout, Patterns
from irtfish.responses.coded import Item

_BLOCK = 1 << 18  # responses handled at a time


@dataclass(frozen=True)
class Collapsed:
    patterns: Patterns
    variables: pd.DataFrame  # one row per pattern
    pattern_of: Ints  # (persons,)
    digest: str


def layout_of(items: Sequence[Item]) -> Layout:
    return Layout(np.array([len(item.codes) for item in items]))


def indicators(layout: Layout, answers: Sequence[tuple[Ints, Ints]], n_persons: int) -> csr_array:
    """(persons, rows) from each item's persons, ascending, and their categories."""
    n_responses = sum(len(persons) for persons, _ in answers)
    indices = np.empty(n_responses, dtype=np.int32)
    indptr = np.zeros(n_persons + 1, dtype=np.int32)
    first_row = layout.first_row.astype(np.int32)
    # Turning columns into rows is several times as fast in blocks that fit the processor's cache.
    size = max(_BLOCK, 1000 * layout.n_items)
    edges = np.array([*range(0, n_persons, _step(n_persons, n_responses, size)), n_persons])
    cuts = np.array([persons.searchsorted(edges.astype(persons.dtype)) for persons, _ in answers])
    for k, (start, stop) in enumerate(pairwise(edges.tolist())):
        parts = list(zip(answers, map(slice, cuts[:, k], cuts[:, k + 1]), strict=True))
        block = csc_array(
            (
                np.concatenate([given[part] for (_, given), part in parts], dtype=np.int8),
                np.concatenate([who[part] for (who, _), part in parts], dtype=np.int32) - start,
                np.cumsum([0, *(cuts[:, k + 1] - cuts[:, k])], dtype=np.int32),
            ),
            shape=(stop - start, layout.n_items),
        ).tocsr()
        indptr[start : stop + 1] = indptr[start] + block.indptr
        indices[indptr[start] : indptr[stop]] = first_row.take(block.indices) + block.data
    ones = np.ones(n_responses, dtype=np.int8)
    return csr_array((ones, indices, indptr), shape=(n_persons, layout.n_rows))


def _step(n_persons: int, n_responses: int, size: int) -> int:
    """The number of persons who give about `size` responses."""
    return max(1, size * n_persons // max(n_responses, 1))


def collapse(
    items: Sequence[Item], chosen: csr_array, row_counts: Ints | None, variables: pd.DataFrame
) -> Collapsed:
    """Merge the persons who agree in `chosen` (persons, rows) and in `variables`."""
    weights = np.ones(chosen.shape[0], dtype=np.int64) if row_counts is None else row_counts
    persons = np.flatnonzero((np.diff(chosen.indptr) > 0) & (weights > 0))
    prints = _fingerprints(items, chosen).take(persons, axis=0)
    values = [_sortable(variables[name])[persons] for name in sorted(variables.columns)]
    order = np.lexsort([*values, prints[:, 0]]) if values else prints[:, 0].argsort()
    order = order[prints[order, 2].argsort(kind="stable")]
    persons, prints = persons[order], prints.take(order, axis=0)

    new_responses = _changes(prints[:, 0]) | _changes(prints[:, 1])
    new_pattern = np.logical_or.reduce([new_responses, *(_changes(v[order]) for v in values)])
    starts = np.flatnonzero(new_pattern)
    pattern_of = np.full(chosen.shape[0], -1)
    pattern_of[persons] = np.cumsum(new_pattern) - 1
    weights = weights[persons]

    digest = hashlib.sha256(json.dumps(sorted((i.name, len(i.codes)) for i in items)).encode())
    digest.update(prints[new_responses].astype("<u8").tobytes())
    digest.update(np.add.reduceat(weights, np.flatnonzero(new_responses)).astype("<i8").tobytes())
    return Collapsed(
        Patterns(layout_of(items), chosen[persons[starts]], np.add.reduceat(weights, starts)),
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
    hashes = b"".join(
        hashlib.shake_128(json.dumps([item.name, category]).encode()).digest(16)
        + hashlib.shake_128(json.dumps(item.name).encode()).digest(8)
        for item in items
        for category in range(len(item.codes))
    )
    words = np.frombuffer(hashes, dtype="<u8").reshape(-1, 3)
    step = _step(chosen.shape[0], chosen.nnz, _BLOCK)
    prints = []
    for start in range(0, chosen.shape[0], step):
        bounds = chosen.indptr[start : start + step + 1]
        rows = chosen.indices[bounds[0] : bounds[-1]]
        ones = np.ones(len(rows), dtype=np.uint64)
        block = csr_array((ones, rows, bounds - bounds[0]), shape=(len(bounds) - 1, len(words)))
        prints.append(block @ words)
    return np.concatenate(prints)


def _sortable(values: "pd.Series[float]") -> NDArray[np.generic]:
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    return np.asarray(values.cat.codes if categorical else values)


def _changes(values: NDArray[np.generic]) -> Bools:
    return np.concatenate([[True], values[1:] != values[:-1]])
