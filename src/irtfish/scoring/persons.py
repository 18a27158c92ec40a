"""The table of persons, which a fit and `irtfish score` build in the same way."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtfish.analysis.checks.persons import person_fit
from irtfish.analysis.rating_dependence import RatingDependence
from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.ratings import Ratings
from irtfish.core.table import ProbabilityTable
from irtfish.data.coded import Responses
from irtfish.scoring.fair_averages import observed_averages
from irtfish.scoring.posteriors import TraitPosteriors, trait_posteriors
from irtfish.system.tables import rounded

DIGITS = 5  # Further ones would be Monte Carlo noise.
_PART = 25_000  # patterns, which take a fraction of a second, so that a signal need not wait

Columns = dict[str, NDArray[Any]]  # each with a value for each pattern
Extra = Callable[[TraitPosteriors], Mapping[str, Floats]]


def part_jobs(
    work: Callable[[Dataset, int], Columns], dataset: Dataset
) -> list[Callable[[], Columns]]:
    """Jobs that each apply `work` to a run of patterns and the index of its first.

    Their length is fixed, so that the results do not depend on how many cores share them.
    """

    def job(start: int) -> Columns:
        return work(dataset.take(slice(start, start + _PART)), start)

    return [partial(job, start) for start in range(0, len(dataset), _PART)]


def joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def side_by_side(by_trait: Sequence[Columns], suffixes: Sequence[str]) -> Columns:
    pairs = zip(by_trait, suffixes, strict=True)
    return {name + suffix: x for columns, suffix in pairs for name, x in columns.items()}


def from_items_alone(
    table: ProbabilityTable, dataset: Dataset, work: Callable[[ProbabilityTable, Dataset], Columns]
) -> list[Columns]:
    """For each trait, from its own items. NaN or False stands where none was answered."""
    found = []
    for trait in range(table.structure.n_traits):
        part, index = dataset.take_items(table.structure.items_of(trait))
        found.append(work(table.of_trait(trait).without_testlets(), part))
        for name, values in found[-1].items() if len(index) < len(dataset) else ():
            found[-1][name] = np.full(len(dataset), values.dtype != bool and np.nan, values.dtype)
            found[-1][name][index] = values
    return found


def fit_statistics(
    table: ProbabilityTable, dataset: Dataset, suffixes: Sequence[str]
) -> list[Callable[[], Columns]]:
    """The jobs that compute person fit."""

    def of_trait(typical: ProbabilityTable, part: Dataset) -> Columns:
        return {str(name): x.to_numpy() for name, x in person_fit(typical, part).items()}

    def work(part: Dataset, start: int) -> Columns:
        return side_by_side(from_items_alone(table.averaged(), part, of_trait), suffixes)

    return part_jobs(work, dataset)


def summaries(
    table: ProbabilityTable, dataset: Dataset, ratio_scale: bool, extra: Extra
) -> list[Columns]:
    """For each trait, the posterior mean, sd, q2.5 and q97.5, and whatever `extra` adds."""
    by_trait: list[Columns] = [{} for _ in range(table.structure.n_traits)]
    for block in trait_posteriors(table, dataset):
        ends = np.array([block.quantile(0.025), block.quantile(0.975)])
        values = [*block.moments(ratio_scale), *(np.exp(ends) if ratio_scale else ends)]
        found = dict(zip(("mean", "sd", "q2.5", "q97.5"), values, strict=True)) | dict(extra(block))
        for name, column in found.items():
            by_trait[block.trait].setdefault(name, np.empty(len(dataset)))[block.index] = column
    return by_trait


def person_table(responses: Responses, columns: Columns) -> pd.DataFrame:
    """A row for each person in the file, from columns with a value for each pattern."""
    patterns, pattern_of = responses.patterns, responses.pattern_of
    table: dict[str, Any] = {
        "id": responses.ids,
        "answered": np.r_[patterns.answered, 0][pattern_of],
        "score": pd.array(patterns.score, dtype="Int64").take(pattern_of, allow_fill=True),
    }
    for name, values in columns.items():
        if values.dtype == bool:
            table[name] = np.r_[values, False][pattern_of]
        else:
            table[name] = np.r_[rounded(values.astype(float), DIGITS), np.nan][pattern_of]
    if responses.row_counts is not None:
        table["count"] = responses.row_counts
    return pd.DataFrame(table, copy=False)


def with_ratings(
    persons: pd.DataFrame, responses: Responses, dependence: RatingDependence | None
) -> pd.DataFrame:
    """With the columns that only rated persons have, next to those that they go with."""
    if not (dependence and isinstance(ratings := responses.patterns, Ratings)):
        return persons
    raters, observed = (
        np.bincount(ratings.sheets.pattern),
        observed_averages(ratings, responses.items),
    )
    corrected = rounded(persons["sd"].to_numpy() * dependence.sd_factor, DIGITS)
    for neighbour, name, values in (
        ("answered", "raters", np.r_[raters, 0][responses.pattern_of]),
        ("q2.5", "sd_corrected", corrected),
        (
            "fair_average",
            "observed_average",
            np.r_[rounded(observed, DIGITS), np.nan][responses.pattern_of],
        ),
    ):
        persons.insert(list(persons).index(neighbour), name, values)
    return persons


def with_carried(persons: pd.DataFrame, responses: Responses) -> pd.DataFrame:
    """A column of the file that bears the name of a result gets "_data" after it."""
    carried = responses.carried.astype(object).rename(columns={x: f"{x}_data" for x in persons})
    return pd.concat([persons, carried], axis=1) if len(carried.columns) else persons
