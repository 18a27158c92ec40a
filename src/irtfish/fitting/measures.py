"""The work on a posterior that grows with the number of persons, spread over the cores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from irtfish.analysis import criteria
from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable
from irtfish.fitting.job import Job
from irtfish.inference.posterior import Posterior
from irtfish.scoring.draws import scoring_draws
from irtfish.scoring.fair_averages import FairAverages
from irtfish.scoring.persons import (
    Columns,
    fit_statistics,
    joined,
    part_jobs,
    side_by_side,
    summaries,
)
from irtfish.scoring.plausible import MOST_SETS
from irtfish.scoring.posteriors import TraitPosteriors
from irtfish.system.workers import Workers

_ADDITIVE = ("additive mean", "additive sd")


@dataclass(frozen=True)
class Measures:
    table: ProbabilityTable  # the draws that are stored, those for scoring first
    person_draws: int
    person_error: float
    persons: Columns
    moments: Floats  # (traits, 2, patterns) the posterior means and SDs, on the additive scale
    loo: criteria.LeftOut


def measure(
    job: Job,
    posterior: Posterior,
    fitted_table: ProbabilityTable,
    likelihood: criteria.Likelihood,
    ratio: bool,
    pool: Workers,
) -> Measures:
    """`fitted_table` has any anchors at their fixed values."""
    dataset, suffixes = job.dataset, job.sets.suffixes
    ordered, n_scoring, error = scoring_draws(posterior.table, dataset, ratio)
    stored = ordered.take(np.arange(ordered.n_draws)[: max(MOST_SETS, n_scoring)])
    scored, merged_into = dataset.merged_by_score(posterior.sufficient)

    for_scores = stored.take(slice(n_scoring))
    fair = FairAverages(for_scores, job.responses.items, dataset.patterns)

    def extra(block: TraitPosteriors) -> Columns:
        return dict(zip(_ADDITIVE, block.moments(), strict=True)) | fair.of(block)

    def scores(part: Dataset, _: int) -> Columns:
        by_trait = summaries(for_scores, part, ratio, extra)
        return side_by_side(by_trait, suffixes)

    scoring = part_jobs(scores, scored)
    jobs: list[Callable[[], Any]] = [
        partial(criteria.leave_one_out, fitted_table, dataset, likelihood),
        *scoring,
        *(fit_statistics(stored, dataset, suffixes) if job.running.checks else []),
    ]
    loo, *parts = pool.run(jobs)
    columns = {name: x[merged_into] for name, x in joined(parts[: len(scoring)]).items()}
    moments = np.array([[columns.pop(name + suffix) for name in _ADDITIVE] for suffix in suffixes])
    if job.running.checks:
        columns |= joined(parts[len(scoring) :])
    return Measures(stored, n_scoring, error, columns, moments, loo)
