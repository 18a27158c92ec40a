"""Do one task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irtfish.batch import state
from irtfish.batch.task import Fingerprints, Task
from irtfish.batch.truth import against_truth
from irtfish.data.options import Reading
from irtfish.data.scales import BINARY_CODES
from irtfish.errors import InputError
from irtfish.fitting.job import Job, prepare
from irtfish.fitting.run import fit_model
from irtfish.options import Modelling, Running, take
from irtfish.reporting.publish import publish
from irtfish.simulation.draw import draw
from irtfish.simulation.options import Simulating
from irtfish.simulation.raters import RATER
from irtfish.simulation.recipe import ID, Recipe, recipe_for
from irtfish.system.progress import Progress
from irtfish.system.threads import using_cores
from irtfish.system.writing import check_writable
from irtfish.wording import listed


def _placeholder_responses(recipe: Recipe) -> pd.DataFrame:
    """A few responses of the right form, to check the options against without simulating."""
    rows = np.arange(2 * recipe.structure.n_categories.max())
    labels = {ID: rows + 1} | ({RATER: rows % 2} if recipe.panel else {})
    return pd.DataFrame(labels | {i.name: rows % len(i.codes) for i in recipe.items})


def job_for(
    names: Sequence[str],
    options: Mapping[str, Any],
    data: str | pd.DataFrame | None,
    recipe: Recipe | None,
) -> Job:
    """Simulated items are known to be items, so however odd they come out, they all stay."""
    reading = take(Reading, options)
    others = take(Modelling, options), take(Running, options)
    if recipe is None:
        assert data is not None
        return prepare(data, names, reading, *others)
    known = [replace(i, codes=BINARY_CODES) if reading.split else i for i in recipe.items]
    levels = max((item.codes for item in recipe.items), key=len) if reading.split else ()
    reading = replace(reading, id=ID, keep=("*",), equivalent_groups=True, levels=levels)
    reading = replace(reading, rater=RATER) if recipe.panel else reading
    job = prepare(
        _placeholder_responses(recipe) if data is None else data,
        names,
        reading,
        *others,
        known=known,
        described=recipe.effects.codebook() if recipe.effects else None,
    )
    lost = [item.name for item in set(known) - set(job.responses.items)]
    if lost and not (reading.items or reading.exclude):
        raise InputError(f"Reading the simulated data changed or lost {listed(sorted(lost))}.")
    return job


def perform(task: Task, out: Path, fingerprint: str, cores: int) -> None:
    """Write the task's result folder, and then the record that marks it as finished."""
    progress = Progress(task.options.get("quiet", True), str(task))
    folder = task.folder(out)
    check_writable(folder, overwrite=True)
    options = task.options | {"seed": task.seed, "cores": cores}
    recipe = simulation = None
    if settings := task.simulation:
        recipe = recipe_for(
            settings["model"], take(Modelling, settings), take(Simulating, settings)
        )
        simulation = draw(recipe, task.data_seed or 0, progress)
    with progress.stage("reading", "Reading the data"), using_cores(cores):
        data = simulation.responses if simulation else task.data
        job = job_for([task.model], options, data, recipe)
    fit = fit_model(job, job.choices[0], progress)
    truth = against_truth(fit, job, recipe, simulation) if recipe and simulation else None
    if Fingerprints().of(task) != fingerprint:
        raise InputError("An input file changed while the fit was running.")
    publish(fit, folder, True, job.running.report, progress)
    state.record_result(task, out, fingerprint, fit.problems, truth)
