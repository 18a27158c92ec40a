"""Fit a model, and read a result back."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from irtfish.fitting.job import Job, prepare
from irtfish.fitting.run import fit_model
from irtfish.host import stoppable
from irtfish.options import Modelling, Running, refuse_unknown, take
from irtfish.progress import Progress
from irtfish.responses.options import Reading
from irtfish.responses.sources import Source
from irtfish.results.files import read_fit, write_fit
from irtfish.results.fit import Fit
from irtfish.results.folder import check_writable, new_folder

Folder = str | os.PathLike[str]


def _names(model: Folder | Sequence[Folder] | None) -> list[str]:
    given = [model] if isinstance(model, str | os.PathLike) else model or []
    names = [os.fspath(name) for name in given]
    return [
        own.strip()
        for name in names
        for own in ([name] if Path(name).is_file() else name.split(","))
    ]


def fit(
    data: Source,
    model: Folder | Sequence[Folder] | None = None,
    out: Folder | Callable[[Job], Folder] | None = None,
    **options: Any,
) -> Fit:
    """Fit a model to a file, a DataFrame or an array with a row for each person.

    `model` is a name or the path of a Stan file. Result files are written only if `out` names a
    folder, or is a function that names one. `options` are those of `irtfish fit`, with
    underscores for hyphens; lists may be Python lists.
    """
    refuse_unknown(options, Reading, Modelling, Running)
    running = take(Running, options)
    progress = Progress(running.quiet)
    with stoppable():
        with progress.stage("reading", "Reading the data"):
            named = None if callable(out) else out
            job = prepare(
                data,
                _names(model),
                take(Reading, options),
                take(Modelling, options),
                running,
                named,
            )
        for notice in job.responses.notices:
            progress.notice(notice)
        folder = out(job) if callable(out) else out
        if folder is not None:
            check_writable(folder, running.overwrite)
        result = fit_model(job, job.choices[0], progress)
        if folder is not None:
            with (
                progress.stage("writing", "Writing the results"),
                new_folder(folder, running.overwrite) as new,
            ):
                write_fit(result, new)
    return result


def load(folder: Folder) -> Fit:
    """Read a result folder back."""
    return read_fit(folder)
