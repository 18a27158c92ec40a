"""Fit a comparison's leaders again with another coding, with slopes, and in a flexible population.

Each of these can decide a ranking that seems to be about the response function alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from irtfish.errors import IrtfishError
from irtfish.fitting.job import Choice, Job, choice_of
from irtfish.fitting.run import predictive_score
from irtfish.results.comparison import Comparison, candidates
from irtfish.results.controls import CODING, POPULATION, SLOPES, PredictiveScore, control_rows
from irtfish.system.progress import Progress

# The models that are fitted reversed. A flexible population can lift one from far further back.
_LEADERS = 3
_CHAINS, _DRAWS = 4, 300  # One mean needs far fewer draws than the tails of every parameter do.


def _changed(choice: Choice, control: str) -> Choice | None:
    """The model under the control. None if that would leave it as it is, or does not apply."""
    model, modelling = choice.model, choice.modelling
    if control == CODING:
        return (
            None if model.symmetric or modelling.guessing else choice
        )  # Guessing has a direction.
    if control == SLOPES:
        has_no_slopes = model.takes("slopes") and not modelling.slopes
        return choice_of(model, replace(modelling, slopes=True)) if has_no_slopes else None
    is_normal = modelling.population == "normal"
    return choice_of(model, replace(modelling, population="flexible")) if is_normal else None


def _scored(job: Job, choice: Choice, control: str, method: Any) -> PredictiveScore | str:
    """Or why there is no score. `method` is the sampler that served the model in the ranking."""
    running = replace(job.running, method=method, log_lik=False)
    if not running.draws:
        running = replace(running, chains=_CHAINS, draws=_DRAWS)
    job = replace(job, running=running)
    if control == CODING:
        job = replace(job, dataset=replace(job.dataset, patterns=job.dataset.patterns.reversed()))
    progress = Progress(job.running.quiet, f"{choice.label}, {control} control")
    try:
        return predictive_score(job, choice, progress)
    except IrtfishError as error:
        progress.notice(f"Failed. {error}")
        return str(error)


def _controls(job: Job, comparison: Comparison) -> Iterator[pd.DataFrame]:
    by_label = {choice.label: choice for choice in job.choices}
    ranked = [by_label[label] for label in candidates(comparison.table)["model"]]
    winner = ranked[0]
    may_be_flexible = not (job.sets.traits or job.responses.survey or job.reading.rater)
    for control in (CODING, SLOPES, POPULATION)[: 2 + may_be_flexible]:
        leaders = ranked[:_LEADERS] if control == CODING else ranked
        changed = [_changed(choice, control) for choice in leaders]
        scores = {
            choice.label: _scored(job, choice, control, comparison.fits[leader.label].method)
            for leader, choice in zip(leaders, changed, strict=True)
            if choice
        }
        # With slopes, the Rasch model is no longer the additive model, but a rival to it.
        stays = control == CODING or (control == SLOPES and not winner.model.ordinal)
        if control == SLOPES:  # It may have been in the comparison, and have won.
            scores.pop(winner.label, None)
        label, refitted = winner.label, False
        score: PredictiveScore | str = PredictiveScore.of(comparison.fits[label])
        if changed[0] and not stays:
            label, refitted = changed[0].label, True
            score = scores.pop(label)
        if scores:
            yield control_rows(control, label, score, refitted, scores)


def with_controls(job: Job, comparison: Comparison) -> Comparison:
    """As it is, unless there is a winner and a rival."""
    if len(candidates(comparison.table)) < 2:
        return comparison
    frames = list(_controls(job, comparison))
    return replace(comparison, controls=pd.concat(frames, ignore_index=True) if frames else None)
