"""Carry the anchors' uncertainty into the draws and the table.

The anchors stay fixed while the posterior is sampled, so the new responses never move them. Each
draw is then paired with one draw of the anchors' errors, and moved as far as the posterior mode
moves under that error. That response is taken to be linear.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from irtfish.core.anchors import Anchors
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.draws import Draws
from irtfish.core.names import GUESSING, POPULATION, TESTLET_SD
from irtfish.core.selection import spread_over
from irtfish.core.table import ProbabilityTable
from irtfish.inference.item_model import ItemModel
from irtfish.inference.mode import Mode
from irtfish.inference.posterior import Posterior

_NUDGE = 1e-6  # for a derivative, from tables that have 16 digits
_STEP = 0.1  # in SDs of the error: far above the optimiser's tolerance, and still linear
# The response depends on who answered what, which this many persons show, and not on their number.
_PERSONS = 4000
# A direction of error is followed if it can add this share to some variance, and is not dwarfed
# by the first one. The origin, the unit and a few contrasts between forms are all that remain.
_LEAST_VARIANCE, _LEAST_SHARE_OF_FIRST, _MOST_DIRECTIONS = 0.02, 0.002, 40


@dataclass(frozen=True)
class _Derivatives:
    """Of the anchors' rows of the table, by their values.

    An item's rows depend on no other item's values, so one nudge serves a value of every item.
    """

    by_nudge: Floats  # (nudges, anchors' rows, points)
    value: Ints  # (nudges, anchors' rows) which value each is by, over all variables; else -1

    @classmethod
    def of(cls, items: ItemModel, anchors: Anchors, points: Floats) -> "_Derivatives":
        structure, base = items.anchor_structure, items.anchor_log_prob(points)
        by_nudge, value, before = [], [], 0
        for name, values in anchors.values.items():
            extent = items.model.extent(name)
            if extent is None:  # All the items share it.
                nudges = [np.full(structure.n_rows, n) for n in range(len(values))]
            else:
                sizes = (
                    structure.n_categories - 1 if extent == "step" else np.ones_like(anchors.items)
                )
                first, size = (np.cumsum(sizes) - sizes)[structure.item], sizes[structure.item]
                nudges = [np.where(n < size, first + n, -1) for n in range(sizes.max())]
            for index in nudges:
                nudged = values + _NUDGE * np.isin(np.arange(len(values)), index)
                moved = replace(anchors, values={**anchors.values, name: nudged})
                change = replace(items, anchors=moved).anchor_log_prob(points) - base
                by_nudge.append(np.nan_to_num(change / _NUDGE) * (index >= 0)[:, None])
                value.append(np.where(index >= 0, before + index, -1))
            before += len(values)
        return cls(np.array(by_nudge), np.array(value))

    def change(self, errors: Floats) -> Floats:
        """(sets, anchors' rows, points) In the table, under sets of errors (sets, values)."""
        return np.asarray(np.einsum("snr,nrq->srq", errors[:, self.value], self.by_nudge))

    def gradient(self, weights: Floats) -> Floats:
        """(sets, values) Of the table's sum under sets of weights (sets, anchors' rows, points)."""
        terms = np.einsum("srq,nrq->snr", weights, self.by_nudge).reshape(len(weights), -1)
        return np.array([np.bincount(self.value.ravel().clip(0), row) for row in terms])


def _expected_counts(table: ProbabilityTable, dataset: Dataset, rows: Ints) -> Floats:
    """(draws, rows, points) The persons in each of these rows, spread over their posteriors."""
    some, trait = dataset.thinned(_PERSONS), table.structure.traits[table.structure.item[rows]]
    counts = np.zeros((table.n_draws, len(table.points), len(rows)))
    for block in table.without_testlets().posteriors(some):
        chosen = block.block.sparse[:, rows].toarray() * some.patterns.counts[block.index, None]
        for n, weights in enumerate(block.by_trait):
            counts[:, :, trait == n] += weights @ chosen[:, trait == n].astype(np.float32)
    return counts.swapaxes(1, 2) * (dataset.patterns.n_persons / some.patterns.n_persons)


def _all_errors(anchors: Anchors) -> Floats:
    """(error draws, values) Over all the variables."""
    return np.hstack([anchors.errors[name] for name in anchors.values])


def location_errors(items: ItemModel, table: ProbabilityTable, dataset: Dataset) -> Floats:
    """(error draws, anchors) The shift along the trait that is most like each anchor's error."""
    anchors, structure, typical = items.anchors, items.anchor_structure, table.averaged()
    assert anchors
    if not anchors.errors:
        return np.zeros((1, structure.n_items))
    derivatives = _Derivatives.of(items, anchors, table.points)
    harder = -table.quadrature.derivative(typical.log_prob[0, 0, items.anchor_rows])
    persons = structure.sum_by_item(
        _expected_counts(typical, dataset, items.anchor_rows)[0], axis=0
    )
    weights = persons[structure.item] * np.exp(typical.log_prob[0, 0, items.anchor_rows]) * harder
    by_row = np.einsum("rq,nrq->nr", weights, derivatives.by_nudge)
    errors = _all_errors(anchors)
    along = sum(
        errors[:, value] * row for value, row in zip(derivatives.value, by_row, strict=True)
    )
    information = structure.sum_by_item((weights * harder).sum(axis=1), axis=0)
    return structure.sum_by_item(np.asarray(along), axis=1) / np.maximum(information, 1e-12)


def _directions(gradients: Floats, errors: Floats) -> Floats:
    """(error draws, directions) Standard scores along the directions that move the posterior most.

    `gradients` (posterior draws, values) are those of the log-likelihood. An error moves the
    posterior by as many SDs as the change in the log-likelihood varies over its draws.
    """
    change = (gradients - gradients.mean(axis=0)) @ errors.T
    variances, vectors = np.linalg.eigh(change @ change.T / change.size)
    least = max(_LEAST_VARIANCE, _LEAST_SHARE_OF_FIRST * variances[-1])
    kept = np.flatnonzero(variances >= min(least, variances[-1]))[::-1][:_MOST_DIRECTIONS]
    scores = change.T @ vectors[:, kept]
    return np.asarray(scores / np.maximum(scores.std(axis=0), 1e-300))


def _modes_under(mode: Mode, changes: Floats) -> Draws:
    """The mode under each change (changes, anchors' rows, points) in the anchors' table."""
    target, found = mode.target, list[Draws]()
    if not target.blocks.sufficient and len(target.blocks.dataset) > 2 * _PERSONS:
        target = target.condensed(_PERSONS)
    for change in changes:
        start = (found[0] if found else mode.values).as_start()
        found += target.with_anchors_changed(change).maxima([start], target.n_persons)
    return Draws.joined(found).parameters()


def _moved(
    draws: Draws, modes: Draws, scores: Floats, items: ItemModel, names: Iterable[str]
) -> Draws:
    """Each draw, moved by its `scores` (draws, directions). What is positive stays so."""
    moved = replace(draws, values=draws.values.copy())
    for name in names:
        shift = scores @ (modes[name][1:] - modes[name][0]) / _STEP
        if name in ("trait_sd", TESTLET_SD, GUESSING) or items.model.is_positive(name):
            moved[name][:] *= np.exp(shift / modes[name][0])
        else:
            moved[name][:] += shift
    return moved


def with_anchor_error(posterior: Posterior, dataset: Dataset) -> tuple[Posterior, Ints]:
    """Also the draw of the anchors' errors (draws,) that each posterior draw is paired with."""
    mode, table, draws = posterior.mode, posterior.table, posterior.sampled.draws
    items, rng = mode.target.items, mode.target.items.program.rng
    assert items.anchors
    errors, rows = _all_errors(items.anchors), items.anchor_rows
    in_table, in_likelihood = (
        _Derivatives.of(items, items.anchors, points)
        for points in (table.points, mode.target.grid.anchor_points)
    )
    scores = _directions(in_table.gradient(_expected_counts(table, dataset, rows)), errors)
    steps = np.vstack([0 * errors[0], _STEP * scores.T @ errors / len(errors)])
    modes = _modes_under(mode, in_likelihood.change(steps))
    for_draws, for_table = (spread_over(scores[:, 0], n, rng) for n in (len(draws), table.n_draws))
    names = [name for name in modes.columns if not name.startswith("raw_")]
    draws = _moved(draws, modes, scores[for_draws], items, names)

    # The table moves in a straight line too, as moved item values might break their constraints.
    scores, errors = (x[for_table] - x[for_table].mean(axis=0) for x in (scores, errors))
    at_modes = items.table(modes, table.points, precise=True).log_prob
    log_prob = table.log_prob + np.tensordot(scores, at_modes[1:] - at_modes[0], 1) / _STEP
    log_prob[:, :, rows] += in_table.change(errors)[:, None]
    moved = _moved(posterior.table_draws, modes, scores, items, POPULATION)
    population = items.table(moved, table.points).population
    table = replace(table.in_proportion_to(log_prob), population=population)
    return replace(
        posterior, sampled=replace(posterior.sampled, draws=draws), table=table
    ), for_draws
