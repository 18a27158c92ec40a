"""From given thresholds to the raw_ parameters in which a model samples them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from irtfish.errors import InputError

Values = Mapping[str, Sequence[float]]


def as_they_are(values: Values, n_categories: Sequence[int]) -> Values:
    return values


def _thresholds_by_item(values: Values, n_categories: Sequence[int]) -> list[Sequence[float]]:
    ends = pairwise([0, *accumulate(n - 1 for n in n_categories)])
    return [values["threshold"][start:end] for start, end in ends]


def running_sums(values: Values, n_categories: Sequence[int]) -> Values:
    """Thresholds as pcm.stan samples them where no responses are counted."""
    items = _thresholds_by_item(values, n_categories)
    return {**values, "raw_contrast": [total for steps in items for total in accumulate(steps)]}


def first_and_gaps(values: Values, n_categories: Sequence[int]) -> Values:
    """Ordered thresholds as grm.stan samples them, taking each item's first as its middle one."""
    items = _thresholds_by_item(values, n_categories)
    units = [(1 + 3 / a**2) ** 0.5 for a in values.get("slope", [])] or [1.0] * len(items)
    gaps = [(y - x) / u for u, steps in zip(units, items, strict=True) for x, y in pairwise(steps)]
    if min(gaps, default=1) <= 0:
        raise InputError("In the graded model, each item's thresholds must increase.")
    return {**values, "raw_middle": [steps[0] for steps in items], "raw_gap": gaps}
