"""The table of `irtfish tabulate`: each trait's distribution in groups, with its errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats, Ints
from irtfish.data.cells import in_natural_order
from irtfish.data.coded import Responses
from irtfish.errors import InputError
from irtfish.options import Tabulating
from irtfish.scoring.calibration import Calibration
from irtfish.scoring.groups import Persons, group_statistics
from irtfish.scoring.units import Units
from irtfish.wording import listed

COLUMNS = ["trait", "by", "level", "statistic", "estimate", "se"]
_FEWEST_PERSONS, _FEWEST_CLUSTERS = 30, 3  # in a group, as large assessments require
_MOST_LEVELS = 500
_NO_VALUE = "(missing)"
Row = tuple[str, str, str, str, float, float]


@dataclass(frozen=True)
class _Estimates:
    values: Floats  # (statistics,) in reported units
    contrasts: Floats  # (contrasts, statistics) whose squares sum to their variances

    def less(self, other: "_Estimates") -> "_Estimates":
        return _Estimates(self.values - other.values, self.contrasts - other.contrasts)

    def rows(self, labels: tuple[str, str, str], statistics: Sequence[str]) -> list[Row]:
        errors = np.sqrt((self.contrasts**2).sum(axis=0))
        return [(*labels, *row) for row in zip(statistics, self.values, errors, strict=True)]


def _shares(percentiles: Sequence[str]) -> list[float]:
    shares = pd.to_numeric(pd.Series(percentiles, dtype=str), errors="coerce") / 100
    if not shares.between(0.001, 0.999).all():
        raise InputError(
            f"--percentiles takes numbers from 0.1 to 99.9, not {listed(percentiles)}."
        )
    return sorted(set(shares))


@dataclass(frozen=True)
class _Trait:
    """The responses to one trait's items."""

    persons: Persons
    pattern_of: Ints  # (persons in the file,) -1 for those who answered none of them
    responses: Responses
    shares: list[float]

    def estimates(self, members: np.ndarray, units: Units) -> _Estimates | None:
        """None if the members (persons in the file,) are too few to tell."""
        survey, counts = self.responses.survey, self.responses.row_counts
        weight = (
            survey.weight if survey else np.ones(len(members)) if counts is None else counts * 1.0
        )
        rows = np.flatnonzero(members & (self.pattern_of >= 0) & (weight > 0))
        n_clusters = len(np.unique(survey.cluster[rows])) if survey else np.inf
        if (
            len(rows) if survey else weight[rows].sum()
        ) < _FEWEST_PERSONS or n_clusters < _FEWEST_CLUSTERS:
            return None
        cuts = list(units.cut_traits.values())
        found = group_statistics(
            self.persons, self.pattern_of[rows], weight[rows], self.shares, cuts
        )
        if not found:
            return None
        influence = np.zeros((len(members), len(found[0])))
        influence[rows] = found[1]
        contrasts = survey.contrasts(influence) if survey else np.sqrt(weight)[:, None] * influence
        place = np.arange(len(found[0]))
        on_trait = place < len(place) - len(cuts)
        factor = np.where(on_trait, units.multiplier, 1)
        return _Estimates(
            units.offset * (on_trait & (place != 1)) + factor * found[0], factor * contrasts
        )


def _levels(column: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    levels = sorted(column.unique(), key=lambda level: (not level, in_natural_order(level)))
    if len(levels) > _MOST_LEVELS:
        raise InputError(
            f"Column {column.name} has {len(levels):,} different values, and the limit for --by is "
            f"{_MOST_LEVELS}. Cut it into a few bands."
        )
    return ((level or _NO_VALUE, (column == level).to_numpy()) for level in levels)


def _standardised(trait: _Trait, units: Units) -> Units:
    """So that all the persons have the offset as their mean, and the multiplier as their SD."""
    whole = trait.estimates(np.ones(len(trait.pattern_of), dtype=bool), Units(False, 0, 1, ()))
    if not whole:
        return units
    multiplier = units.multiplier / whole.values[1]
    return Units(False, units.offset - multiplier * whole.values[0], multiplier, units.cuts)


def tabulated_groups(
    calibration: Calibration,
    responses: Responses,
    by: Sequence[str],
    units: Units,
    options: Tabulating,
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the groups that were too small for it."""
    dataset, shares = calibration.scale.design.dataset(responses), _shares(options.percentiles)
    statistics = [
        "mean",
        "sd",
        *(f"p{100 * x:g}" for x in shares),
        *(f"share_above_{x:.15g}" for x in units.cuts),
    ]
    typical, rows, small = calibration.table.averaged(), list[Row](), list[str]()
    for number, name in enumerate(calibration.scale.sets.trait_names):
        part, index = dataset.take_items(typical.structure.items_of(number))
        place = np.full(len(dataset) + 1, -1)
        place[index] = np.arange(len(index))
        persons = Persons.under(typical.of_trait(number), part)
        trait = _Trait(persons, place[responses.pattern_of], responses, shares)
        reported = _standardised(trait, units) if options.standardise else units
        everyone = [("", np.ones(len(responses.ids), dtype=bool))]
        for column in ["", *by]:
            levels = _levels(responses.carried[column]) if column else everyone
            found = {level: trait.estimates(members, reported) for level, members in levels}
            small += [
                " ".join(filter(None, [name, column, x])) or "all" for x in found if not found[x]
            ]
            known = {level: estimates for level, estimates in found.items() if estimates}
            for level, estimates in known.items():
                rows += estimates.rows((name, column, level), statistics)
            first, *later = list(known) or [""]
            for level in later:
                labels = name, column, f"{level} vs {first}"
                rows += known[level].less(known[first]).rows(labels, statistics)
    return pd.DataFrame(rows, columns=COLUMNS), small
