"""Fit a model, and read a result back."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from irtfish.data.options import Reading
from irtfish.data.sources import Source
from irtfish.fitting.controls import with_controls
from irtfish.fitting.job import ALL, Job, prepare
from irtfish.fitting.run import fit_model
from irtfish.fitting.several import fit_models
from irtfish.options import Modelling, Running, refuse_unknown, take
from irtfish.reporting.publish import publish
from irtfish.results.comparison import Comparison
from irtfish.results.folders import Result, check_labels, read_result
from irtfish.system.host import stoppable
from irtfish.system.progress import Progress
from irtfish.system.threads import using_cores
from irtfish.system.writing import FilePath, check_writable


def _names(model: FilePath | Sequence[FilePath] | None) -> list[str]:
    given = [model] if isinstance(model, str | os.PathLike) else model or []
    names = [os.fspath(name) for name in given]
    return [
        part.strip()
        for name in names
        for part in ([name] if Path(name).is_file() else name.split(","))
    ]


def fit(
    data: Source,
    model: FilePath | Sequence[FilePath] | None = None,
    out: FilePath | Callable[[Job], FilePath] | None = None,
    **options: Any,
) -> Result:
    """Fit a model to a file, a DataFrame or an array with a row for each person.

    `model` is a name or the path of a Stan file, and gives a Fit. Several of them, or "all", give
    a Comparison. Result files are written only if `out` names a folder, or is a function that
    names one. `options` are those of `irtfish fit`, with underscores for hyphens; lists may be
    Python lists.
    """
    refuse_unknown(options, Reading, Modelling, Running)
    running = take(Running, options)
    progress, names = Progress(running.quiet), _names(model)
    with stoppable(), using_cores(running.cores):
        with progress.stage("reading", "Reading the data"):
            named = None if callable(out) else out
            reading, modelling = take(Reading, options), take(Modelling, options)
            job = prepare(data, names, reading, modelling, running, named)
        for notice in job.responses.notices:
            progress.notice(notice)
        everything = ALL in map(str.lower, names)
        several = len(job.choices) > 1 or everything
        if several:
            check_labels([choice.label for choice in job.choices])
        folder = out(job) if callable(out) else out
        if folder is not None:
            check_writable(folder, running.overwrite)
        result = fit_models(job, progress) if several else fit_model(job, job.choices[0], progress)
        if everything and running.controls and isinstance(result, Comparison):
            result = with_controls(job, result)
        if folder is not None:
            publish(result, folder, running.overwrite, running.report, progress)
    return result


def load(folder: FilePath) -> Result:
    """Read a result folder back, as a Fit or a Comparison."""
    return read_result(folder)
