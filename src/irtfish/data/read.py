"""Read data into coded, collapsed responses: afresh for a fit, or by a fit's stored coding."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from irtfish.core.ratings import without_persons
from irtfish.data.anchored import anchors_alone
from irtfish.data.answers import without_absentees
from irtfish.data.arrange import Arranged, arrange
from irtfish.data.assemble import assembled
from irtfish.data.cells import plain
from irtfish.data.codebook import Codebook, read_codebook, right_answers
from irtfish.data.coded import Coding, Item, Responses
from irtfish.data.coherence import screen_correlations, screen_links
from irtfish.data.conditioning import COMPONENT
from irtfish.data.key import keyed_items
from irtfish.data.layout import laid_out, report_strings, report_transposed
from irtfish.data.options import Reading
from irtfish.data.plan import CodingPlan, plan_items
from irtfish.data.problems import MOST_NAMED, Problems
from irtfish.data.raw_table import RawTable
from irtfish.data.recode import names_no_item, recoded
from irtfish.data.roles import abridged, assign_roles, matching
from irtfish.data.screening import UNWEIGHTED, WEIGHT_NAME
from irtfish.data.sources import Source, read_table
from irtfish.data.strays import report_strays
from irtfish.data.survey import design_columns
from irtfish.data.variables import ranges_of, without_incomplete
from irtfish.errors import InputError
from irtfish.wording import listed


def read_responses(
    source: Source,
    reading: Reading,
    *,
    variables: Sequence[str] = (),
    factors: Sequence[str] = (),
    curves_may_fall: bool = False,
    one_trait: bool = True,
    whole_scales: bool = False,
    anchors: Mapping[str, Sequence[str]] = MappingProxyType({}),
    only_anchors: bool = False,
    known: Sequence[Item] = (),
    earlier: Coding | None = None,
    command: Sequence[str] = ("irtfish", "fit"),
    other_options: Sequence[str] = (),
) -> Responses:
    """Read, code and screen responses, or raise one InputError with all that is wrong.

    `variables` and `factors` are columns that describe persons; factors are always categorical.
    `curves_may_fall` admits reversed items. `anchors` link the forms that they are in, and stay
    however they were answered; each comes with the codes of its thresholds, where it has any.
    With `only_anchors`, no other column is an item.
    Items in `known` keep those codes, and the items of an `earlier` fit are reversed and split as
    they were there. A refusal ends with `command`, the path, `other_options` and the mended
    reading options, which have been tried if they need nothing from the user.
    Without `one_trait`, the items may form scales that run against each other. With
    `whole_scales`, an item keeps an end category of the common scale that nobody chose.
    """
    table = read_table(source, reading)
    codebook = read_codebook(reading)
    problems = Problems(reading, _command(command, source, other_options))
    codes = [*(code for item in known for code in item.codes), *chain(*anchors.values())]
    while True:
        try:
            data = _arranged(table, codebook, codes, variables, factors, problems)
            if data:
                data = anchors_alone(data, anchors, problems) if only_anchors else data
                plan = plan_items(
                    data,
                    problems.reading,
                    codebook,
                    known,
                    anchors,
                    earlier,
                    whole_scales,
                    problems,
                )
                responses = _screened(data, plan, anchors, curves_may_fall, one_trait, problems)
                if responses and not problems and not problems.mending:
                    return responses
        except InputError as error:
            if problems or not problems.mending:
                raise
            problems.add(str(error))
        if not problems.next_round():
            raise problems.error()


def _arranged(
    table: RawTable,
    codebook: Codebook,
    codes: Sequence[str],
    variables: Sequence[str],
    factors: Sequence[str],
    problems: Problems,
) -> Arranged | None:
    """The persons and their recoded answers; None if the table must be turned first."""
    reading = problems.reading
    table = laid_out(table, reading)
    if not (
        reading.transpose
        or reading.id
        or reading.items
        or reading.long
        or reading.count
        or reading.rater
    ):
        report_transposed(table, problems)
        if problems:
            return None
    roles = assign_roles(table, reading, variables, factors, codebook.rows, codebook.columns)
    problems.takes_id = roles.id is None or roles.id == table.row_names
    data = arrange(table, roles, reading, problems)
    if roles.id and not roles.long and reading.id is None:
        problems.notices.append(f"Took column {roles.id} as the persons' IDs.")
    problems.names = {*table.columns, *data.left_out, *(item.name for item in data.items)}
    _note_left_out(data.left_out, problems)
    literal = {
        *map(plain, [*reading.levels, *codes]),
        *chain(*map(right_answers, codebook.key.values())),
    }
    items, changed, unused = recoded(
        data.items, reading.recode, problems.names, codebook.key, literal, problems
    )
    if misnamed := [entry for entry in unused if names_no_item(entry, problems.names)]:
        raise InputError(f"--recode has {listed(misnamed)}, but the data have no such item.")
    if unused:
        problems.notices.append(
            f"No response that is not scored by a key matches {listed(unused)} of --recode."
        )
    return without_incomplete(replace(data, items=items, recoded=changed), reading, problems, {})


def _screened(
    data: Arranged,
    plan: CodingPlan,
    anchors: Mapping[str, Sequence[str]],
    curves_may_fall: bool,
    one_trait: bool,
    problems: Problems,
) -> Responses | None:
    """The responses, which stand only if no problem was found; None if there are too few items."""
    reading, roles = problems.reading, data.roles
    items = tuple(scale.item for scale in plan.scales)
    names = [item.name for item in items]
    if len(items) < (1 if roles.rater else 2):  # One score from each of two raters will do.
        if not (reading.strings or roles.long):
            report_strings(data.table, problems)
        if not problems:
            found = f"only {names[0]} is left" if names else "none is left"
            text = f"At least two items with varying responses are needed, but {found}."
            text = "No column holds ratings that vary." if roles.rater else text
            problems.add(" ".join([text, *problems.notices]))
        return None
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
        recode=reading.recode,
        recoded=tuple(name for name in data.recoded if name in used),
        missing_covariates=reading.missing_covariates,
        incomplete=0 if data.incomplete is None else data.persons_in(data.incomplete.nonzero()[0]),
        id=roles.id,
        long=roles.long,
        count=roles.count,
        rater=roles.rater,
        design_columns=tuple(matching(design_columns(reading), roles.aside)),
        left_out=(
            *data.left_out,
            *roles.aside,
            *(item.name for item in data.items if item.name not in used),
        ),
    )
    responses = assembled([scale.answers for scale in plan.scales], coding, data, reading, problems)
    if not problems.hopeless and len(items) > 1:
        as_given = without_persons(responses.patterns)
        screen_correlations(as_given, plan, curves_may_fall, one_trait, problems)
    screen_links(responses.patterns, names, anchors, reading.equivalent_groups, problems)
    coding = replace(responses.coding, variables=ranges_of(responses.variables))
    keyed = keyed_items([scale.answers for scale in plan.scales], plan.key)
    notices = problems.all_notices()
    return replace(responses, coding=coding, notices=notices, codebook=plan.codebook, keyed=keyed)


def read_coded(
    source: Source,
    coding: Coding,
    *,
    variables: Sequence[str] = (),
    factors: Sequence[str] = (),
    by: Sequence[str] = (),
    command: Sequence[str] = ("irtfish", "score"),
    other_options: Sequence[str] = (),
    **options: Any,
) -> Responses:
    """Code any of a fit's items as the fit did, without screening. The result has all its items.

    `options` are the reading options in SCORING_READING. The columns `by` are carried too.
    """
    given = Reading(**options)
    table = laid_out(read_table(source, given), given)
    columns = table.columns
    long = given.long or (coding.long if set(coding.long) <= set(columns) else ())
    usable = columns.keys() - given.exclude
    if given.rater and not coding.rater:
        raise InputError("The fit has no raters. Drop --rater.")
    if coding.rater and not (given.rater or coding.rater in usable):
        raise InputError(
            f"The fit allows for its raters, but the data have no column {coding.rater}. Name the "
            "column that says who gave the ratings in --rater."
        )
    reading = replace(
        given,
        rater=given.rater or coding.rater,
        id=given.id or (coding.id if coding.id in usable and not long else None),
        long=long,
        count=coding.count if coding.count in usable else None,
        missing=(*coding.missing, *given.missing),
        levels=coding.levels,
        conditioning=tuple(coding.conditioning.get("columns", ())),
        carry=(*(name for name in coding.design_columns if name in usable), *given.carry, *by),
    )
    variables = [name for name in variables if not (reading.conditioning and COMPONENT in name)]
    if given.missing_covariates == Reading.missing_covariates:
        stored: Any = coding.missing_covariates
        reading = replace(reading, missing_covariates=stored)
    roles = assign_roles(table, reading, variables, factors, spoken_for=coding.category_of)
    problems = Problems(given, _command(command, source, other_options))
    data = arrange(table, roles, reading, problems)

    strings = "If each character of a column is one response, give --strings."
    if not table.named and not columns.keys() >= coding.category_of.keys():
        if given.strings:
            strings = "Strings must have one character for each of item1, item2 and so on."
        raise InputError(
            "The columns have no names, so nothing says which of the fit's items they are. "
            f"Name them in a header: {listed(coding.category_of)}. {strings}"
        )
    ignored = {*coding.left_out, *coding.variables, coding.id}
    others = [item.name for item in data.items if item.name not in coding.category_of]
    first = next(iter(columns.values()))
    if len(others) == len(data.items) and not coding.category_of.keys().isdisjoint(first.texts):
        problems.add("The fit's items are in rows here. Add --transpose, or --long for long data.")
    elif others and len(others) == len(data.items):
        problems.add(
            f"The fit has no item named {listed(others)}; its items are "
            f"{listed(coding.category_of)}. Correct the names. {strings}"
        )
    elif unknown := [name for name in others if name not in ignored]:
        problems.add(
            f"The fit has no item named {listed(unknown)}; its items are "
            f"{listed(coding.category_of)}. Correct the names, name an ID column in --id, or leave "
            "columns out with --exclude.",
            exclude=unknown,
        )
    _note_left_out([*data.left_out, *others], problems)
    present = [item for item in data.items if item.name in coding.category_of]
    literal = set(chain(*coding.category_of.values()))
    names = {*coding.category_of, *coding.left_out, *columns}
    present, _, _ = recoded(present, coding.recode, names, coding.key, literal, problems)
    data = without_incomplete(replace(data, items=present), reading, problems, coding.variables)
    present = data.items
    strays = {i.name: i.counts.keys() - coding.category_of[i.name].keys() for i in present}
    present = report_strays(present, strays, "categories that their item had in the fit", problems)
    if coding.omitted == "wrong":
        present = without_absentees(present, len(data.ids))

    responses = assembled(present, coding, data, reading, problems)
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
        shown = (
            abridged(names, problems.names) if len(names) > MOST_NAMED and problems.names else names
        )
        problems.notices.append(f"Did not use {listed(shown, most=MOST_NAMED)}.")
    if not problems.reading.weight and (weights := list(filter(WEIGHT_NAME.fullmatch, names))):
        problems.notices.append(
            f"{listed(weights, most=3)} may hold sampling weights. {UNWEIGHTED}"
        )
