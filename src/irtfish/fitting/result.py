"""Turn a posterior into a Fit, with all its tables, findings and verdict."""

import hashlib
import platform
from dataclasses import asdict, replace
from importlib.metadata import version

import numpy as np

from irtfish.analysis import criteria
from irtfish.analysis.distractors import key_findings, option_tables
from irtfish.analysis.information import falling_items, information
from irtfish.analysis.ranking import Pointwise
from irtfish.cmdstan.toolchain import find_toolchain
from irtfish.core.arrays import Floats
from irtfish.data.coded import Responses
from irtfish.fitting import estimates, findings
from irtfish.fitting.anchors import anchor_results
from irtfish.fitting.checking import checked_sample, checks_of
from irtfish.fitting.dif import dif_findings, dif_tables
from irtfish.fitting.item_regression import prediction_table, regression_findings
from irtfish.fitting.items import item_table
from irtfish.fitting.job import Choice, Job
from irtfish.fitting.measures import measure
from irtfish.fitting.population import density_table, shape_findings
from irtfish.fitting.raters import rater_results
from irtfish.fitting.traits import sections_of, stacked, trait_findings, trait_table
from irtfish.fitting.verdict import verdict_on
from irtfish.inference.item_model import ItemModel
from irtfish.inference.posterior import Posterior
from irtfish.linking.posterior import Additions
from irtfish.models import formula
from irtfish.results.fit import Data, Diagnostics, Fit, Run, Scale
from irtfish.scoring.persons import (
    person_table,
    with_carried,
    with_ratings,
)
from irtfish.scoring.posteriors import reliability
from irtfish.system.progress import Progress
from irtfish.system.tables import tidied

_LIBRARIES = ("irtfish", "cmdstanpy", "numpy", "pandas", "arviz-stats")


def likelihood_of(posterior: Posterior, link: Additions) -> criteria.Likelihood:
    sampled = posterior.sampled
    return criteria.Likelihood(
        sampled.log_lik,
        posterior.log_lik,
        sampled.precision.min_ess,
        posterior.n_parameters,
        link.design.penalties if link.design else None,
    )


def pointwise_of(responses: Responses, elpd: Floats) -> Pointwise:
    labels = [f"{item.name}\0{r}" for item in responses.items for r in range(len(item.codes))]
    digests = b"".join(
        hashlib.blake2b(x.encode(errors="replace"), digest_size=8).digest() for x in labels
    )
    fingerprint = responses.patterns.fingerprints(np.frombuffer(digests, dtype="<u8"))
    rows = np.flatnonzero(responses.pattern_of >= 0)
    rows = rows[np.argsort(fingerprint[responses.pattern_of[rows]], kind="stable")]
    counts = responses.row_counts
    persons = np.ones(len(rows), dtype=np.int8) if counts is None else counts[rows]
    terms = Pointwise(elpd[responses.pattern_of[rows]], persons)
    if not responses.survey:
        return terms
    contrasts = responses.contrasts(elpd[:, None])[:, 0]
    return replace(terms, weight=responses.survey.weight[rows], contrasts=contrasts)


def _run(job: Job, choice: Choice, progress: Progress) -> Run:
    model = str(choice.model.user_file or choice.model.name)
    options = {
        "model": model,
        **asdict(job.reading),
        **asdict(choice.modelling),
        **asdict(job.running),
    }
    versions = {name: version(name) for name in _LIBRARIES}
    versions |= {"cmdstan": find_toolchain(progress).version, "python": platform.python_version()}
    plain = {name: list(x) if isinstance(x, tuple) else x for name, x in options.items()}
    digest = choice.model.curves_digest if choice.model.user_file else None
    return Run(plain, job.running.seed, versions, progress.seconds, digest)


