"""The probability table that a Stan model emits, and the sample that it is applied to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.patterns import Layout, Patterns

# Joint densities held at once. About 4 MB of float32, which stays in the processor's cache.
_BLOCK_CELLS = 1_000_000
_BLOCK_PATTERNS = 2048


@dataclass(frozen=True)
class Sample:
    """Response patterns, with what else is known of the persons who gave them."""

    patterns: Patterns
    design: Floats  # (patterns, coefficients) predictors of the trait's mean; may have no columns
    group: Ints  # (patterns,) counted from 0; all 0 without --group or --dif

    @classmethod
    def plain(cls, patterns: Patterns) -> "Sample":
        """One group and no covariates."""
        return cls(patterns, np.zeros((len(patterns), 0)), np.zeros(len(patterns), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.patterns)

    def take(self, index: Ints) -> "Sample":
        return Sample(self.patterns.take(index), self.design[index], self.group[index])


@dataclass(frozen=True)
class Table:
    """log P(category | trait) and the trait's distribution, at equally weighted posterior draws.

    The trait is on the additive scale (log ϑ for the ratio-scale models).
    """

    layout: Layout
    points: Floats  # (points,) evenly spaced trait values, the same for every draw
    log_prob: Floats  # (draws, versions, rows, points), float32; a version per group under DIF
    trait_mean: Floats  # (draws,) 0 unless items are anchored
    coefficients: Floats  # (draws, coefficients)
    trait_sd: Floats  # (draws, groups)

    @property
    def n_draws(self) -> int:
        return len(self.log_prob)

    @property
    def spacing(self) -> float:
        return float(self.points[1] - self.points[0])

    def take(self, draws: Ints) -> "Table":
        return replace(
            self,
            log_prob=self.log_prob[draws],
            trait_mean=self.trait_mean[draws],
            coefficients=self.coefficients[draws],
            trait_sd=self.trait_sd[draws],
        )

    def averaged(self) -> "Table":
        """One draw that stands for all: the mean log probabilities, summing to one again."""
        log_prob = self.log_prob.mean(axis=0, keepdims=True, dtype=np.float64)
        total = self.layout.sum_by_item(np.exp(log_prob), axis=2)
        return replace(
            self,
            log_prob=(log_prob - np.log(total)[:, :, self.layout.item]).astype(np.float32),
            trait_mean=self.trait_mean.mean(axis=0, keepdims=True),
            coefficients=self.coefficients.mean(axis=0, keepdims=True),
            trait_sd=self.trait_sd.mean(axis=0, keepdims=True),
        )

    def version(self, group: int) -> int:
        """The index along log_prob's second axis that holds this group's curves."""
        return group if self.log_prob.shape[1] > 1 else 0

    def log_prior(self, design: Floats, group: int) -> Floats:
        """(draws, points, patterns) Log weights of the points.

        The last axis has length 1 when there are no covariates.
        """
        mean = self.trait_mean[:, None]
        if design.shape[1]:
            mean = mean + self.coefficients @ design.T
        distance = (self.points[:, None] - mean[:, None, :]) / self.trait_sd[:, group, None, None]
        log_weight = (-0.5 * distance**2).astype(np.float32)
        log_weight -= log_weight.max(axis=1, keepdims=True)
        return np.asarray(log_weight - np.log(np.exp(log_weight).sum(axis=1, keepdims=True)))

    def posteriors(self, sample: Sample) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Each pattern's trait posterior at each draw, a block of patterns at a time.

        Yields the patterns' indices, their weights on the points (draws, points, patterns), which
        sum to one over the points, and their marginal log-likelihoods (draws, patterns).
        """
        n_draws, _, n_rows, n_points = self.log_prob.shape
        size = int(np.clip(_BLOCK_CELLS // (n_draws * n_points), 64, _BLOCK_PATTERNS))
        for group in np.unique(sample.group):
            members = np.flatnonzero(sample.group == group)
            part = sample if len(members) == len(sample) else sample.take(members)
            by_row = self.log_prob[:, self.version(group)].transpose(1, 0, 2).reshape(n_rows, -1)
            for block in part.patterns.blocks(size):
                used = by_row if len(block.rows) == n_rows else by_row[block.rows]
                joint = (used.T @ block.chosen.T).reshape(n_draws, n_points, -1)
                joint += self.log_prior(part.design[block.patterns], group)
                top = joint.max(axis=1, keepdims=True)
                joint -= top
                # Subnormal floats are slow, and far too small to matter.
                np.exp(np.maximum(joint, -60, out=joint), out=joint)
                total = joint.sum(axis=1, keepdims=True)
                joint /= total
                log_lik = top[:, 0].astype(np.float64) + np.log(total[:, 0])
                yield members[block.patterns], joint, log_lik
