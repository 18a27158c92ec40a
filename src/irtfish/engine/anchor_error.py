"""Carry the anchors' own uncertainty into the draws and the table.

The anchors stay fixed while the posterior is sampled, so the new responses never move them. Each
draw is then paired with one draw of the anchors' errors, and moved as far as the posterior mode
moves under that error. That response is taken to be linear.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.engine.draws import Draws
from irtfish.engine.items import Anchors, ItemModel
from irtfish.engine.mode import Peak
from irtfish.engine.program import stan_tuple
from irtfish.measures.table import Sample, Table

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
        layout, base = items.anchor_layout, items.anchor_log_prob(points)
        by_nudge, value, before = [], [], 0
        for name, values in anchors.values.items():
            extent = items.model.extent(name)
            if extent is None:  # All the items share it.
                nudges = [np.full(layout.n_rows, n) for n in range(len(values))]
            else:
                sizes = layout.n_categories - 1 if extent == "step" else np.ones_like(anchors.items)
                first, size = (np.cumsum(sizes) - sizes)[layout.item], sizes[layout.item]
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


def _expected_counts(table: Table, sample: Sample, rows: Ints) -> Floats:
    """(draws, rows, points) The persons in each of these rows, spread over their posteriors."""
    some = sample.thinned(_PERSONS)
    counts = np.zeros((table.n_draws, len(table.points), len(rows)))
    for block in table.posteriors(some):
        chosen = block.block.sparse[:, rows].toarray() * some.patterns.counts[block.index, None]
        counts += block.weights @ chosen.astype(np.float32)
    return counts.swapaxes(1, 2) * (sample.patterns.n_persons / some.patterns.n_persons)


def _all_errors(anchors: Anchors) -> Floats:
    """(error draws, values) Over all the variables."""
    return np.hstack([anchors.errors[name] for name in anchors.values])


def location_errors(items: ItemModel, table: Table, sample: Sample) -> Floats:
    """(error draws, anchors) The shift along the trait that is most like each anchor's error."""
    anchors, layout, typical = items.anchors, items.anchor_layout, table.averaged()
    assert anchors
    if not anchors.errors:
        return np.zeros((1, layout.n_items))
    derivatives = _Derivatives.of(items, anchors, table.points)
    harder = -np.gradient(typical.log_prob[0, 0, items.anchor_rows], table.spacing, axis=1)
    persons = layout.sum_by_item(_expected_counts(typical, sample, items.anchor_rows)[0], axis=0)
    weights = persons[layout.item] * np.exp(typical.log_prob[0, 0, items.anchor_rows]) * harder
    by_row = np.einsum("rq,nrq->nr", weights, derivatives.by_nudge)
    errors = _all_errors(anchors)
    along = sum(
        errors[:, value] * row for value, row in zip(derivatives.value, by_row, strict=True)
    )
    information = layout.sum_by_item((weights * harder).sum(axis=1), axis=0)
    return layout.sum_by_item(np.asarray(along), axis=1) / np.maximum(information, 1e-12)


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


def _modes_under(peak: Peak, changes: Floats) -> Draws:
    """The mode under each change (changes, anchors' rows, points) in the anchors' table."""
    target = peak.target
    if not target.blocks.sufficient and len(target.blocks.sample) > 2 * _PERSONS:
        target = target.condensed(_PERSONS)
    data, start, found = target.stan_data(target.grid), peak.mode.values, []
    for change in changes:
        table = stan_tuple(target.grid.anchor_points, data["irt_anchors"]["2"] + change)
        file = target.program.data_file(data | {"irt_anchors": table})
        found.append(target.program.modes(file, [start.as_start()], target.n_persons)[0].values)
        start = found[0]
    return Draws.joined(found).parameters()


def _moved(draws: Draws, modes: Draws, scores: Floats, items: ItemModel) -> Draws:
    """Each draw, moved by its `scores` (draws, directions). What is positive stays so."""
    moved = replace(draws, values=draws.values.copy())
    for name in modes.reported().columns:
        shift = scores @ (modes[name][1:] - modes[name][0]) / _STEP
        if name == "trait_sd" or items.model.is_positive(name):
            moved[name][:] *= np.exp(shift / modes[name][0])
        else:
            moved[name][:] += shift
    return moved


def _evenly(order: Ints, n: int, rng: np.random.Generator) -> Ints:
    """`n` evenly spaced entries of `order`, shuffled."""
    return rng.permutation(order[((np.arange(n) + 0.5) * len(order) / n).astype(int)])


@dataclass(frozen=True)
class Carried:
    draws: Draws
    table: Table
    error_draw: Ints  # (draws,) the draw of the anchors' errors that each is paired with


def carried(peak: Peak, draws: Draws, table_draws: Draws, table: Table, sample: Sample) -> Carried:
    """The draws, and the table at `table_draws`, with the anchors' uncertainty in them."""
    items, rng = peak.target.items, peak.target.program.rng
    assert items.anchors
    errors, rows = _all_errors(items.anchors), items.anchor_rows
    at_points, at_nodes = (
        _Derivatives.of(items, items.anchors, points)
        for points in (table.points, peak.target.grid.anchor_points)
    )
    scores = _directions(at_points.gradient(_expected_counts(table, sample, rows)), errors)
    steps = np.vstack([0 * errors[0], _STEP * scores.T @ errors / len(errors)])
    modes = _modes_under(peak, at_nodes.change(steps))

    order = np.argsort(scores[:, 0], kind="stable")
    for_draws, for_table = (_evenly(order, len(some), rng) for some in (draws, table_draws))
    table_scores = scores[for_table] - scores[for_table].mean(axis=0)
    at_modes = items.table(modes, table.points, precise=True).log_prob
    log_prob = table.log_prob + np.tensordot(table_scores, at_modes[1:] - at_modes[0], 1) / _STEP
    table_errors = errors[for_table] - errors[for_table].mean(axis=0)
    log_prob[:, :, rows] += at_points.change(table_errors)[:, None]
    population = items.population(_moved(table_draws, modes, table_scores, items))
    return Carried(
        _moved(draws, modes, scores[for_draws], items),
        population.with_log_weights(log_prob, table.points),
        for_draws,
    )


def anchor_draws(anchors: Anchors, error_draw: Ints) -> Mapping[str, Floats]:
    """By variable, the anchors' values (draws, values) that go with each of a fit's draws."""
    return {
        name: anchors.values[name] + anchors.errors[name][error_draw] for name in anchors.errors
    }
