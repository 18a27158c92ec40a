"""Pack patterns into the blocks that stan/include/block_data.stan describes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.measures.table import Sample
from irtfish.patterns import Layout

_WORD = 30  # bits that fit a Stan integer
_MOST_WORDS = 8  # Blocks of 240 patterns keep the kernel's arrays in the processor's cache.
_FEWEST_FOR_OWN_FORM = 30


@dataclass(frozen=True)
class Blocks:
    sample: Sample  # what the kernel sums over: stand-ins where the sum score is sufficient
    members: tuple[Ints, ...]  # each block's patterns
    fixed: Ints  # (blocks, 5) count, patterns, first and last column, form
    arrays: dict[str, Any]

    def stan_data(self, n_nodes: int, windows: Ints | None) -> dict[str, Any]:
        """`windows` (patterns, 2) holds the first and last node that each pattern needs."""
        span = np.tile([0, n_nodes - 1], (len(self.members), 1))
        if windows is not None:
            span = np.array([[windows[m, 0].min(), windows[m, 1].max()] for m in self.members])
        block = np.column_stack([self.fixed[:, :4], span + 1, self.fixed[:, 4]])
        return self.arrays | {"n_blocks": len(block), "block": block}


def no_responses(n_groups: int, n_covariates: int) -> dict[str, Any]:
    """Block data under which a program gives only its prior and its table."""
    sizes = "n_all_items n_all_steps sufficient n_forms n_blocks n_columns n_words n_numeric"
    empty = (
        "lowest_row step_row step_lowest_row step_total form_feature block feature packed numeric "
        "numeric_start"
    )
    return {
        **dict.fromkeys(sizes.split(), 0),
        **dict.fromkeys(empty.split(), ()),
        "score_total": np.zeros(n_groups),
        "covariate_gram": np.zeros(n_groups * n_covariates**2),
        "form_start": [0],
        "block_start": [0] * (n_groups + 1),
    }


def _partition(sample: Sample, location: Ints) -> Iterator[tuple[int, int, Ints]]:
    """Each block's group, count and patterns, with like patterns together.

    The kernel has no weights, so a pattern joins one block for each binary digit of its count.
    """
    counts = sample.patterns.counts
    _, form, sizes = np.unique(sample.patterns.form, return_inverse=True, return_counts=True)
    order = np.argsort(location, kind="stable")
    for group in np.unique(sample.group):
        for digit in range(int(counts.max()).bit_length()):
            members = order[(sample.group[order] == group) & ((counts[order] >> digit) % 2 == 1)]
            common = np.bincount(form[members], minlength=len(sizes)) >= _FEWEST_FOR_OWN_FORM
            label = np.where(common[form[members]], form[members], -1)
            members, label = members[np.argsort(label, kind="stable")], np.sort(label)
            for same in np.split(members, np.flatnonzero(np.diff(label)) + 1):
                n_blocks = -(-len(same) // (_WORD * _MOST_WORDS))
                for part in np.array_split(same, n_blocks) if n_blocks else ():
                    yield int(group), 2**digit, part


def _indicators(
    sample: Sample, members: Ints, step_of_row: Ints, sufficient: bool
) -> tuple[Ints, Ints]:
    """The 0/1 features that a block uses, counted from the first step, and their values."""
    layout, chosen = sample.patterns.layout, sample.patterns.chosen[members]
    pattern = np.repeat(np.arange(len(members)), np.diff(chosen.indptr))
    n_higher = 1 if sufficient else layout.n_rows - layout.n_items
    feature = n_higher + layout.item[chosen.indices]
    if not sufficient:
        higher = layout.category[chosen.indices] > 0
        feature = np.concatenate([feature, step_of_row[chosen.indices[higher]]])
        pattern = np.concatenate([pattern, pattern[higher]])
    used = np.bincount(feature) > 0
    values = np.zeros((used.sum(), len(members)), dtype=np.int32)
    values[(np.cumsum(used) - 1)[feature], pattern] = 1
    return np.flatnonzero(used), values


def pack(whole: Sample, kernel: Sample, location: Ints, table_row: Ints, n_groups: int) -> Blocks:
    """Pack `kernel`, which is `whole` itself or its stand-ins by score.

    `location` (kernel patterns,) orders them along the trait. `table_row` (rows,) says where each
    of the layout's rows is in Stan's table.
    """
    sufficient = kernel is not whole
    layout = whole.patterns.layout
    covariates = kernel.design[:, n_groups - 1 :]
    n_covariates = covariates.shape[1]
    numeric = np.column_stack([covariates, kernel.patterns.score]) if sufficient else covariates
    step_of_row = np.cumsum(layout.category > 0) - 1
    groups, counts, members = zip(*_partition(kernel, location), strict=True)
    n_words = -(-max(map(len, members)) // _WORD)

    def padded(values: Floats | Ints) -> Any:
        return np.pad(values, [(0, 0), (0, n_words * _WORD - values.shape[1])])

    forms: dict[tuple[int, ...], int] = {}
    form_of, features, packed, numbers = [], [], [], []
    for own in members:
        feature, values = _indicators(kernel, own, step_of_row, sufficient)
        # Items that the whole block answered need no column, but the kernel needs at least one.
        shared = values.all(axis=1) & (feature > (0 if sufficient else step_of_row[-1]))
        shared[0] &= bool(numeric.shape[1] or not shared.all())
        form_of.append(forms.setdefault(tuple(feature[shared] + n_covariates + 1), len(forms)))
        features.append(np.r_[np.arange(numeric.shape[1]), feature[~shared] + n_covariates] + 1)
        bits = padded(values[~shared]).reshape(-1, _WORD) @ (1 << np.arange(_WORD))
        packed.append(np.r_[np.zeros(numeric.shape[1] * n_words, dtype=int), bits])
        numbers.append(padded(numeric[own].T).ravel())

    feature = np.concatenate(features)
    is_numeric = feature <= numeric.shape[1]
    ends = np.cumsum([0, *map(len, features)])
    fixed = [
        (count, len(own), start + 1, end, form + 1)
        for count, own, (start, end), form in zip(
            counts, members, pairwise(ends), form_of, strict=True
        )
    ]
    arrays = {
        **_rows(layout, table_row),
        **_totals(whole, n_groups),
        "sufficient": int(sufficient),
        "n_forms": len(forms),
        "form_start": np.cumsum([0, *map(len, forms)]),
        "form_feature": np.concatenate([np.array(form, dtype=int) for form in forms]),
        "block_start": np.searchsorted(groups, np.arange(n_groups + 1)),
        "n_columns": len(feature),
        "feature": feature,
        "n_words": n_words,
        "packed": np.concatenate(packed),
        "n_numeric": sum(map(len, numbers)),
        "numeric": np.concatenate(numbers),
        "numeric_start": np.where(is_numeric, (np.cumsum(is_numeric) - 1) * n_words * _WORD, -1),
    }
    return Blocks(kernel, members, np.array(fixed), arrays)


def _rows(layout: Layout, table_row: Ints) -> dict[str, Any]:
    lowest, steps = table_row[layout.first_row] + 1, layout.category > 0
    return {
        "n_all_items": layout.n_items,
        "n_all_steps": layout.n_rows - layout.n_items,
        "lowest_row": lowest,
        "step_row": table_row[steps] + 1,
        "step_lowest_row": lowest[layout.item[steps]],
    }


def _totals(sample: Sample, n_groups: int) -> dict[str, Any]:
    patterns, category = sample.patterns, sample.patterns.layout.category
    covariates = sample.design[:, n_groups - 1 :]
    weights = [patterns.counts * (sample.group == group) for group in range(n_groups)]
    totals = np.array(
        [patterns.totals] if n_groups == 1 else [patterns.chosen.T @ own for own in weights],
        dtype=float,
    )
    return {
        "step_total": totals[:, category > 0].ravel(),
        "score_total": totals @ category,
        "covariate_gram": np.ravel([(covariates.T * own) @ covariates for own in weights]),
    }
