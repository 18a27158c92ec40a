"""Rank finished fits of the same data."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from irtfish.errors import InputError
from irtfish.fitting.job import named_choices
from irtfish.options import Modelling, Running, take
from irtfish.reporting.publish import publish
from irtfish.results.comparison import Comparison, built_in, rank
from irtfish.results.fit import Fit
from irtfish.results.folders import Result, check_labels, read_result
from irtfish.system.host import stoppable
from irtfish.system.progress import Progress
from irtfish.system.writing import FilePath, check_writable

ResultOrFolder = Result | FilePath


@dataclass(frozen=True)
class _Entry:
    label: str
    folder: str  # its last name, or "" for an object
    outcome: Fit | str  # or why there is no fit


def _label(fit: Fit) -> str:
    if not built_in(fit):
        return fit.model
    return named_choices([fit.model], take(Modelling, fit.run.options))[0].label


def _entries(label: str | None, given: ResultOrFolder) -> list[_Entry]:
    folder = given.name if isinstance(given, Path) else ""
    result = given if isinstance(given, Fit | Comparison) else read_result(given)
    if isinstance(result, Fit):
        return [_Entry(label, "", result) if label else _Entry(_label(result), folder, result)]
    outcomes: dict[str, Fit | str] = {**result.fits, **result.failures}
    if label:
        return [_Entry(f"{label}-{name}", "", outcomes[name]) for name in outcomes]
    return [_Entry(name, folder and f"{folder}-{name}", outcomes[name]) for name in outcomes]


def _labelled(entries: list[_Entry]) -> dict[str, Fit | str]:
    """Fits of one model go by their folders' names, or failing that by numbers."""
    uses = Counter(entry.label for entry in entries)
    found: dict[str, Fit | str] = {}
    for entry in entries:
        stem = entry.folder if uses[entry.label] > 1 and entry.folder else entry.label
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        found[next(name for name in names if name not in found)] = entry.outcome
    return found


def _sources(given: Iterable[Any]) -> dict[Any, str | None]:
    """Each distinct folder or object, with any label that the caller gave it."""
    found: dict[Any, str | None] = {}
    for source in given:
        if isinstance(source, Mapping):
            found |= {key: str(label) for label, one in source.items() for key in _sources([one])}
        elif isinstance(source, list | tuple):
            found |= _sources(source)
        elif isinstance(source, str | os.PathLike):
            found[Path(source).expanduser().resolve()] = None
        elif isinstance(source, Fit | Comparison):
            found[source] = None
        else:
            raise InputError(f"Only fits and result folders can be compared, not a {type(source)}.")
    return found


def compare(
    *fits: ResultOrFolder | Iterable[ResultOrFolder] | Mapping[str, ResultOrFolder],
    out: FilePath | None = None,
    report: bool = True,
    overwrite: bool = False,
    quiet: bool = False,
) -> Comparison:
    """Rank Fit objects or result folders. A comparison stands for all its models.

    A dictionary gives them labels of your own. With `out`, writes a folder like that of
    `fit(model="all")`, which holds a copy of each fit.
    """
    running, sources = Running(report=report, overwrite=overwrite, quiet=quiet), _sources(fits)
    if out is not None:
        target = Path(out).expanduser().resolve()
        for folder in (source for source in sources if isinstance(source, Path)):
            if target.is_relative_to(folder) or folder.is_relative_to(target):
                raise InputError(f"Writing to {out} would disturb {folder}. Give another --out.")
        check_writable(out, running.overwrite)
    with stoppable(), threadpool_limits(1):
        entries = [entry for source, label in sources.items() for entry in _entries(label, source)]
        found = _labelled(entries)
        if len(found) < 2:
            raise InputError("A comparison needs at least two different fits.")
        check_labels(list(found))
        result = rank(
            {label: fit for label, fit in found.items() if isinstance(fit, Fit)},
            {label: why for label, why in found.items() if isinstance(why, str)},
        )
        if out is not None:
            publish(result, out, running.overwrite, running.report, Progress(running.quiet))
    return result
