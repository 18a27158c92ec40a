"""Fit one model of a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from irtfish.analysis import criteria
from irtfish.analysis.dif import comparable_items
from irtfish.cmdstan.build import executables
from irtfish.cmdstan.program import Program
from irtfish.fitting.job import Choice, Job
from irtfish.fitting.result import fit_from, likelihood_of, pointwise_of
from irtfish.inference.item_model import ItemModel
from irtfish.linking.posterior import linked_posterior
from irtfish.results.controls import PredictiveScore
from irtfish.results.fit import Fit
from irtfish.system.progress import Progress
from irtfish.system.threads import using_cores
from irtfish.system.workers import Workers, workers


@contextmanager
def _compiled(job: Job, choice: Choice, progress: Progress) -> Iterator[ItemModel]:
    with using_cores(job.running.cores) as cores, workers(cores, progress) as pool:
        executable = executables([choice.model], cores, progress, small=job.is_small)[0]
        yield _item_model(job, choice, executable, pool)


def fit_model(job: Job, choice: Choice, progress: Progress) -> Fit:
    with _compiled(job, choice, progress) as model:
        return fit_from(
            job, choice, model, *linked_posterior(model, job.dataset, job.responses, job.running)
        )


def predictive_score(job: Job, choice: Choice, progress: Progress) -> PredictiveScore:
    """Only as much of a fit as a ranking needs. Its Monte Carlo error is part of the score."""
    with _compiled(job, choice, progress) as model:
        posterior, link = linked_posterior(model, job.dataset, job.responses, job.running)
        loo = criteria.leave_one_out(link.fitted_table, job.dataset, likelihood_of(posterior, link))
    problems, sampled = posterior.problems, posterior.sampled
    if sampled.suffices_for_a_mean:
        problems = tuple(problem for problem in problems if problem not in sampled.problems())
    return PredictiveScore(pointwise_of(job.responses, loo.pointwise), loo.mcse, problems)


def _item_model(job: Job, choice: Choice, executable: Path, pool: Workers) -> ItemModel:
    patterns, n_groups = job.dataset.patterns, len(job.design.groups)
    anchors = comparable = None
    if job.anchors:
        anchors = job.anchors.for_items(choice.model, choice.modelling, job.responses.items)
    if choice.modelling.dif:
        comparable = comparable_items(job.dataset)
    return ItemModel(
        Program(executable, pool, job.running.seed),
        choice.model,
        choice.modelling,
        job.structure(choice)[0],
        patterns.totals,
        tuple(np.bincount(job.dataset.group, patterns.counts).astype(int).tolist()),
        len(job.design.terms) - (n_groups - 1),
        anchors,
        comparable,
        is_weighted=job.responses.survey is not None,
        n_raters=len(job.responses.coding.raters),
        properties=job.properties.of_given if job.properties else None,
    )
