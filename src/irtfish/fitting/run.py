"""Fit one model of a job."""

import hashlib
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irtfish.arrays import Floats
from irtfish.engine.build import executables
from irtfish.engine.items import ItemModel
from irtfish.engine.posterior import Posterior, compute
from irtfish.engine.program import Program
from irtfish.engine.toolchain import find_toolchain
from irtfish.engine.workers import Workers, workers
from irtfish.fitting import estimates, findings
from irtfish.fitting.job import Choice, Job
from irtfish.measures import criteria, scores
from irtfish.measures.checks.information import information
from irtfish.measures.checks.result import Checks
from irtfish.measures.checks.run import run_checks
from irtfish.measures.table import Table
from irtfish.models import formula
from irtfish.progress import Progress
from irtfish.responses.coded import Responses
from irtfish.results.fit import Data, Diagnostics, Fit, Pointwise, Run, Scale
from irtfish.results.persons import (
    Columns,
    fit_statistics,
    joined,
    part_jobs,
    person_table,
    summaries,
)
from irtfish.results.tables import rounded
from irtfish.threads import using_cores

_STORED_DRAWS = 100
_LIBRARIES = ("irtfish", "cmdstanpy", "numpy", "pandas", "arviz-stats")


def fit_model(job: Job, choice: Choice, progress: Progress) -> Fit:
    with using_cores(job.running.cores) as cores, workers(cores, progress) as pool:
        executable = executables([choice.model], cores, progress)[0]
        model = _item_model(job, choice, executable, pool)
        return _result(job, choice, model, compute(model, job.sample, job.running), pool)


def _item_model(job: Job, choice: Choice, executable: Path, pool: Workers) -> ItemModel:
    patterns, n_groups = job.sample.patterns, len(job.design.groups)
    anchors = comparable = None
    if job.anchors:
        anchors = job.anchors.for_items(choice.model, choice.modelling, job.responses.items)
    if choice.modelling.dif:
        answered = job.sample.answered_by_group()
        comparable = answered[0] & answered[1:]
    return ItemModel(
        Program(executable, pool, job.running.seed),
        choice.model,
        choice.modelling,
        patterns.layout,
        patterns.totals,
        tuple(np.bincount(job.sample.group, patterns.counts).astype(int).tolist()),
        len(job.design.terms) - (n_groups - 1),
        anchors,
        comparable,
    )


@dataclass(frozen=True)
class _Measures:
    table: Table  # the draws that are stored, those for scoring first
    person_draws: int
    person_error: float
    persons: Columns
    reliability: float
    loo: criteria.LeftOut
    checks: Checks | None


def _measure(
    job: Job, posterior: Posterior, likelihood: criteria.Likelihood, ratio: bool, pool: Workers
) -> _Measures:
    """The work that grows with the number of persons, spread over the cores."""
    table, sample = posterior.table, job.sample
    chosen, error = scores.scoring_draws(table, sample, ratio)
    others = np.setdiff1d(np.arange(table.n_draws), chosen)
    stored = table.take(np.r_[chosen, others][: max(_STORED_DRAWS, len(chosen))])
    scored, stand_in = sample.stand_ins(posterior.sufficient)

    def additive(block: scores.TraitPosteriors) -> Columns:
        return dict(zip(("trait", "trait_sd"), block.moments(), strict=True))

    scoring = part_jobs(
        lambda part, _: summaries(table.take(chosen), part, ratio, additive), scored
    )
    jobs: list[Callable[[], Any]] = [
        partial(criteria.leave_one_out, posterior.fitted_table, sample, likelihood),
        *scoring,
        *(fit_statistics(stored, sample) if job.running.checks else []),
    ]
    loo, *parts = pool.run(jobs)
    checks = _checks(job, posterior.fitted_table)
    columns, counts = joined(parts[: len(scoring)]), scored.patterns.counts
    reliability = scores.reliability(columns.pop("trait"), columns.pop("trait_sd"), counts)
    columns = {name: values[stand_in] for name, values in columns.items()}
    if job.running.checks:
        columns |= joined(parts[len(scoring) :])
    return _Measures(stored, len(chosen), error, columns, reliability, loo, checks)


