"""Score new persons, or describe a short form, from a finished fit or a bank of item values."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from irtfish.api.outputs import check_targets, write_tables
from irtfish.data.coded import Item, Responses
from irtfish.data.options import BANK_READING, SCORING_READING, Reading
from irtfish.data.read import read_coded, read_responses
from irtfish.data.roles import matching
from irtfish.data.sources import Source
from irtfish.errors import InputError
from irtfish.linking.bank import Bank, read_bank, refuse_banking
from irtfish.linking.reading import is_fit
from irtfish.options import FORM_SCORING, Banking, Scoring, as_arguments, flag, refuse_unknown, take
from irtfish.results.files import BULKY_PARTS, read_fit
from irtfish.results.fit import Fit
from irtfish.scoring.calibration import Calibration
from irtfish.scoring.new_persons import Scores, score_persons
from irtfish.scoring.short_forms import Form, short_form
from irtfish.scoring.units import Units
from irtfish.system.host import stoppable
from irtfish.system.progress import Progress
from irtfish.system.threads import using_cores
from irtfish.system.workers import workers
from irtfish.system.writing import FilePath
from irtfish.wording import listed


def _source(given: Fit | FilePath, banking: Banking) -> Fit | Bank:
    if isinstance(given, Fit):
        refuse_banking("this", banking)
        return given
    path = os.path.expanduser(given)  # noqa: PTH111  Path.expanduser raises where there is no home
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"There is no result folder and no file of item values called {given}.")
    if not is_fit(path):
        return read_bank(path, banking)
    refuse_banking(path, banking)
    return read_fit(path.removesuffix("parameters.csv") or ".", without=BULKY_PARTS)


def _read(
    source: Fit | Bank, data: Source, reading: dict[str, Any], **typed: Sequence[str]
) -> tuple[Calibration, Responses]:
    """`typed` is the command, for a refusal to repeat."""
    context: dict[str, Any] = typed
    if isinstance(source, Fit):
        for name in reading.keys() - set(SCORING_READING):
            if reading[name] != getattr(Reading, name):
                raise InputError(f"The fit knows how its items are coded. Drop {flag(name)}.")
        design, coding = source.scale.design, source.data.coding
        context |= {"variables": design.numeric, "factors": list(design.levels)}
        return Calibration.of_fit(source), read_coded(data, coding, **context, **reading)
    if reading.get("rater"):
        raise InputError("A bank has no severities. Drop --rater, or score from a result folder.")
    responses = read_responses(
        data,
        Reading(**reading),
        curves_may_fall=source.model.curves_may_fall,
        anchors=source.file.step_codes,
        only_anchors=True,
        known=source.file.items,
        **context,
    )
    source.file.refuse_other_split(responses.coding.split)
    source.refuse_doubtful_codes(responses.items)
    notices = (*source.notices, *responses.notices)
    return Calibration.of_bank(source, responses.items), replace(responses, notices=notices)


def score(
    fit: Fit | FilePath,
    data: Source,
    out: FilePath | None = None,
    **options: Any,
) -> Scores:
    """Score persons on any of the items of a fit or a bank. Needs no Stan.

    `fit` is a Fit, a result folder, or a CSV file of item values. `options` are those of
    `irtfish score`.
    """
    reading = {name: options.pop(name) for name in BANK_READING if name in options}
    refuse_unknown(options, Banking, Scoring)
    banking, scoring = take(Banking, options), take(Scoring, options)
    progress, source = Progress(scoring.quiet), _source(fit, banking)
    Units.of(False, scoring)  # Refuses a bad scale or cut before the data are read.
    if out is not None:
        names = ["", "table", "forms", *["classification"] * bool(scoring.cut)]
        inputs = fit, data, reading.get("key"), reading.get("codebook")
        check_targets(out, names, inputs, scoring.overwrite)
    with stoppable(), using_cores(scoring.cores) as cores:
        with progress.stage("reading", "Reading the data"):
            command = ("irtfish", "score", "DIR" if isinstance(fit, Fit) else os.fspath(fit))
            others = [
                *as_arguments(banking),
                *as_arguments(scoring),
                *([f"--out={out}"] if out else []),
            ]
            calibration, responses = _read(
                source, data, reading, command=command, other_options=others
            )
        for notice in responses.notices:
            progress.notice(notice)
        with progress.stage("scoring", "Scoring"), workers(cores, progress) as pool:
            scores = score_persons(calibration, responses, scoring, pool)
        for notice in scores.notices:
            progress.notice(notice)
        if out is not None:
            with progress.stage("writing", "Writing the scores"):
                tables = {name: getattr(scores, name or "persons") for name in names}
                write_tables(out, tables, scoring.overwrite)
    return scores


def _with_levels(items: Sequence[Item], levels: tuple[str, ...]) -> tuple[Item, ...]:
    """The user's codes for the items that have as many categories, and count them from 0."""
    from_zero = tuple(map(str, range(len(levels))))
    if levels and all(item.codes != from_zero for item in items):
        raise InputError(f"No item has {len(levels)} categories that lack codes. Drop --levels.")
    return tuple(replace(x, codes=levels) if x.codes == from_zero else x for x in items)


def form(
    fit: Fit | FilePath,
    items: str | Sequence[str] = (),
    out: FilePath | None = None,
    levels: str | Sequence[str] = (),
    **options: Any,
) -> Form:
    """The sum-score table and the precision of some of the items of a fit or a bank.

    `items` are names or patterns, and by default all. `options` are those of `irtfish form`.
    """
    refuse_unknown(options.keys() - set(FORM_SCORING), Banking)
    scoring, source = take(Scoring, options), _source(fit, take(Banking, options))
    if out is not None:
        check_targets(out, ["", "precision"], [fit], scoring.overwrite)
    with stoppable(), using_cores(1):
        if isinstance(source, Fit):
            calibration = Calibration.of_fit(source)
        else:
            calibration = Calibration.of_bank(source, source.items)
            for notice in source.notices:
                Progress(scoring.quiet).notice(notice)
        reading = take(Reading, {"items": items, "levels": levels})
        calibration = replace(calibration, items=_with_levels(calibration.items, reading.levels))
        names, patterns = [item.name for item in calibration.items], reading.items
        if unknown := [pattern for pattern in patterns if not matching([pattern], names)]:
            raise InputError(f"--items names {listed(unknown)}, but the items are {listed(names)}.")
        chosen = np.flatnonzero(np.isin(names, matching(patterns or ["*"], names)))
        units = Units.of(calibration.scale.ratio, scoring)
        found = short_form(
            calibration,
            chosen,
            units,
            scoring.seed,
            source.items if isinstance(source, Fit) else None,
        )
        if out is not None:
            write_tables(out, {"": found.table, "precision": found.precision}, scoring.overwrite)
    return found
