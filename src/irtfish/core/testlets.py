"""A testlet as one item, whose categories are the patterns of responses that it was given.

stan/include/internal/testlets.stan does the same for the likelihood that is sampled.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from irtfish.core.arrays import Floats, Ints
from irtfish.core.patterns import Patterns, kinds, marks
from irtfish.core.structure import TestStructure

_NARROW = 0.9  # in spacings. A normal density with a lower SD is too narrow for the points.
_LEAST_LOG = -600.0  # of a pattern's probability


def blur(sd: Floats, n_points: int) -> Floats:
    """(draws, points, points) Weights that average a row over a normal effect.

    Its SDs (draws,) are in spacings. Beyond the last point the row is taken to stay as it is there.
    """
    sd, steps = np.maximum(sd[:, None], 1e-9), np.arange(n_points + 1)
    v = sd**2
    # Where the density will not do, Stirling's polynomial through nine points is averaged.
    stirling = np.tile(1.0 * (steps == 0), (len(sd), 1))
    terms = v / 2, v * (3 * v - 1) / 24, v * (v * (15 * v - 15) + 4) / 720
    for k, term in enumerate([*terms, v * (v * (v * (105 * v - 210) + 147) - 36) / 40320], 1):
        stirling[:, : k + 1] += term * [(-1) ** (k + n) * comb(2 * k, k + n) for n in range(k + 1)]
    density = np.exp(np.maximum(-(steps**2) / (2 * v), _LEAST_LOG)) / (np.sqrt(2 * np.pi) * sd)
    at_distance = np.where(sd < _NARROW, stirling, density * (steps < 12 * sd))
    at_distance[:, -1:] = ndtr((0.5 - n_points) / sd)
    from_distance = np.cumsum(at_distance[:, ::-1], axis=1)[:, :0:-1]
    weight = at_distance[:, np.abs(steps[:-1, None] - steps[:-1])]
    weight[:, 0], weight[:, -1] = from_distance, from_distance[:, ::-1]
    return np.asarray(weight)


def blurred(log_prob: Floats, sd: Floats) -> Floats:
    """(draws, curve sets, rows, points) With an effect of these SDs (draws,) integrated out."""
    sharp = np.exp(np.maximum(log_prob, _LEAST_LOG), dtype=float)
    found = sharp.reshape(len(sd), -1, sharp.shape[-1]) @ blur(sd, sharp.shape[-1])
    found = found.reshape(sharp.shape)
    return np.asarray(np.log(np.where(found > 0, found, sharp)))


def effects(sd: Floats, n_persons: int, rng: np.random.Generator) -> Ints:
    """(testlets + 1, persons) Random ones in whole spacings, and 0 for the items of no testlet."""
    # Rounding at random keeps the mean, and adds a sixth to the variance. Where the SD is tiny, the
    # variance becomes the mean size of what is rounded.
    variance = np.maximum(sd**2 - 1 / 6, np.pi / 2 * np.minimum(sd, 0.5) ** 4)
    exact = np.sqrt(variance)[:, None] * rng.normal(size=(len(sd), n_persons))
    rounded = np.floor(exact + rng.random(exact.shape)).astype(np.intp)
    return np.vstack([rounded, np.zeros(n_persons, dtype=np.intp)])


@dataclass(frozen=True)
class Bundles:
    """The testlets that anyone answered come first, and then each of the other items."""

    patterns: Patterns  # of the bundles, whose structure has their traits
    rows: csr_array  # (bundles' rows, items' rows) 1 for the responses that each stands for
    testlets: Ints  # the testlet that each of the first bundles is

    @classmethod
    def of(cls, patterns: Patterns, structure: TestStructure) -> "Bundles":
        assert structure.testlet is not None
        chosen, testlet = patterns.chosen, structure.testlet
        label = np.where(testlet < 0, testlet.max() + 1 + np.arange(len(testlet)), testlet)
        of_cell, pattern = label[structure.item[chosen.indices]], np.arange(len(patterns))
        pattern = np.repeat(pattern, patterns.answered)
        order = np.lexsort((of_cell, pattern))
        row, of_cell, pattern = chosen.indices[order], of_cell[order], pattern[order]
        # A run is one pattern's responses to one bundle.
        runs = np.flatnonzero(np.diff(of_cell, prepend=-1) | np.diff(pattern, prepend=-1))
        example, kind = kinds(np.add.reduceat(marks(structure.n_rows)[row], runs))
        example = example[np.argsort(of_cell[runs[example]], kind="stable")]
        labels, sizes = np.unique(of_cell[runs[example]], return_counts=True)
        trait = np.zeros(label.max() + 1, dtype=int)
        trait[label] = structure.traits
        bundled = TestStructure(sizes, trait=None if structure.trait is None else trait[labels])
        entries = np.ones(len(runs), np.int8), np.argsort(kind[example])[kind]
        starts = np.searchsorted(pattern[runs], np.arange(len(patterns) + 1))
        by_run = csr_array((np.ones(len(row), np.int8), row, np.r_[runs, len(row)]))
        by_run.resize((len(runs), structure.n_rows))
        return cls(
            Patterns(
                bundled,
                csr_array((*entries, starts), (len(patterns), len(example))),
                patterns.counts,
            ),
            by_run[example],
            labels[labels <= testlet.max()],
        )

    def log_prob(self, log_prob: Floats, sd: Floats) -> Floats:
        """(draws, curve sets, bundles' rows, points) The SDs (draws, testlets) are in spacings."""
        by_row = np.moveaxis(log_prob, 2, 0)
        summed = self.rows @ by_row.reshape(len(by_row), -1)
        found = np.moveaxis(summed.reshape(-1, *by_row.shape[1:]), 0, 2)
        structure = self.patterns.structure
        for bundle, testlet in enumerate(self.testlets):
            rows = slice(
                start := structure.first_row[bundle], start + structure.n_categories[bundle]
            )
            found[:, :, rows] = blurred(found[:, :, rows], sd[:, testlet])
        return np.asarray(found)
