"""Count responses within groups of persons who have similar scores.

A person who missed some items has the score scaled up to the whole test: the share of the points
open to them, times the points there are. Replicates miss the same items, so they share any bias.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irtfish.analysis.checks.panels import Panel, PanelData
from irtfish.analysis.checks.reference import ratio
from irtfish.core.arrays import Floats, Ints
from irtfish.core.structure import TestStructure

REST_GROUPS = 8  # enough to show the shape of a curve
SCORE_GROUPS = 6  # fewer, since double cancellation examines every three of them
_GROUP_PERSONS = 30  # about the fewest whose mean score is worth comparing


@dataclass(frozen=True)
class GroupCounts:
    """The counts of one data set. A stack of them has a leading axis."""

    by_rest: Ints  # (rows, REST_GROUPS) persons in each category, by their score on other items
    by_score: Ints  # (rows, SCORE_GROUPS) the same by their score on all items
    rest_sums: Floats  # (3, items) of the rest score, its square, and it times the item's score


def cut_points(values: Floats | Ints, counts: Floats | Ints, n_groups: int) -> Floats:
    """At most n_groups - 1 cuts between the ascending distinct values, for groups of like size."""
    if len(values) < 2:
        return np.zeros(0)
    if len(values) <= n_groups and counts.min() >= _GROUP_PERSONS:
        gaps = np.arange(len(values) - 1)
    else:
        below = np.cumsum(counts)[:-1, None] / counts.sum()
        gaps = np.unique(np.abs(below - np.arange(1, n_groups) / n_groups).argmin(axis=0))
    return np.asarray((values[gaps] + values[gaps + 1]) / 2)


def _cuts_for(scores: Floats, most_groups: int) -> Floats:
    n_groups = min(max(len(scores) // _GROUP_PERSONS, 2), most_groups)
    # Rounded, so that equal shares that were scaled by different factors stay together.
    values, counts = np.unique(scores.astype(np.float64).round(2), return_counts=True)
    return cut_points(values, counts, n_groups).astype(np.float32)


class _ScaledPanel:
    """A panel, with the factors that scale its scores up to the whole test."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        top = panel.structure.n_categories - 1
        item_top = top[panel.item] * panel.seen
        possible = panel.by_person(item_top)
        others = possible[panel.person] - item_top
        self.has_rest = panel.seen & (others > 0)
        self._scale = (top.sum() / possible).astype(np.float32)
        self._rest_scale = np.where(
            self.has_rest, (top.sum() - item_top) / np.maximum(others, 1), 0
        ).astype(np.float32)
        # A cell without a rest score is counted past the table's last row, and dropped there.
        first_row = np.where(
            self.has_rest, panel.structure.first_row[panel.item], panel.structure.n_rows
        )
        self.first_row = first_row.astype(np.int32)

    def sum_and_rest(self, scores: Ints) -> tuple[Floats, Floats]:
        """The score (persons,) and the rest score (cells), which is 0 where there is none."""
        total = self.panel.by_person(scores).astype(np.float32)
        return total * self._scale, (total[self.panel.person] - scores) * self._rest_scale


class Grouping:
    """Groups that are cut on the observed scores, and then applied to replicates alike."""

    def __init__(self, structure: TestStructure, panels: Sequence[Panel]) -> None:
        self._structure = structure
        self._panels = [_ScaledPanel(panel) for panel in panels]
        totals, rests, items = [], [], []
        for scaled in self._panels:
            observed = scaled.panel.observed
            total, rest, has_rest = map(
                observed.for_each_person, (*scaled.sum_and_rest(observed.scores), scaled.has_rest)
            )
            totals.append(total)
            rests.append(rest[has_rest])
            items.append(np.broadcast_to(scaled.panel.item, rest.shape)[has_rest])
        self._score_cuts = _cuts_for(np.concatenate(totals), SCORE_GROUPS)

        item = np.concatenate(items)
        ends = np.cumsum(np.bincount(item, minlength=structure.n_items))[:-1]
        by_item = np.split(np.concatenate(rests)[np.argsort(item, kind="stable")], ends)
        rest_cuts = np.full((REST_GROUPS - 1, structure.n_items), np.inf, dtype=np.float32)
        # (items, REST_GROUPS) The mean observed rest score of each group.
        self.rest_score = np.empty((structure.n_items, REST_GROUPS))
        for index, rest in enumerate(by_item):
            cuts = _cuts_for(rest, REST_GROUPS)
            rest_cuts[: len(cuts), index] = cuts
            group = np.searchsorted(cuts, rest)
            self.rest_score[index] = ratio(
                np.bincount(group, rest, REST_GROUPS), np.bincount(group, None, REST_GROUPS)
            )
        self._rest_cuts = [rest_cuts[:, panel.item] for panel in panels]

    def count(self, data: Sequence[PanelData]) -> GroupCounts:
        """`data` has an entry for each panel."""
        structure = self._structure
        shape = (structure.n_rows + int(structure.n_categories.max()), REST_GROUPS, SCORE_GROUPS)
        table = np.zeros(np.prod(shape), dtype=np.int64)
        rest_sums = np.zeros((3, structure.n_items))
        for scaled, cuts, answers in zip(self._panels, self._rest_cuts, data, strict=True):
            panel, scores = scaled.panel, answers.scores
            total, rest = scaled.sum_and_rest(scores)
            group = (rest > cuts).view(np.uint8).sum(axis=0, dtype=np.uint8)
            group *= SCORE_GROUPS
            group += (total > self._score_cuts[:, None]).sum(axis=0, dtype=np.uint8)[panel.person]
            cell = (scaled.first_row + scores) * (REST_GROUPS * SCORE_GROUPS) + group
            table += answers.tally(cell, len(table))
            weighted = answers.weighted(rest)
            rest_sums += [
                panel.by_item(term) for term in (weighted, weighted * rest, weighted * scores)
            ]
        counts = table.reshape(shape)[: structure.n_rows]
        by_rest, by_score = np.einsum("rgs->rg", counts), np.einsum("rgs->rs", counts)
        return GroupCounts(by_rest.astype(np.int32), by_score.astype(np.int32), rest_sums)


def item_rest_correlations(counts: GroupCounts, structure: TestStructure) -> Floats:
    """The stack of each item's correlation with its rest score (items,)."""
    totals = counts.by_rest.sum(axis=2, keepdims=True)
    persons, score, score_squared = score_sums(totals, structure)[..., 0]
    rest, rest_squared, product = counts.rest_sums.swapaxes(0, 1)
    rest_spread = persons * rest_squared - rest**2
    # The sums were made in float32, so a constant rest score leaves a little rounding.
    rest_spread[rest_spread < 1e-5 * rest**2] = 0
    spread = np.sqrt((persons * score_squared - score**2) * rest_spread)
    return np.clip(ratio(persons * product - score * rest, spread), -1, 1)


def score_sums(counts: Ints, structure: TestStructure) -> Floats:
    """(3, ..., items, groups) Persons, scores and squared scores, from (..., rows, groups)."""
    score = structure.category[:, None].astype(np.float64)
    return np.stack([structure.sum_by_item(counts * score**power, axis=-2) for power in range(3)])


def pooled_moments(sums: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of a score in each group, over sums (3, data sets, ..., groups)."""
    persons, total, squares = sums.sum(axis=1, dtype=np.float64)
    mean = ratio(total, persons)
    return mean, np.maximum(ratio(squares, persons) - mean**2, 0)
