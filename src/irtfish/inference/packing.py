"""Pack patterns into the blocks that stan/include/internal/data.stan describes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from irtfish.cmdstan.files import stan_tuple
from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.structure import TestStructure

_WORD = 30  # bits that fit a Stan integer
_MOST_WORDS = 8  # Blocks of 240 patterns keep the kernel's arrays in the processor's cache.
_FORM = 0  # the feature that stands for all those of a block's form
_FEWEST_FOR_A_FORM = 30  # Smaller blocks cost more in overhead than their form saves.


@dataclass(frozen=True)
class Blocks:
    dataset: Dataset  # what the kernel sums over: merged where the sum score is sufficient
    members: tuple[Ints, ...]  # each block's patterns
    fixed: Ints  # (blocks, 6) count, patterns, columns before, columns, form, a form for each
    blocks_before: Ints  # (groups + 1,)
    feature: Ints  # (columns,)
    arrays: dict[str, Any]

    @property
    def sufficient(self) -> bool:
        return bool(self.arrays["irt_sufficient"])

    def stan_data(self, n_nodes: int, windows: Ints | None) -> dict[str, Any]:
        """`windows` (patterns, 2) holds the first and last node that each pattern needs."""
        span = np.tile([0, n_nodes - 1], (len(self.members), 1))
        if windows is not None:
            span = np.array([[windows[m, 0].min(), windows[m, 1].max()] for m in self.members])
        facts = np.column_stack(
            [self.fixed[:, :4], span[:, 0], np.diff(span) + 1, self.fixed[:, 4:]]
        )
        blocks = stan_tuple(facts, self.blocks_before, self.feature)
        return self.arrays | {"irt_n_blocks": len(facts), "irt_blocks": blocks}


def no_responses(n_groups: int, n_covariates: int) -> dict[str, Any]:
    """Block data under which a program gives only its prior and its table."""
    sizes = (
        "n_summed filled n_sweeps n_items n_steps sufficient n_forms n_form_features n_blocks "
        "n_columns n_words n_numbers"
    )
    none_before = [0] * (n_groups + 1)
    return {
        **{f"irt_{name}": 0 for name in sizes.split()},
        **dict.fromkeys(["irt_words", "irt_numbers", "irt_number_start"], ()),
        "irt_grid": stan_tuple((), ()),
        "irt_rows": stan_tuple((), (), ()),
        "irt_totals": stan_tuple((), np.zeros(n_groups), np.zeros((n_groups, n_covariates**2))),
        "irt_forms": stan_tuple((), [0], none_before),
        "irt_blocks": stan_tuple((), none_before, ()),
    }


def partition(dataset: Dataset, location: Ints, by_form: bool) -> Iterator[tuple[int, int, Ints]]:
    """Each block's group, count and patterns, with like patterns together.

    The kernel has no weights, so a pattern joins one block for each binary digit of its count.
    """
    counts = dataset.patterns.counts
    _, form, sizes = np.unique(
        dataset.patterns.form * by_form, return_inverse=True, return_counts=True
    )
    order = np.argsort(location, kind="stable")
    for group in np.unique(dataset.group):
        for digit in range(int(counts.max()).bit_length()):
            members = order[(dataset.group[order] == group) & ((counts[order] >> digit) % 2 == 1)]
            common = np.bincount(form[members], minlength=len(sizes)) >= _FEWEST_FOR_A_FORM
            label = np.where(common[form[members]], form[members], -1)
            members, label = members[np.argsort(label, kind="stable")], np.sort(label)
            for same in np.split(members, np.flatnonzero(np.diff(label)) + 1):
                n_blocks = -(-len(same) // (_WORD * _MOST_WORDS))
                for part in np.array_split(same, n_blocks) if n_blocks else ():
                    yield int(group), 2**digit, part


def _features(dataset: Dataset, members: Ints, sufficient: bool) -> tuple[Ints, Ints]:
    """The 0/1 features that are 1, counted from the first step, and whose each is, in order."""
    structure, chosen = dataset.patterns.structure, dataset.patterns.chosen[members]
    pattern = np.repeat(np.arange(len(members)), np.diff(chosen.indptr))
    item = structure.item[chosen.indices]
    if sufficient:
        return 1 + item, pattern
    both = np.column_stack([structure.n_rows - structure.n_items + item, chosen.indices - item - 1])
    present = np.column_stack([np.ones(len(item), bool), structure.category[chosen.indices] > 0])
    return both[present], np.repeat(pattern, present.sum(axis=1))


def _columns(feature: Ints, pattern: Ints, first_item: int) -> tuple[Ints, Bools, Ints]:
    """A block's features that need a column, those columns, and the items that all answered."""
    used = np.bincount(feature) > 0
    values = np.zeros((used.sum(), pattern[-1] + 1), dtype=bool)
    values[(np.cumsum(used) - 1)[feature], pattern] = True
    feature = np.flatnonzero(used)
    shared = values.all(axis=1) & (feature >= first_item)
    return feature[~shared], values[~shared], feature[shared]


