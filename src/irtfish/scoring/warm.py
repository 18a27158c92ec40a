"""Warm's (1989) weighted likelihood estimate of the trait."""

from dataclasses import replace

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable, finite

_BLOCK = 1024  # patterns, whose arrays stay in the processor's cache


def warm_estimates(curves: ProbabilityTable, dataset: Dataset) -> tuple[Floats, Floats]:
    """(patterns,) Estimates and standard errors from the table's first draw; NaN if out of range.

    The estimate solves l' + J / (2·I) = 0, with l the log-likelihood, I the information and
    J = Σ P'·P'' / P. Of several solutions, the one with the highest weighted likelihood is taken.
    """
    estimate, error = np.full((2, len(dataset)), np.nan)
    structure = curves.structure
    for group, members, part in dataset.by_group():
        log_prob = finite(curves.log_prob[0, curves.curve_set(group)].astype(np.float64))
        slope = curves.quadrature.derivative(log_prob)
        bend = curves.quadrature.derivative(slope)
        terms = np.exp(log_prob) * slope * np.array([slope, bend + slope**2])
        by_row = structure.sum_by_item(terms, axis=1)[:, structure.item]
        patterns = part.patterns
        for block in patterns.blocks(_BLOCK):
            forms = patterns.form[block.patterns]
            alike = (forms == forms[0]).all()
            information, j = curves.summed(
                by_row, replace(block, chosen=block.chosen[:1]) if alike else block
            )
            information = np.maximum(information, 1e-300)
            equation = curves.summed(slope, block) + j / (2 * information)
            found = _root(equation, np.broadcast_to(information, equation.shape))
            estimate[members[block.patterns]] = curves.quadrature.trait_at(found[0])
            error[members[block.patterns]] = found[1]
    return estimate, error


def _root(equation: Floats, information: Floats) -> tuple[Floats, Floats]:
    """Where each row falls through zero, in points from the first, and 1 / sqrt(I) there."""
    falls = (equation[:, 1:-2] > 0) & (equation[:, 2:-1] <= 0)
    left = falls.argmax(axis=1)
    several = np.flatnonzero(falls.sum(axis=1) > 1)
    height = np.cumsum(equation[several], axis=1)[:, 1:-2]
    left[several] = np.where(falls[several], height, -np.inf).argmax(axis=1)

    # Cubics through the four points around the root, which lies between 0 and 1.
    around = left[:, None] + np.arange(4)
    to_cubic = np.linalg.inv(np.vander(np.arange(-1, 3), increasing=True))
    cubic = to_cubic @ np.take_along_axis(equation, around, axis=1).T
    log_information = to_cubic @ np.log(np.take_along_axis(information, around, axis=1)).T
    x = np.full(len(left), 0.5)
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(4):
            step = np.polyval(cubic[::-1], x) / (cubic[1] + x * (2 * cubic[2] + 3 * x * cubic[3]))
            x = np.clip(x - step, 0, 1)
    x[~falls.any(axis=1)] = np.nan
    return left + 1 + x, np.exp(-np.polyval(log_information[::-1], x) / 2)
