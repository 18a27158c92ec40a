"""Scores for new persons, from the probability table that a fit stored."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import Patterns
from irtfish.data.coded import Responses
from irtfish.errors import InputError
from irtfish.options import Scoring
from irtfish.results.fit import Fit
from irtfish.scoring.persons import (
    DIGITS,
    Columns,
    fit_statistics,
    joined,
    part_jobs,
    person_table,
    summaries,
)
from irtfish.scoring.plausible import MOST_SETS, PlausibleValues
from irtfish.scoring.posteriors import TraitPosteriors
from irtfish.scoring.warm import warm_estimates
from irtfish.system.tables import rounded
from irtfish.system.workers import Workers


@dataclass(frozen=True, eq=False)
class Scores:
    persons: pd.DataFrame
    table: pd.DataFrame | None  # from sum score to measure, where the sum score is sufficient
    trusted: bool  # the verdict on the fit
    notices: tuple[str, ...]


@dataclass(frozen=True)
class _Units:
    """From the additive trait to the numbers that are reported, and back."""

    ratio: bool
    offset: float
    multiplier: float

    @classmethod
    def of(cls, fit: Fit, scoring: Scoring) -> "_Units":
        try:
            offset, multiplier = map(float, scoring.scale or (0, 1))
        except ValueError:
            offset = multiplier = np.nan
        if not (np.isfinite([offset, multiplier]).all() and multiplier > 0):
            raise InputError("--scale takes an offset and a multiplier above 0, such as 500,100.")
        return cls(fit.scale.ratio, offset, multiplier)

    def natural(self, trait: Floats) -> Floats:
        return np.exp(trait) if self.ratio else trait

    def reported(self, natural: Floats) -> Floats:
        return self.offset + self.multiplier * natural

    def trait(self, reported: float) -> float:
        natural = (reported - self.offset) / self.multiplier
        return float(np.log(max(natural, 1e-300))) if self.ratio else natural


def _columns(
    fit: Fit, scoring: Scoring, plausible: PlausibleValues | None, dataset: Dataset, offset: int
) -> Columns:
    """Every estimate, in the reported units, for the patterns from `offset` on."""
    units = _Units.of(fit, scoring)

    def extra(block: TraitPosteriors) -> dict[str, Floats]:
        return {} if scoring.cut is None else {"p_above_cut": block.above(units.trait(scoring.cut))}

    if plausible:
        plausible.add(dataset, offset)
    table = fit.table.take(np.arange(fit.diagnostics.person_draws))
    columns = summaries(table, dataset, units.ratio, extra)
    if not fit.scale.falling_items:
        trait, error = warm_estimates(fit.curves, dataset)
        columns["wle"] = units.natural(trait)
        columns["wle_se"] = error * columns["wle"] if units.ratio else error
    for name in columns.keys() & {"mean", "q2.5", "q97.5", "wle"}:
        columns[name] = units.reported(columns[name])
    for name in columns.keys() & {"sd", "wle_se"}:
        columns[name] = units.multiplier * columns[name]
    return columns


def _score_table(fit: Fit, responses: Responses, scoring: Scoring) -> pd.DataFrame:
    """For someone who answers every item that occurs in the data."""
    structure, design = responses.patterns.structure, fit.scale.design
    used = np.zeros(structure.n_rows, dtype=bool)
    used[responses.patterns.chosen.indices] = True
    items = np.unique(structure.item[used])
    highest = int((structure.n_categories[items] - 1).sum())
    group, score = np.array(list(product(range(len(design.groups)), range(highest + 1)))).T
    chosen = structure.scoring(np.tile(items, len(score)), np.full(len(score), len(items)), score)
    predictors = (group[:, None] == np.arange(1, len(design.terms) + 1)).astype(float)
    dataset = Dataset(
        Patterns(structure, chosen, np.ones(len(score), dtype=int)), predictors, group
    )
    columns = _columns(fit, scoring, None, dataset, 0)
    if len(design.terms) >= len(design.groups):  # The posterior depends on the covariates too.
        columns = {name: x for name, x in columns.items() if name.startswith("wle")}
    frame = pd.DataFrame({"score": score} | {k: rounded(v, DIGITS) for k, v in columns.items()})
    codes = [pd.to_numeric(pd.Series(responses.items[n].codes), errors="coerce") for n in items]
    # What a reversed item adds to a user's sum depends on how that user mirrors it.
    rising_by_one = all((x.diff()[1:] == 1).all() for x in codes)
    lowest_sum = sum(map(min, codes))
    if rising_by_one and lowest_sum != 0:
        frame.insert(1, "code_sum", score + lowest_sum)
    if design.group:
        frame.insert(0, "level", np.array(design.groups)[group])
    return frame


def score_persons(fit: Fit, responses: Responses, scoring: Scoring, pool: Workers) -> Scores:
    if scoring.plausible > MOST_SETS:
        raise InputError(f"--plausible can be at most {MOST_SETS}.")
    if scoring.plausible and responses.row_counts is not None and responses.row_counts.max() > 1:
        raise InputError(
            f"Plausible values need a row for each person, but column {responses.coding.count} "
            "counts several in a row. They would all share one value. Repeat each row that often."
        )
    units, dataset = _Units.of(fit, scoring), fit.scale.design.dataset(responses)
    scored, merged_into = dataset.merged_by_score(fit.scale.sufficient)
    plausible = PlausibleValues(fit, responses, merged_into, scoring) if scoring.plausible else None
    columns = joined(pool.run(part_jobs(partial(_columns, fit, scoring, plausible), scored)))
    columns = {name: x[merged_into] for name, x in columns.items()}
    if scoring.person_fit:
        columns |= joined(pool.run(fit_statistics(fit.table, dataset)))
    persons = person_table(responses, columns)
    if plausible:
        values = rounded(units.reported(units.natural(plausible.values)), DIGITS)
        persons = persons.join(pd.DataFrame({f"pv{n}": x for n, x in enumerate(values, start=1)}))

    notices = [
        f"The fit is not trusted, so neither are these scores. {x}" for x in fit.problems[:1]
    ]
    if falling := fit.scale.falling_items:
        notices.append(f"There are no Warm's estimates, as the curve of {falling[0]} falls.")
    table = _score_table(fit, responses, scoring) if fit.scale.sufficient else None
    return Scores(persons, table, fit.trusted, tuple(notices))