def fit_from(
    job: Job, choice: Choice, model: ItemModel, posterior: Posterior, link: Additions
) -> Fit:
    responses, dataset, pool = job.responses, job.dataset, model.program.workers
    table, sampled = posterior.table, posterior.sampled
    ratio, names = choice.model.ratio_scale, [item.name for item in responses.items]
    likelihood = likelihood_of(posterior, link)
    with pool.progress.stage("measures", "Scoring persons and checking the fit"):
        sections = sections_of(job.sets, model.structure, dataset)
        measures = measure(job, posterior, link.fitted_table, likelihood, ratio, pool)
        checked = checked_sample(dataset, link.design)
        to_check = (
            sections if checked is dataset else sections_of(job.sets, model.structure, checked)
        )
        checks = checks_of(
            job, checked, to_check, link.fitted_table, table if link.anchor_draws else None
        )
        variables = estimates.variables(
            sampled,
            model,
            responses.items,
            job.design,
            job.sets,
            link.design.effects if link.design else None,
            responses.coding.raters,
            job.properties,
        )
        traits = trait_table(sections, table, dataset, measures.moments)
        mean, sd = measures.moments[0]
        reliable = reliability(mean, sd, dataset.sizes)
        raters = rater_results(
            variables,
            responses.items,
            link.fitted_table,
            dataset,
            checked if checks else None,
            reliable,
            model.program.rng,
        )
        if rating := raters.dependence:
            reliable = rating.reliability
        of_each = [reliable] if traits is None else traits["reliability_alone"].tolist()
        falling = tuple(
            name
            for x in sections
            for name in falling_items(
                posterior.curves.of_trait(x.number), dataset.predictors, [names[n] for n in x.items]
            )
        )
        thresholds = findings.threshold_table(variables.get("threshold"), model, dataset.patterns)
        dif, test_dif = dif_tables(
            variables,
            model.free,
            sampled.dif_origins,
            table if link.design else link.fitted_table,
            dataset,
            sections,
            job.design.groups,
        )
        anchors = anchor_results(model, posterior, link.fitted_table, checked, to_check, names)
        persons = with_ratings(person_table(responses, measures.persons), responses, rating)
        terms = pointwise_of(responses, measures.loo.pointwise)
        # Its sums keep every digit, however the file lists the persons.
        by_pattern = Pointwise(measures.loo.pointwise, dataset.patterns.counts)
        parameters = estimates.parameter_table(variables, model, responses.items)
        anchored = estimates.anchored_variables(model, responses.items, link.anchor_draws)
        for_bank = estimates.with_anchor_sds(parameters, anchored)
        options, option_curves = option_tables(table, dataset, responses)
        return Fit(
            model=choice.model.name,
            title=", on ".join(
                filter(None, [choice.model.titled(choice.modelling), job.sets.description])
            ),
            formula=formula(choice.model, choice.modelling)
            + (", with the trait less the rater's severity" if model.n_raters else ""),
            method=sampled.method,
            problems=posterior.problems,
            findings=(
                *key_findings(options),
                *findings.item_findings(falling, thresholds),
                *findings.prior_findings(variables, model, link.metric.unit),
                *shape_findings(table),
                *trait_findings(variables, traits),
                *dif_findings(dif, test_dif, sampled.dif_origins, job.design.groups),
                *anchors.findings,
                *raters.findings,
                *regression_findings(variables),
            ),
            verdict=verdict_on(choice, job.reading, checks, persons, of_each, raters.table),
            data=Data(
                job.source,
                dataset.patterns.n_persons,
                len(names),
                int(dataset.patterns.totals.sum()),
                responses.digest,
                responses.notices,
                responses.coding,
            ),
            indices=criteria.indices(
                measures.loo,
                likelihood,
                terms if responses.survey else by_pattern,
                np.nan if job.sets.traits else reliable,
            ),
            diagnostics=Diagnostics(
                sampled.precision.min_ess,
                sampled.precision.max_r_hat,
                sampled.divergences,
                sampled.pareto_k,
                posterior.grid_error,
                len(posterior.mode.target.grid.nodes),
                len(sampled.draws),
                measures.person_draws,
                measures.person_error,
                sampled.proposals,
                posterior.integral_shift,
            ),
            run=_run(job, choice, pool.progress),
            scale=Scale(
                ratio,
                posterior.sufficient,
                falling,
                job.design,
                link.metric.origin,
                link.metric.unit,
                job.sets,
                rating,
            ),
            parameters=tidied(parameters),
            persons=with_carried(persons, responses),
            information=tidied(
                stacked(
                    sections,
                    [information(table.take(slice(200)).of_trait(x.number)) for x in sections],
                )
            ),
            posterior=estimates.posterior_tree(
                variables,
                anchored,
                sampled,
                estimates.persons_log_lik(posterior.pattern_log_lik, responses),
            ),
            table=measures.table,
            curves=posterior.curves,
            pointwise=terms,
            checks=checks,
            traits=tidied(traits),
            thresholds=tidied(thresholds),
            dif=tidied(dif),
            test_dif=tidied(test_dif),
            anchors=tidied(anchors.table),
            linking=anchors.linking,
            items=tidied(item_table(for_bank, choice, responses, table, sections, job.sets)),
            options=tidied(options),
            option_curves=tidied(option_curves),
            population=tidied(density_table(table, job.design)),
            raters=tidied(raters.table),
            item_predictions=tidied(prediction_table(job.properties, model, sampled.draws)),
        )
