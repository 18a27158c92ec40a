"""Classical statistics of coded responses."""

from dataclasses import dataclass

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.core.patterns import Patterns
from irtfish.core.ratings import without_persons
from irtfish.data.adaptation import is_adaptive
from irtfish.data.association import CentredScores, random_share
from irtfish.data.coded import Responses

_ENOUGH_RESPONSES, _ENOUGH_PER_ITEM = 2_000_000, 40_000  # which give a correlation to about 0.005


@dataclass(frozen=True)
class ItemDescription:
    name: str
    codes: tuple[str, ...]
    counts: tuple[int, ...]  # persons in each category
    missing: float  # the share of persons without a response
    mean: float | None  # of the categories, counted from 0
    item_rest: float | None  # correlation with the person's other responses; see `adaptive`


@dataclass(frozen=True)
class Description:
    persons: int  # with at least one response
    responses: int
    missing: float  # the share of persons × items
    alpha: float | None  # for a test of all the items
    answered: float  # items per person, on average
    alpha_answered: float | None  # for a test of that length
    items: tuple[ItemDescription, ...]
    notices: tuple[str, ...]
    # If so, there is no alpha, and `item_rest` allows for how hard each person's items were.
    adaptive: bool
    raters: int = 0  # If there are any, the statistics take each rater's ratings for a person's.


def item_rest_correlations(patterns: Patterns) -> Floats:
    """(items,) The plain ones. A very large file gives those of a random share of its persons."""
    patterns = without_persons(patterns)
    size = max(_ENOUGH_RESPONSES, _ENOUGH_PER_ITEM * patterns.structure.n_items)
    if patterns.chosen.nnz > 2 * size:
        patterns = random_share(patterns, size / patterns.chosen.nnz)
    scores = CentredScores.of(patterns, patterns.structure.category)
    return scores.item_rest(np.ones(patterns.structure.n_items))[0]


def describe(responses: Responses) -> Description:
    patterns = without_persons(responses.patterns)
    structure, persons = patterns.structure, patterns.n_persons
    scores = CentredScores.of(patterns, structure.category)
    adaptive = is_adaptive(patterns)
    if adaptive:
        item_rest, _ = scores.levelled_item_rest()
    else:
        item_rest, _ = scores.item_rest(np.ones(structure.n_items))
    items = tuple(
        ItemDescription(
            item.name,
            item.codes,
            tuple(counts.tolist()),
            1 - int(counts.sum()) / persons,
            float(counts @ np.arange(len(counts)) / counts.sum()) if counts.any() else None,
            float(correlation) if np.isfinite(correlation) else None,
        )
        for item, counts, correlation in zip(
            responses.items,
            structure.split_by_item(patterns.totals),
            item_rest,
            strict=True,
        )
    )
    n_responses = int(patterns.totals.sum())
    answered, correlation = n_responses / persons, scores.mean_correlation()
    return Description(
        responses.patterns.n_persons,
        n_responses,
        1 - answered / structure.n_items,
        None if adaptive else _alpha(correlation, structure.n_items),
        answered,
        None if adaptive else _alpha(correlation, answered),
        items,
        responses.notices,
        adaptive,
        len(responses.coding.raters),
    )


def _alpha(correlation: float, length: float) -> float | None:
    """Cronbach's alpha, in its Spearman-Brown form."""
    variance = 1 + (length - 1) * correlation
    return length * correlation / variance if variance > 1e-9 and correlation <= 1 + 1e-9 else None
