"""Read data into coded, collapsed responses: afresh for a fit, or by a fit's stored coding."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from irtfish.core.arrays import Ints
from irtfish.data.answers import Answers, without_absentees
from irtfish.data.arrange import Arranged, arrange
from irtfish.data.coded import Coding, Item, Responses
from irtfish.data.coherence import screen_correlations, screen_links
from irtfish.data.collapse import collapse, indicators, structure_of
from irtfish.data.options import Reading
from irtfish.data.plan import plan_items
from irtfish.data.problems import Problems
from irtfish.data.roles import assign_roles
from irtfish.data.sources import Source, read_table
from irtfish.data.strays import report_strays
from irtfish.data.variables import ranges_of, read_variables
from irtfish.errors import InputError
from irtfish.system.threads import spread
from irtfish.wording import counted, listed


def read_responses(
    source: Source,
    reading: Reading,
    *,
    variables: Sequence[str] = (),
    factors: Sequence[str] = (),
    curves_may_fall: bool = False,
    anchors: Mapping[str, Sequence[str]] = MappingProxyType({}),
    known: Sequence[Item] = (),
    command: Sequence[str] = ("irtfish", "fit"),
    other_options: Sequence[str] = (),
) -> Responses:
    """Read, code and screen responses, or raise one InputError with all that is wrong.

    `variables` and `factors` are columns that describe persons; factors are always categorical.
    `curves_may_fall` admits reversed items. `anchors` link the forms that they are in, and stay
    however they were answered; each comes with the codes of its thresholds, where it has any.
    Items in `known` keep those codes. A refusal ends with `command`, the path, `other_options`
    and the mended reading options.
    """
    table = read_table(source, reading)
    roles = assign_roles(table, reading, variables, factors)
    problems = Problems(reading, _command(command, source, other_options))
    problems.takes_id = roles.id is None or roles.id == table.row_names
    data = arrange(table, roles, reading, problems)
    if roles.id and not roles.long and reading.id is None:
        problems.notices.append(f"Took column {roles.id} as the persons' IDs.")
    _note_left_out(data.left_out, problems)
    plan = plan_items(data, reading, known, anchors, problems)

    items = tuple(scale.item for scale in plan.scales)
    names = [item.name for item in items]
    if len(items) < 2:
        if not problems:
            found = f"only {names[0]} is left" if names else "none is left"
            text = f"At least two items with varying responses are needed, but {found}."
            problems.add(" ".join([text, *problems.notices]))
        raise problems.error()
    used = set(names)
    coding = Coding(
        items=items,
        category_of={scale.name: scale.category_of for scale in plan.scales},
        missing=reading.missing,
        omitted=reading.omitted,
        key=plan.key,
        reverse=plan.reverse,
        levels=plan.levels,
        split=reading.split,
        id=roles.id,
        long=roles.long,
        count=roles.count,
        left_out=(*data.left_out, *(item.name for item in data.items if item.name not in used)),
    )
    responses = _coded([scale.answers for scale in plan.scales], coding, data, reading, problems)
    if not problems.hopeless:
        screen_correlations(responses.patterns, plan, curves_may_fall, problems)
    screen_links(responses.patterns, names, anchors, reading.equivalent_groups, problems)
    if problems:
        raise problems.error()
    coding = replace(coding, variables=ranges_of(responses.variables))
    return replace(responses, coding=coding, notices=problems.all_notices())


def read_coded(
    source: Source,
    coding: Coding,
    *,
    variables: Sequence[str] = (),
    factors: Sequence[str] = (),
    command: Sequence[str] = ("irtfish", "score"),
    other_options: Sequence[str] = (),
    **options: Any,
) -> Responses:
    """Code any of a fit's items as the fit did, without screening. The result has all its items.

    `options` are the reading options in SCORING_READING.
    """
    given = Reading(**options)
    table = read_table(source, given)
    columns = table.columns
    long = given.long or (coding.long if set(coding.long) <= set(columns) else ())
    usable = columns.keys() - given.exclude
    reading = replace(
        given,
        id=given.id or (coding.id if coding.id in usable and not long else None),
        long=long,
        count=coding.count if coding.count in usable else None,
        missing=(*coding.missing, *given.missing),
        levels=coding.levels,
    )
    roles = assign_roles(table, reading, variables, factors, spoken_for=coding.category_of)
    problems = Problems(given, _command(command, source, other_options))
    data = arrange(table, roles, reading, problems)

    if not table.named and not columns.keys() >= coding.category_of.keys():
        raise InputError(
            "The columns have no names, so nothing says which of the fit's items they are. "
            f"Name them in a header: {listed(coding.category_of)}."
        )
    ignored = {*coding.left_out, *coding.variables, coding.id}
    others = [item.name for item in data.items if item.name not in coding.category_of]
    if unknown := [name for name in others if name not in ignored]:
        problems.add(
            f"The fit has no item named {listed(unknown)}; its items are "
            f"{listed(coding.category_of)}. Correct the names, name an ID column in --id, or leave "
            "columns out with --exclude.",
            exclude=unknown,
        )
    _note_left_out([*data.left_out, *others], problems)
    present = [item for item in data.items if item.name in coding.category_of]
    strays = {i.name: i.counts.keys() - coding.category_of[i.name].keys() for i in present}
    present = report_strays(present, strays, "categories that their item had in the fit", problems)
    if coding.omitted == "wrong":
        present = without_absentees(present, len(data.ids))

    responses = _coded(present, coding, data, reading, problems)
    if problems:
        raise problems.error()
    if len(present) < len(coding.items):
        problems.notices.append(f"The data have {len(present)} of the {len(coding.items)} items.")
    return replace(responses, notices=problems.all_notices())


def _command(start: Sequence[str], source: Source, options: Sequence[str]) -> list[str] | None:
    """The user's command without the reading options; None for data in memory."""
    if isinstance(source, pd.DataFrame | np.ndarray):
        return None
    return [*start, os.fspath(source), *options]


def _note_left_out(names: Sequence[str], problems: Problems) -> None:
    if names:
        problems.notices.append(f"Did not use {listed(names, most=40)}.")


def _coded(
    present: Sequence[Answers], coding: Coding, data: Arranged, reading: Reading, problems: Problems
) -> Responses:
    """Apply the coding to the items that are present, and collapse the persons."""
    chosen = indicators(structure_of(coding.items), _categories(present, coding), len(data.ids))
    counted_in = np.diff(chosen.indptr) > 0
    if len(silent := data.ids[~counted_in]):
        who = listed(silent) if len(silent) <= 5 else f"first {silent[0]}"
        problems.notices.append(
            f"Left out {counted(len(silent), 'person')} with no response ({who})."
        )
    if data.row_counts is not None:
        counted_in &= data.row_counts > 0
    if not counted_in.any():
        if not problems:
            problems.add("Nobody in the data responded to any item.")
        raise problems.error()
    people = read_variables(data, reading, counted_in, problems, coding.variables)
    patterns, variables, pattern_of, digest = collapse(
        coding.items, chosen, data.row_counts, people
    )
    return Responses(
        coding.items, patterns, variables, data.ids, pattern_of, data.row_counts, coding, digest
    )


def _categories(present: Sequence[Answers], coding: Coding) -> list[tuple[Ints, Ints]]:
    """For each of the coding's items, the persons who responded and their categories."""
    coded = spread(lambda item: item.coded(coding.category_of[item.name]), present)
    by_name = dict(zip((item.name for item in present), coded, strict=True))
    nobody = np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int8)
    return [by_name.get(item.name, nobody) for item in coding.items]
