"""Run the checks of fit on each trait's items, and put their results together."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from irtfish.analysis.checks.other_traits import other_traits
from irtfish.analysis.checks.result import CHECK_TABLES, Checks, Summary
from irtfish.analysis.checks.run import run_checks
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import marks
from irtfish.core.ratings import Ratings
from irtfish.core.table import ProbabilityTable
from irtfish.fitting.job import Job
from irtfish.fitting.traits import Section, stacked
from irtfish.inference.design_error import DesignError
from irtfish.system.tables import tidied

_ADDED_UP = ("items_flagged", "pairs_checked", "pairs_flagged", "pairs_left_out")
# Of one person. The replicates lack what raters see alike in one piece of work, which would tell
# with many more.
_MOST_SHEETS = 8
_LOWEST = ("replicates", "persons_used")


def _of_all(summaries: Sequence[Summary], n_persons: int) -> Summary:
    """A verdict fails if it does for any trait. A p-value is the lowest, and sizes are left out."""
    found: dict[str, Any] = {}
    for part in fields(Summary):
        values = [x for summary in summaries if (x := getattr(summary, part.name)) is not None]
        if part.name in (*_ADDED_UP, *_LOWEST):
            found[part.name] = sum(values) if part.name in _ADDED_UP else min(values)
        elif part.name.endswith("p_value"):
            found[part.name] = min(values, default=None)
        elif part.type is bool:
            found[part.name] = any(values)
        else:
            found[part.name] = all(values) if values and isinstance(values[0], bool) else None
    found["persons"] = n_persons
    return Summary(**found)


def checked_sample(dataset: Dataset, design: DesignError | None) -> Dataset:
    """Under a design, an unweighted sample that is small enough to vary as a simple one does."""
    if not design:
        return dataset
    shrinkage = max(2 * design.penalties.design_effect - 1, 1)
    return dataset.as_unweighted(max(round(dataset.sizes.sum() / shrinkage), 1))


def as_sheets(table: ProbabilityTable, dataset: Dataset) -> tuple[ProbabilityTable, Dataset]:
    """Each rater's ratings of each person, as if they were another person's responses.

    Those follow the model without raters, in which the severity is one more covariate.
    """
    assert isinstance(dataset.patterns, Ratings) and table.severity is not None
    pattern = np.repeat(np.arange(len(dataset)), dataset.patterns.counts)
    sheets = dataset.patterns.take(pattern).sheets
    # Of more than the most, each person gives those that come first in a fixed, scattered order.
    order = np.lexsort((marks(len(sheets.pattern)), sheets.pattern))
    place = np.arange(len(order)) - np.searchsorted(sheets.pattern, sheets.pattern)
    taken = order[place < _MOST_SHEETS]
    leniency = -table.severity.mean(axis=0)[sheets.rater]
    predictors = np.column_stack([dataset.predictors[pattern[sheets.pattern]], leniency])
    each = Dataset(
        sheets.patterns, predictors, dataset.group[pattern[sheets.pattern]], person=sheets.pattern
    )
    coefficients = np.column_stack([table.population.coefficients, np.ones(table.n_draws)])
    population = replace(table.population, coefficients=coefficients)
    plain = replace(table, population=population, severity=None)
    return plain, each.recounted(taken, np.ones_like(taken))


def checks_of(
    job: Job,
    dataset: Dataset,
    sections: Sequence[Section],
    table: ProbabilityTable,
    with_errors: ProbabilityTable | None,
) -> Checks | None:
    """`with_errors` is the table with the anchors' errors in it, where they have any."""
    if not job.running.checks:
        return None
    parts, n_persons = [], job.dataset.patterns.n_persons
    for section in sections:
        items, alone = (
            [job.responses.items[n] for n in section.items],
            table.of_trait(section.number),
        )
        responses = section.dataset
        if isinstance(responses.patterns, Ratings):
            alone, responses = as_sheets(alone, responses)
        labels = [item.name for item in items], [item.codes for item in items]
        generating = alone if alone.structure.n_testlets else None
        if with_errors:
            generating = with_errors.of_trait(section.number)
        parts.append(
            run_checks(alone.without_testlets(), responses, *labels, job.running.seed, generating)
        )
    frames = {name: stacked(sections, [getattr(x, name) for x in parts]) for name in CHECK_TABLES}
    summary, by_trait = replace(parts[0].summary, persons=n_persons), {}
    if len(sections) > 1:
        by_trait = {x.name: part.summary for x, part in zip(sections, parts, strict=True)}
        summary = _of_all(list(by_trait.values()), n_persons)
        order = np.argsort(np.concatenate([section.items for section in sections]))
        frames["item_fit"] = frames["item_fit"].take(order).reset_index(drop=True)
        if not summary.adaptive:
            rng = np.random.default_rng(job.running.seed)
            between = other_traits(table, dataset, list(by_trait), rng)
            frames["item_fit"] = pd.concat([frames["item_fit"], between], axis=1)
    tables: dict[str, Any] = {name: tidied(frame) for name, frame in frames.items()}
    return Checks(**tables, summary=summary, by_trait=by_trait)