def _pointwise(responses: Responses, elpd: Floats) -> Pointwise:
    labels = [f"{item.name}\0{r}" for item in responses.items for r in range(len(item.codes))]
    digests = b"".join(
        hashlib.blake2b(x.encode(errors="replace"), digest_size=8).digest() for x in labels
    )
    fingerprint = responses.patterns.fingerprints(np.frombuffer(digests, dtype="<u8"))
    rows = np.flatnonzero(responses.pattern_of >= 0)
    rows = rows[np.argsort(fingerprint[responses.pattern_of[rows]], kind="stable")]
    counts = responses.row_counts
    own = np.ones(len(rows), dtype=np.int8) if counts is None else counts[rows]
    return Pointwise(elpd[responses.pattern_of[rows]], own)


def _tidy(frame: Any) -> Any:
    """Without the digits that are only noise."""
    if frame is None:
        return None
    numbers = frame.select_dtypes("floating")
    return frame.assign(**{name: rounded(numbers[name].to_numpy(float), 6) for name in numbers})


def _checks(job: Job, table: Table) -> Checks | None:
    if not job.running.checks:
        return None
    items = job.responses.items
    names, codes = [item.name for item in items], [item.codes for item in items]
    done = run_checks(table, job.sample, names, codes, job.running.seed)
    return Checks(
        **{k: _tidy(v) if isinstance(v, pd.DataFrame) else v for k, v in vars(done).items()}
    )


def _run(job: Job, choice: Choice, progress: Progress) -> Run:
    model = str(choice.model.own_file or choice.model.name)
    options = {
        "model": model,
        **asdict(job.reading),
        **asdict(choice.modelling),
        **asdict(job.running),
    }
    versions = {name: version(name) for name in _LIBRARIES}
    versions |= {"cmdstan": find_toolchain(progress).version, "python": platform.python_version()}
    plain = {name: list(own) if isinstance(own, tuple) else own for name, own in options.items()}
    return Run(plain, job.running.seed, versions, progress.seconds)


def _result(job: Job, choice: Choice, model: ItemModel, posterior: Posterior, pool: Workers) -> Fit:
    responses, sample = job.responses, job.sample
    table, sampled = posterior.table, posterior.sampled
    ratio, names = choice.model.ratio_scale, [item.name for item in responses.items]
    likelihood = criteria.Likelihood(
        sampled.log_lik, posterior.mode_log_lik, sampled.precision.min_ess, posterior.n_parameters
    )
    with pool.progress.stage("measures", "Scoring persons and checking the fit"):
        measures = _measure(job, posterior, likelihood, ratio, pool)
        variables = estimates.variables(sampled, model, responses.items, job.design)
        falling = findings.falling_items(posterior.curves, sample, names)
        thresholds = findings.threshold_table(variables.get("threshold"), model, sample.patterns)
        dif = findings.dif_table(variables.get("dif"), sampled.dif_origins, model, table, job)
        anchors = findings.anchor_table(model, posterior.fitted_table, job)
        return Fit(
            model=choice.model.name,
            title=choice.model.title + " with slopes" * choice.modelling.slopes,
            formula=formula(choice.model, choice.modelling),
            method=sampled.method,
            problems=posterior.problems,
            findings=(
                *findings.item_findings(falling, thresholds),
                *findings.dif_findings(dif, sampled.dif_origins, job.design.groups),
                *findings.anchor_findings(anchors, posterior.curves, names),
            ),
            data=Data(
                job.source,
                sample.patterns.n_persons,
                len(names),
                int(sample.patterns.totals.sum()),
                responses.digest,
                responses.notices,
                responses.coding,
            ),
            indices=criteria.indices(
                measures.loo, likelihood, sample.patterns.counts, measures.reliability
            ),
            diagnostics=Diagnostics(
                sampled.precision.min_ess,
                sampled.precision.max_r_hat,
                sampled.divergences,
                sampled.pareto_k,
                posterior.grid_error,
                posterior.grid_nodes,
                len(sampled.draws),
                measures.person_draws,
                measures.person_error,
                sampled.proposals,
            ),
            run=_run(job, choice, pool.progress),
            scale=Scale(ratio, posterior.sufficient, falling, job.design),
            parameters=_tidy(estimates.parameter_table(variables, model, responses.items)),
            persons=person_table(responses, measures.persons),
            information=_tidy(information(table.take(np.arange(min(table.n_draws, 200))))),
            posterior=estimates.posterior_tree(
                variables,
                estimates.anchored_variables(model, responses.items, posterior.anchor_draws),
                sampled,
            ),
            table=measures.table,
            curves=posterior.curves,
            pointwise=_pointwise(responses, measures.loo.pointwise),
            checks=measures.checks,
            thresholds=_tidy(thresholds),
            dif=_tidy(dif),
            anchors=_tidy(anchors),
        )
