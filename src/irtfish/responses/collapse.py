"""Collapse persons to distinct patterns, in an order that the file's own order cannot change."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from irtfish.arrays import Bools, Ints
from irtfish.patterns import Layout, Patterns
from irtfish.responses.coded import Item

_BLOCK = 1 << 20  # responses handled at a time


@dataclass(frozen=True)
class Collapsed:
    patterns: Patterns
    variables: pd.DataFrame  # one row per pattern
    pattern_of: Ints  # (persons,)
    digest: str


def layout_of(items: Sequence[Item]) -> Layout:
    return Layout(np.array([len(item.codes) for item in items]))


def indicators(layout: Layout, answers: Sequence[tuple[Ints, Ints]], n_persons: int) -> csr_array:
    """(persons, rows) from each item's persons and their categories."""
    starts = np.cumsum([0, *(len(persons) for persons, _ in answers)]).astype(np.int32)
    by_person = csc_array(
        (
            np.concatenate([categories for _, categories in answers], dtype=np.int8),
            np.concatenate([persons for persons, _ in answers], dtype=np.int32),
            starts,
        ),
        shape=(n_persons, layout.n_items),
    ).tocsr()
    first_row = layout.first_row.astype(np.int32)
    for start in range(0, by_person.nnz, _BLOCK):
        part = slice(start, start + _BLOCK)
        by_person.indices[part] = first_row.take(by_person.indices[part]) + by_person.data[part]
    by_person.data[:] = 1
    return csr_array(
        (by_person.data, by_person.indices, by_person.indptr), shape=(n_persons, layout.n_rows)
    )


def collapse(
    items: Sequence[Item], chosen: csr_array, row_counts: Ints | None, variables: pd.DataFrame
) -> Collapsed:
    """Merge the persons who agree in `chosen` (persons, rows) and in `variables`."""
    weights = np.ones(chosen.shape[0], dtype=np.int64) if row_counts is None else row_counts
    persons = np.flatnonzero((np.diff(chosen.indptr) > 0) & (weights > 0))
    prints = _fingerprints(items, chosen)[persons]
    values = [_sortable(variables[name])[persons] for name in sorted(variables.columns)]
    order = np.lexsort([*values, *prints.T])
    persons, prints = persons[order], prints[order]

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
    n_persons = chosen.shape[0]
    step = max(1, _BLOCK * n_persons // max(chosen.nnz, 1))
    blocks = (chosen[at : at + step].astype(np.uint64) for at in range(0, n_persons, step))
    return np.concatenate([block @ words for block in blocks])


def _sortable(values: "pd.Series[float]") -> NDArray[np.generic]:
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    return np.asarray(values.cat.codes if categorical else values)


def _changes(values: NDArray[np.generic]) -> Bools:
    return np.concatenate([[True], values[1:] != values[:-1]])
