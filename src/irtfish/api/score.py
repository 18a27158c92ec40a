"""Score new persons from a finished fit."""

import os
from pathlib import Path
from typing import Any

from irtfish.data.options import SCORING_READING
from irtfish.data.read import read_coded
from irtfish.data.sources import Source
from irtfish.errors import InputError
from irtfish.options import Scoring, as_arguments, refuse_unknown, take
from irtfish.results.files import BULKY_PARTS, read_fit
from irtfish.results.fit import Fit
from irtfish.scoring.new_persons import Scores, score_persons
from irtfish.system.host import stoppable
from irtfish.system.progress import Progress
from irtfish.system.tables import write_table
from irtfish.system.threads import using_cores
from irtfish.system.workers import workers
from irtfish.system.writing import FilePath, check_new_file, in_result_folder, new_file


def table_path(out: FilePath) -> Path:
    """Where the score-to-measure table goes."""
    return Path(out).with_name(f"{Path(out).stem}_table.csv")


def _check_target(path: Path, data: Source, overwrite: bool) -> None:
    file = check_new_file(path, overwrite)
    if isinstance(data, str | os.PathLike) and file == Path(data).resolve():
        raise InputError(f"The scores would overwrite the responses in {data}. Give another --out.")
    if file.exists() and in_result_folder(file):
        raise InputError(f"{path} is in a result folder, and stays as it is. Give another --out.")


def score(
    fit: Fit | FilePath,
    data: Source,
    out: FilePath | None = None,
    **options: Any,
) -> Scores:
    """Score persons on any of a fit's items, coded as in the fit. Needs no Stan.

    `fit` is a Fit or a result folder. `options` are those of `irtfish score`.
    """
    reading = {name: options.pop(name) for name in SCORING_READING if name in options}
    refuse_unknown(options, Scoring)
    scoring = take(Scoring, options)
    progress = Progress(scoring.quiet)
    command = ("irtfish", "score", "DIR" if isinstance(fit, Fit) else os.fspath(fit))
    fit = fit if isinstance(fit, Fit) else read_fit(fit, without=BULKY_PARTS)
    if out is not None:
        _check_target(Path(out), data, scoring.overwrite)
        if fit.scale.sufficient:
            _check_target(table_path(out), data, scoring.overwrite)
    with stoppable(), using_cores(scoring.cores) as cores:
        with progress.stage("reading", "Reading the data"):
            responses = read_coded(
                data,
                fit.data.coding,
                variables=fit.scale.design.numeric,
                factors=list(fit.scale.design.levels),
                command=command,
                other_options=[*as_arguments(scoring), *([f"--out={out}"] if out else [])],
                **reading,
            )
        for notice in responses.notices:
            progress.notice(notice)
        with progress.stage("scoring", "Scoring"), workers(cores, progress) as pool:
            scores = score_persons(fit, responses, scoring, pool)
        for notice in scores.notices:
            progress.notice(notice)
        if out is not None:
            with (
                progress.stage("writing", "Writing the scores"),
                new_file(out, scoring.overwrite) as new,
            ):
                write_table(scores.persons, new)
                if scores.table is not None:
                    with new_file(table_path(out), scoring.overwrite) as beside:
                        write_table(scores.table, beside)
    return scores
