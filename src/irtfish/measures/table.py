"""The probability table that a Stan model emits, and the sample that it is applied to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from irtfish.arrays import Bools, Floats, Ints
from irtfish.patterns import Block, Layout, Patterns

# Joint densities held at once. About 4 MB of float32, which stays in the processor's cache.
_BLOCK_CELLS = 1_000_000
_BLOCK_PATTERNS = 2048


def systematic(weights: Floats | Ints, n: int, start: float = 0.5) -> tuple[Ints, Ints]:
    """The indices that `n` evenly spaced picks along the weights hit, and how often."""
    edges = np.cumsum(weights, dtype=np.float64)
    return np.unique(
        np.searchsorted(edges, (np.arange(n) + start) * edges[-1] / n), return_counts=True
    )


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

    def take(self, index: Ints | slice) -> "Sample":
        return Sample(self.patterns.take(index), self.design[index], self.group[index])

    def answered_by_group(self) -> Bools:
        """(groups, items) Whether anyone in the group answered the item."""
        members = csr_array(
            (np.ones(len(self), dtype=np.int32), (self.group, np.arange(len(self))))
        )
        by_row = (members @ self.patterns.chosen).toarray()
        return self.patterns.layout.sum_by_item(by_row, axis=1) > 0

    def thinned(self, n_persons: int) -> "Sample":
        """Every so-many-th person, so that `n_persons` remain. All if there are few patterns."""
        if len(self) <= n_persons:
            return self
        index, hits = systematic(self.patterns.counts, n_persons)
        part = self.take(index)
        return replace(part, patterns=replace(part.patterns, counts=hits))

    def stand_ins(self, sufficient: bool) -> tuple["Sample", Ints]:
        """The fewest patterns whose trait posteriors serve all, and which serves each (patterns,).

        Where the sum score is sufficient, one stands in for all patterns with the same items, sum
        score, covariates and group.
        """
        return self._by_score if sufficient else (self, np.arange(len(self)))

    @cached_property
    def _by_score(self) -> tuple["Sample", Ints]:
        patterns, layout = self.patterns, self.patterns.layout
        keys = pd.DataFrame(self.design).assign(g=self.group, f=patterns.form, s=patterns.score)
        stand_in = keys.groupby(list(keys.columns), sort=False).ngroup().to_numpy()
        part = self.take(np.unique(stand_in, return_index=True)[1])
        own = part.patterns
        chosen = layout.scoring(layout.item[own.chosen.indices], own.answered, own.score)
        counts = np.bincount(stand_in, weights=patterns.counts).astype(np.int64)
        return replace(part, patterns=Patterns(layout, chosen, counts)), stand_in

    def blocks(self, size: int) -> Iterator[tuple[Ints, Block]]:
        """Blocks of patterns from one group each, with their indices."""
        for group in np.unique(self.group):
            members = np.flatnonzero(self.group == group)
            own = self.patterns if len(members) == len(self) else self.patterns.take(members)
            for block in own.blocks(size):
                yield members[block.patterns], block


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

    def precise(self) -> "Table":
        return replace(self, log_prob=self.log_prob.astype(np.float64, copy=False))

    def with_log_weights(self, log_weight: Floats, points: Floats) -> "Table":
        """With these log probabilities, made to sum to one again."""
        top = np.maximum.reduceat(log_weight, self.layout.first_row, axis=2)
        log_weight = log_weight - top[:, :, self.layout.item]
        total = self.layout.sum_by_item(np.exp(log_weight), axis=2)
        log_prob = log_weight - np.log(total)[:, :, self.layout.item]
        return replace(self, log_prob=log_prob.astype(self.log_prob.dtype), points=points)

    def averaged(self) -> "Table":
        """One draw that stands for all: the mean of their log probabilities."""
        return replace(
            self.with_log_weights(
                self.log_prob.mean(axis=0, keepdims=True, dtype=np.float64), self.points
            ),
            trait_mean=self.trait_mean.mean(axis=0, keepdims=True),
            coefficients=self.coefficients.mean(axis=0, keepdims=True),
            trait_sd=self.trait_sd.mean(axis=0, keepdims=True),
        )

    def at(self, points: Floats) -> "Table":
        """On other points: cubic splines between the present ones, and straight lines beyond."""
        from scipy.interpolate import CubicSpline

        inside = np.clip(points, self.points[0], self.points[-1])
        spline = CubicSpline(self.points, np.eye(len(self.points)))
        weights = spline(inside) + (points - inside)[:, None] * spline(inside, 1)
        return self.with_log_weights(self.log_prob @ weights.T, points)

    def score_is_sufficient(self) -> bool:
        """Whether the log odds of each category r against the lowest are r·θ plus a constant."""
        lowest = self.log_prob[:, :, self.layout.first_row[self.layout.item]]
        rest = self.log_prob - lowest - self.layout.category[:, None] * self.points
        return bool(np.ptp(rest, axis=-1).max() <= 4e-6 * min(-self.log_prob.min(), 1e3))

    def expected_scores(self) -> Floats:
        """(draws, versions, items, points) Each item's mean category."""
        scores = np.exp(self.log_prob) * self.layout.category[:, None].astype(self.log_prob.dtype)
        return self.layout.sum_by_item(scores, axis=2)

    def centres(self, design: Floats) -> Floats:
        """(draws, patterns) The trait's mean, before any response is seen."""
        return self.trait_mean[:, None] + self.coefficients @ design.T

    def version(self, group: int) -> int:
        """The index along log_prob's second axis that holds this group's curves."""
        return group if self.log_prob.shape[1] > 1 else 0

    def log_prior(self, design: Floats, group: int) -> Floats:
        """(draws, points, patterns) Log weights of the points.

        The last axis has length 1 when all the patterns share one mean.
        """
        mean = self.centres(design if np.ptp(design, axis=0).any() else design[:1])
        distance = (self.points[:, None] - mean[:, None, :]) / self.trait_sd[:, group, None, None]
        log_weight = (-0.5 * distance**2).astype(self.log_prob.dtype)
        log_weight -= log_weight.max(axis=1, keepdims=True)
        return np.asarray(log_weight - np.log(np.exp(log_weight).sum(axis=1, keepdims=True)))

    def posteriors(self, sample: Sample) -> Iterator["Posteriors"]:
        """Each pattern's trait posterior at each draw, a block of patterns at a time."""
        n_draws, n_versions, n_rows, n_points = self.log_prob.shape
        # Subnormal floats are slow. The moments of exp(trait) need the lower floor.
        floor = -60 if self.log_prob.dtype == np.float32 else -600
        size = int(np.clip(_BLOCK_CELLS // (n_draws * n_points), 64, _BLOCK_PATTERNS))
        by_row = self.log_prob.transpose(1, 2, 0, 3).reshape(n_versions, n_rows, -1)
        for index, block in sample.blocks(size):
            group = sample.group[index[0]]
            used = by_row[self.version(group), block.rows if len(block.rows) < n_rows else np.s_[:]]
            joint = (used.T @ block.chosen.T).reshape(n_draws, n_points, -1)
            joint += self.log_prior(sample.design[index], group)
            top = joint.max(axis=1, keepdims=True)
            joint -= top
            np.exp(np.maximum(joint, floor, out=joint), out=joint)
            total = joint.sum(axis=1, keepdims=True)
            joint *= 1 / total
            yield Posteriors(index, block, joint, top[:, 0].astype(float) + np.log(total[:, 0]))


@dataclass(frozen=True)
class Posteriors:
    index: Ints  # (patterns,) in the sample
    block: Block
    weights: Floats  # (draws, points, patterns) summing to one over the points
    log_lik: Floats  # (draws, patterns) marginal