def column_data(blocks: Sequence[tuple[Floats, Bools]]) -> dict[str, Any]:
    """Each block has columns (columns, patterns) of numbers, and then of 0s and 1s."""
    n_words = -(-max(numeric.shape[1] for numeric, _ in blocks) // _WORD)

    def padded(values: Floats | Bools) -> Any:
        wide = np.zeros((len(values), n_words * _WORD), dtype=values.dtype)
        wide[:, : values.shape[1]] = values
        return wide

    words, numbers, kinds = [], [], []
    for numeric, binary in blocks:
        bits = padded(binary).reshape(-1, _WORD) @ (1 << np.arange(_WORD))
        words.append(np.r_[np.zeros(len(numeric) * n_words, dtype=int), bits])
        numbers.append(padded(numeric).ravel())
        kinds.append(np.arange(len(numeric) + len(binary)) < len(numeric))
    is_numeric = np.concatenate(kinds)
    return {
        "irt_n_columns": len(is_numeric),
        "irt_n_words": n_words,
        "irt_words": np.concatenate(words),
        "irt_n_numbers": sum(map(len, numbers)),
        "irt_numbers": np.concatenate(numbers),
        "irt_number_start": np.where(is_numeric, (np.cumsum(is_numeric) - 1) * n_words * _WORD, -1),
    }


def pack(
    whole: Dataset, summed: Dataset, location: Ints, table_row: Ints, n_groups: int, sparse: bool
) -> Blocks:
    """Pack `summed`, which is `whole` itself or its patterns merged by score.

    `location` (summed patterns,) orders them along the trait. `table_row` (rows,) says where each
    of the structure's rows is in Stan's table. `sparse` gives each pattern a form of its own.
    """
    sufficient = summed is not whole
    structure = whole.patterns.structure
    covariates = summed.predictors[:, n_groups - 1 :]
    n_covariates = covariates.shape[1]
    numeric = np.column_stack([covariates, summed.patterns.score]) if sufficient else covariates
    first_item = 1 if sufficient else structure.n_rows - structure.n_items
    groups, counts, members = zip(*partition(summed, location, not sparse), strict=True)
    forms: list[list[Ints]] = [[] for _ in range(n_groups)]
    known: dict[tuple[int, bytes], int] = {}
    form_of, features, columns = [], [], []
    for group, patterns in zip(groups, members, strict=True):
        feature, pattern = _features(summed, patterns, sufficient)
        if sparse:
            form_of.append(len(forms[group]))
            forms[group] += np.split(feature, np.flatnonzero(np.diff(pattern)) + 1)
            feature, values = feature[:0], np.zeros((0, len(patterns)), dtype=bool)
        else:
            feature, values, shared = _columns(feature, pattern, first_item)
            feature = np.r_[feature + n_covariates + 1, _FORM]
            values = np.vstack([values, np.ones(len(patterns), dtype=bool)])
            form_of.append(known.setdefault((group, shared.tobytes()), len(forms[group])))
            if form_of[-1] == len(forms[group]):
                forms[group].append(shared)
        features.append(np.r_[np.arange(numeric.shape[1]) + 1, feature])
        columns.append((numeric[patterns].T, values))

    feature = np.concatenate(features)
    ends = np.cumsum([0, *map(len, features)])
    fixed = [
        (count, len(patterns), start, end - start, form + 1, sparse)
        for count, patterns, (start, end), form in zip(
            counts, members, pairwise(ends), form_of, strict=True
        )
    ]
    all_forms = [form for of_group in forms for form in of_group]
    arrays = {
        **row_data(structure, table_row),
        "irt_totals": stan_tuple(*group_totals(whole, n_groups)),
        "irt_sufficient": int(sufficient),
        "irt_n_forms": len(all_forms),
        "irt_n_form_features": sum(map(len, all_forms)),
        "irt_forms": stan_tuple(
            np.concatenate(all_forms) + n_covariates + 1,
            np.cumsum([0, *map(len, all_forms)]),
            np.cumsum([0, *map(len, forms)]),
        ),
        **column_data(columns),
    }
    blocks_before = np.searchsorted(groups, np.arange(n_groups + 1))
    return Blocks(summed, members, np.array(fixed), blocks_before, feature, arrays)


def row_data(structure: TestStructure, table_row: Ints) -> dict[str, Any]:
    lowest, steps = table_row[structure.first_row] + 1, structure.category > 0
    return {
        "irt_n_items": structure.n_items,
        "irt_n_steps": structure.n_rows - structure.n_items,
        "irt_rows": stan_tuple(lowest, table_row[steps] + 1, lowest[structure.item[steps]]),
    }


def group_totals(dataset: Dataset, n_groups: int) -> tuple[Floats, Floats, Floats]:
    """The parts of irt_totals."""
    patterns, category = dataset.patterns, dataset.patterns.structure.category
    covariates = dataset.predictors[:, n_groups - 1 :]
    weights = [patterns.counts * (dataset.group == group) for group in range(n_groups)]
    totals = np.array(
        [patterns.totals] if n_groups == 1 else [patterns.chosen.T @ counts for counts in weights],
        dtype=float,
    )
    products = np.array([((covariates.T * counts) @ covariates).ravel() for counts in weights])
    return totals[:, category > 0], totals @ category, products
