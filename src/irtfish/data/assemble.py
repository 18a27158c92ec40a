"""Apply a coding to arranged data, and gather all that is known of each distinct pattern."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irtfish.core.arrays import Ints
from irtfish.core.ratings import folded
from irtfish.data.answers import Answers
from irtfish.data.arrange import Arranged, declared_missing
from irtfish.data.coded import Coding, Responses, structure_of
from irtfish.data.collapse import collapse, indicators
from irtfish.data.conditioning import components, conditioning_for, describe_conditioning
from irtfish.data.options import Reading
from irtfish.data.problems import Problems
from irtfish.data.roles import matching
from irtfish.data.survey import survey_of
from irtfish.data.variables import read_aside, read_variables
from irtfish.system.threads import spread
from irtfish.wording import counted, listed


def assembled(
    present: Sequence[Answers], coding: Coding, data: Arranged, reading: Reading, problems: Problems
) -> Responses:
    """Apply the coding to the items that are present, and collapse the persons."""
    chosen = indicators(structure_of(coding.items), _categories(present, coding), len(data.ids))
    rated = None
    if data.sheets:
        coding = replace(coding, raters=coding.raters or data.sheets.raters_of(chosen))
        rated = data.sheets.rated(chosen, coding.raters)
        chosen, data = folded(rated, chosen.shape[1]), data.by_person()
    counted_in = np.diff(chosen.indptr) > 0
    explained = counted_in if data.incomplete is None else counted_in | data.incomplete
    if len(silent := data.ids[~explained]):
        who = listed(silent) if len(silent) <= 5 else f"first {silent[0]}"
        problems.notices.append(
            f"Left out {counted(len(silent), 'person')} with no response ({who})."
        )
    if data.row_counts is not None:
        counted_in &= data.row_counts > 0
    if not counted_in.any():
        if not problems:
            lacking = "" if data.incomplete is None else " with a value of every covariate"
            problems.add(f"Nobody in the data{lacking} responded to any item.")
        raise problems.error()
    people = read_variables(data, reading, counted_in, problems, coding.variables)
    aside = read_aside(data, reading, problems)
    survey = survey_of(aside, reading, counted_in, data.ids, problems.notices)
    if reading.conditioning:
        missing = declared_missing(reading.missing, data.table.columns)
        if not coding.conditioning:
            names = matching(reading.conditioning, list(aside.columns))
            frame = aside[[name for name in names if name not in people]]
            found = conditioning_for(frame, counted_in, missing, data.roles.factors)
            coding = replace(coding, conditioning=dict(found))
            problems.notices.append(describe_conditioning(found))
        people = people.join(components(coding.conditioning, aside, missing))
    patterns, variables, pattern_of, digest = collapse(
        coding.items, chosen, data.row_counts, people, rated
    )
    digest += survey.digest if survey else ""
    parts = patterns, variables, data.ids, pattern_of, data.row_counts, coding, digest
    carried = aside[matching(reading.carry, list(aside.columns))]
    return Responses(coding.items, *parts, survey=survey, carried=carried)


def _categories(present: Sequence[Answers], coding: Coding) -> list[tuple[Ints, Ints]]:
    """For each of the coding's items, the persons who responded and their categories."""
    coded = spread(lambda item: item.coded(coding.category_of[item.name]), present)
    by_name = dict(zip((item.name for item in present), coded, strict=True))
    nobody = np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int8)
    return [by_name.get(item.name, nobody) for item in coding.items]
