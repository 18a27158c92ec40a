"""Scores for new persons, from the probability table that a fit stored."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from irtfish.arrays import Floats, Ints
from irtfish.engine.workers import Workers
from irtfish.errors import InputError
from irtfish.measures.scores import TraitPosteriors, representative_draws, trait_posteriors
from irtfish.measures.table import Sample
from irtfish.measures.warm import warm_estimates
from irtfish.options import Scoring
from irtfish.patterns import Patterns
from irtfish.responses.coded import Responses
from irtfish.results.fit import Fit
from irtfish.results.persons import (
    DIGITS,
    Columns,
    fit_statistics,
    joined,
    part_jobs,
    person_table,
    summaries,
)
from irtfish.results.tables import rounded

_MOST_PLAUSIBLE = 100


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


class _PlausibleValues:
    """Sets of draws from the persons' posteriors, filled in as the parts of the patterns go by.

    All the persons of a set share one draw of the parameters. Otherwise the parameters'
    uncertainty would average out of every group statistic, and Rubin's errors would be too small.
    """

    def __init__(self, fit: Fit, responses: Responses, stand_in: Ints, scoring: Scoring) -> None:
        scored_as = np.r_[stand_in, -1][responses.pattern_of]
        self.values = np.full((scoring.plausible, len(scored_as)), np.nan)
        self._persons = np.argsort(scored_as, kind="stable")
        self._scored_as = scored_as[self._persons]
        # The random numbers come from the person's ID and responses, and from the fit. With the ID
        # alone, one person's values on two tests would be correlated even if the traits were not.
        rng = np.random.default_rng([scoring.seed, *f"{fit.data.hash}{fit.formula}".encode()])
        marks = rng.integers(2**64, size=fit.table.layout.n_rows, dtype=np.uint64)
        ids = pd.util.hash_array(responses.ids.astype(str).astype(object), categorize=False)
        self._keys = ids ^ responses.patterns.fingerprints(marks)[responses.pattern_of]
        self._salts = rng.integers(2**64, size=scoring.plausible, dtype=np.uint64)
        self._table = fit.table.take(representative_draws(fit.table, scoring.plausible, rng))

    def add(self, sample: Sample, offset: int) -> None:
        """For the patterns from `offset` on."""
        for draw, (values, salt) in enumerate(zip(self.values, self._salts, strict=True)):
            for block in trait_posteriors(self._table.take(np.array([draw])), sample):
                pattern, persons = self._members(block.index + offset)
                bits = pd.util.hash_array(self._keys[persons] ^ salt) >> np.uint64(32)
                values[persons] = block.quantile((bits + 0.5) / 2**32, pattern)

    def _members(self, patterns: Ints) -> tuple[Ints, Ints]:
        """For each person who gave one of the patterns: its place among them, and the person."""
        starts = np.searchsorted(self._scored_as, patterns)
        sizes = np.searchsorted(self._scored_as, patterns, side="right") - starts
        place = np.repeat(np.arange(len(sizes)), sizes)
        within = np.arange(len(place)) - (np.cumsum(sizes) - sizes)[place]
        return place, self._persons[starts[place] + within]


def _columns(
    fit: Fit, scoring: Scoring, plausible: _PlausibleValues | None, sample: Sample, offset: int
) -> Columns:
    """Every estimate, in the reported units, for the patterns from `offset` on."""
    units = _Units.of(fit, scoring)

    def extra(block: TraitPosteriors) -> dict[str, Floats]:
        return {} if scoring.cut is None else {"p_above_cut": block.above(units.trait(scoring.cut))}

    if plausible:
        plausible.add(sample, offset)
    table = fit.table.take(np.arange(fit.diagnostics.person_draws))
    columns = summaries(table, sample, units.ratio, extra)
    if not fit.scale.falling_items:
        trait, error = warm_estimates(fit.curves, sample)
        columns["wle"] = units.natural(trait)
        columns["wle_se"] = error * columns["wle"] if units.ratio else error
    for name in columns.keys() & {"mean", "q2.5", "q97.5", "wle"}:
        columns[name] = units.reported(columns[name])
    for name in columns.keys() & {"sd", "wle_se"}:
        columns[name] = units.multiplier * columns[name]
    return columns


def _score_table(fit: Fit, responses: Responses, scoring: Scoring) -> pd.DataFrame:
    """For someone who answers every item that occurs in the data."""
    layout, design = responses.patterns.layout, fit.scale.design
    used = np.zeros(layout.n_rows, dtype=bool)
    used[responses.patterns.chosen.indices] = True
    items = np.unique(layout.item[used])
    highest = int((layout.n_categories[items] - 1).sum())
    group, score = np.array(list(product(range(len(design.groups)), range(highest + 1)))).T
    chosen = layout.scoring(np.tile(items, len(score)), np.full(len(score), len(items)), score)
    predictors = (group[:, None] == np.arange(1, len(design.terms) + 1)).astype(float)
    sample = Sample(Patterns(layout, chosen, np.ones(len(score), dtype=int)), predictors, group)
    columns = _columns(fit, scoring, None, sample, 0)
    if len(design.terms) >= len(design.groups):  # The posterior depends on the covariates too.
        columns = {name: own for name, own in columns.items() if name.startswith("wle")}
    frame = pd.DataFrame({"score": score} | {k: rounded(v, DIGITS) for k, v in columns.items()})
    codes = [pd.to_numeric(pd.Series(responses.items[n].codes), errors="coerce") for n in items]
    # What a reversed item adds to a user's own sum depends on how that user mirrors it.
    if all((own.diff()[1:] == 1).all() for own in codes) and (lowest := sum(map(min, codes))):
        frame.insert(1, "code_sum", score + lowest)
    if design.group:
        frame.insert(0, "level", np.array(design.groups)[group])
    return frame


def score_persons(fit: Fit, responses: Responses, scoring: Scoring, pool: Workers) -> Scores:
    if scoring.plausible > _MOST_PLAUSIBLE:
        raise InputError(f"--plausible can be at most {_MOST_PLAUSIBLE}.")
    units, sample = _Units.of(fit, scoring), fit.scale.design.sample(responses)
    scored, stand_in = sample.stand_ins(fit.scale.sufficient)
    plausible = _PlausibleValues(fit, responses, stand_in, scoring) if scoring.plausible else None
    columns = joined(pool.run(part_jobs(partial(_columns, fit, scoring, plausible), scored)))
    columns = {name: own[stand_in] for name, own in columns.items()}
    if scoring.person_fit:
        columns |= joined(pool.run(fit_statistics(fit.table, sample)))
    persons = person_table(responses, columns)
    for n, values in enumerate(plausible.values if plausible else (), start=1):
        persons[f"pv{n}"] = rounded(units.reported(units.natural(values)), DIGITS)

    notices = [
        f"The fit is not trusted, so neither are these scores. {x}" for x in fit.problems[:1]
    ]
    if falling := fit.scale.falling_items:
        notices.append(f"There are no Warm's estimates, as the curve of {falling[0]} falls.")
    table = _score_table(fit, responses, scoring) if fit.scale.sufficient else None
    return Scores(persons, table, fit.trusted, tuple(notices))
