"""Scores for new persons, from a fit's stored table or from a bank."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from irtfish.analysis.checks.result import TRAIT_NAME
from irtfish.analysis.sum_scores import HIGHEST_SUM
from irtfish.core.dataset import Dataset
from irtfish.data.coded import Responses
from irtfish.errors import InputError
from irtfish.options import Scoring
from irtfish.scoring.calibration import Calibration
from irtfish.scoring.estimates import estimates
from irtfish.scoring.forms import Forms, sum_score_table
from irtfish.scoring.persons import (
    DIGITS,
    Columns,
    fit_statistics,
    joined,
    part_jobs,
    person_table,
    side_by_side,
    with_carried,
    with_ratings,
)
from irtfish.scoring.plausible import MOST_SETS, PlausibleValues
from irtfish.scoring.retests import classification
from irtfish.scoring.units import Units
from irtfish.system.tables import rounded
from irtfish.system.workers import Workers

_NEGLIGIBLE_FACTOR = 1.05  # A 95% interval that is so much too narrow still covers 94%.


@dataclass(frozen=True, eq=False)
class Scores:
    persons: pd.DataFrame
    table: pd.DataFrame | None  # from sum score to scale, for each form that is not too long
    trusted: bool  # the verdict on the fit
    notices: tuple[str, ...]
    forms: pd.DataFrame  # each form's items
    classification: pd.DataFrame | None  # its accuracy and consistency at the cuts


def _refuse_plausible(responses: Responses, scoring: Scoring) -> None:
    if scoring.plausible > MOST_SETS:
        raise InputError(f"--plausible can be at most {MOST_SETS}.")
    if scoring.plausible and responses.row_counts is not None and responses.row_counts.max() > 1:
        raise InputError(
            f"Plausible values need a row for each person, but column {responses.coding.count} "
            "counts several in a row. They would all share one value. Repeat each row that often."
        )


def _tables(
    calibration: Calibration, forms: Forms, units: Units, pool: Workers
) -> tuple[pd.DataFrame | None, list[str]]:
    """Those of each form's items on each trait, in one, and a notice if any are lacking."""
    structure, labels, jobs = calibration.table.structure, [], []
    if structure.n_testlets:
        return None, ["With testlets, there are no Warm's estimates and no table of sum scores."]
    if calibration.scale.rating:
        return None, ["With raters, a sum score depends on who gave it, so there is no table."]
    for trait, name in enumerate(calibration.scale.sets.trait_names):
        alone = calibration.of_trait(trait)
        for number, items in enumerate(forms.items, start=1):
            if len(given := np.flatnonzero(np.isin(structure.items_of(trait), items))):
                labels.append({"form": number} | ({TRAIT_NAME: name} if name else {}))
                jobs.append(partial(sum_score_table, alone.take_items(given), units))
    found = zip(pool.run(jobs), labels, strict=True)
    tables = [table.assign(**label) for table, label in found if table is not None]
    notice = f"Under this model, a form whose sum score can exceed {HIGHEST_SUM} gets no table."
    whole = pd.concat(tables, ignore_index=True) if tables else None
    return whole, [notice] if len(tables) < len(jobs) else []


def score_persons(
    calibration: Calibration, responses: Responses, scoring: Scoring, pool: Workers
) -> Scores:
    _refuse_plausible(responses, scoring)
    scale, suffixes = calibration.scale, calibration.scale.sets.suffixes
    units, dataset = Units.of(scale.ratio, scoring), scale.design.dataset(responses)
    scored, merged_into = dataset.merged_by_score(scale.sufficient)
    plausible = None
    if scoring.plausible:
        plausible = PlausibleValues(calibration, responses, merged_into, scoring)

    def work(part: Dataset, offset: int) -> Columns:
        if plausible:
            plausible.add(part, offset)
        return side_by_side(estimates(calibration, units, part), suffixes)

    columns, decisions = joined(pool.run(part_jobs(work, scored))), None
    if units.cuts:
        decisions = classification(calibration, units, scored, columns, scoring.seed)
    columns = {name: x[merged_into] for name, x in columns.items()}
    labels = {f"band{x}": columns.pop(f"band{x}") for x in suffixes} if units.cuts else {}
    if scoring.person_fit:
        columns |= joined(pool.run(fit_statistics(calibration.table, dataset, suffixes)))
    persons, forms = person_table(responses, columns), Forms.given(responses.patterns)
    if plausible:
        values = rounded(units.reported(units.natural(plausible.values)), DIGITS)
        sets = [
            {f"pv{n}": x for n, x in enumerate(of_trait, 1)} for of_trait in values.swapaxes(0, 1)
        ]
        persons = persons.join(pd.DataFrame(side_by_side(sets, suffixes)))
    for name, label in (labels | {"form": np.where(forms.form_of, forms.form_of, -1)}).items():
        by_person = np.r_[label, -1][responses.pattern_of]
        persons[name] = pd.arrays.IntegerArray(by_person, by_person < 0)
    persons = with_carried(with_ratings(persons, responses, scale.rating), responses)
    table, notices = _tables(calibration, forms, units, pool)
    for problem in calibration.problems[:1]:
        notices.append(f"The fit is not trusted, so neither are these scores. {problem}")
    if scale.rating and scale.rating.sd_factor > _NEGLIGIBLE_FACTOR:
        notices.append(
            f"A person's ratings depend on each other, which makes the errors "
            f"{scale.rating.sd_factor:.2f} times as large. Only sd_corrected allows for that."
        )
    if falling := scale.falling_items:
        notices.append(f"There are no Warm's estimates, as the curve of {falling[0]} falls.")
    trusted = not calibration.problems
    return Scores(
        persons, table, trusted, tuple(notices), forms.table(calibration.items), decisions
    )
