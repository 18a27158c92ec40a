"""The probability table that a Stan model emits, and the persons' posteriors under it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.joint import JointPopulation
from irtfish.core.patterns import Block, Patterns
from irtfish.core.population import Population
from irtfish.core.propagation import Propagated, propagated
from irtfish.core.quadrature import Quadrature
from irtfish.core.ratings import Ratings, moved_rows
from irtfish.core.structure import TestStructure
from irtfish.core.testlets import Bundles, blurred

# Joint densities held at once. About 4 MB of float32, which stays in the processor's cache.
_BLOCK_CELLS, _BLOCK_PATTERNS = 1_000_000, 2048
_FEW_RATED_ROWS = 600  # Beyond this, most of a block's dense matrix would be empty.
_MOST_BUNDLED_CELLS = 10_000_000  # of the table of the testlets' patterns, to bound memory


def finite(log_prob: Floats) -> Floats:
    """Replace -inf, which would turn a product with a 0/1 matrix into NaN."""
    return np.maximum(log_prob, -1e4)


def normalise(log_joint: Floats) -> Floats:
    """Turn log joint densities (..., points, patterns) into posterior weights, in place.

    Returns the marginal log-likelihoods (..., patterns).
    """
    top = log_joint.max(axis=-2, keepdims=True)
    log_joint -= top
    # Subnormal floats are slow. The moments of exp(trait) need the lower floor.
    floor = -45 if log_joint.dtype == np.float32 else -600
    weights = np.exp(np.maximum(log_joint, floor, out=log_joint), out=log_joint)
    total = weights.sum(axis=-2, keepdims=True)
    weights *= 1 / total
    return np.asarray(top.astype(float) + np.log(total))[..., 0, :]


@dataclass(frozen=True)
class PatternPosteriors:
    """The trait's posterior for a block of patterns from one group, at each draw."""

    index: Ints  # (patterns,) in the dataset
    group: int
    block: Block
    weights: Floats  # (draws, points, patterns) summing to one over the points
    log_lik: Floats  # (draws, patterns) marginal
    joint: Propagated | None = None  # With several traits, `weights` are those of the first.

    @property
    def by_trait(self) -> tuple[Floats, ...]:
        return self.joint.weights if self.joint else (self.weights,)


@dataclass(frozen=True)
class ProbabilityTable:
    """log P(category | trait) and the trait's distribution, at equally weighted posterior draws.

    The trait is on the additive scale (log ϑ for the ratio-scale models).
    """

    structure: TestStructure
    quadrature: Quadrature  # the same for every draw
    # (draws, curve sets, rows, stored points) Under DIF there is a curve set for each group.
    stored: Floats
    population: Population
    # (stored points, points) Curves are smooth, so a long test's table is stored at a few points
    # and filled in by these weights. None if it is stored at them all.
    fill_weight: Floats | None = None
    # (draws, raters) The curves are those of a rater whose severity is 0. None without raters.
    severity: Floats | None = None

    @cached_property
    def log_prob(self) -> Floats:
        """(draws, curve sets, rows, points) It can be large, so first take what is needed."""
        if self.fill_weight is None:
            return self.stored
        filled = self.stored.reshape(-1, len(self.fill_weight)) @ self._weight
        return filled.reshape(*self.stored.shape[:-1], -1)

    @property
    def _weight(self) -> Floats:
        assert self.fill_weight is not None
        return self.fill_weight.astype(self.stored.dtype, copy=False)

    @property
    def n_draws(self) -> int:
        return len(self.stored)

    @property
    def n_curve_sets(self) -> int:
        return int(self.stored.shape[1])

    @property
    def points(self) -> Floats:
        return self.quadrature.points

    def curve_set(self, group: int) -> int:
        """The index along log_prob's second axis that holds this group's curves."""
        return group if self.n_curve_sets > 1 else 0

    def with_log_prob(self, log_prob: Floats) -> "ProbabilityTable":
        return replace(self, stored=log_prob, fill_weight=None)

    def take(self, draws: Ints | slice) -> "ProbabilityTable":
        severity = None if self.severity is None else self.severity[draws]
        population = self.population.take(draws)
        return replace(self, stored=self.stored[draws], population=population, severity=severity)

    def _with_severity(self, change: Callable[[Floats], Floats]) -> "ProbabilityTable":
        return self if self.severity is None else replace(self, severity=change(self.severity))

    def take_curve_sets(self, sets: int | list[int]) -> "ProbabilityTable":
        """The first so many, or those that are listed."""
        return replace(self, stored=self.stored[:, slice(sets) if isinstance(sets, int) else sets])

    def take_items(self, items: Ints) -> "ProbabilityTable":
        """They must be in the test's order."""
        stored = self.stored[:, :, self.structure.rows_of(items)]
        return replace(self, structure=self.structure.take(items), stored=stored)

    def of_trait(self, trait: int) -> "ProbabilityTable":
        """Its items alone, with the other traits integrated out."""
        if self.structure.trait is None:
            return self
        assert isinstance(self.population, JointPopulation)
        part = self.take_items(self.structure.items_of(trait))
        structure = replace(part.structure, trait=None)
        alone = replace(part, structure=structure, population=self.population.of_trait(trait))
        return alone if structure.n_testlets else alone.without_testlets()

    @property
    def testlet_steps(self) -> Floats:
        """(draws, testlets) The SDs of their effects, in spacings of the points."""
        assert isinstance(self.population, JointPopulation)
        return self.population.testlet_sd / self.quadrature.spacing

    def _as_independent(self, structure: TestStructure, log_prob: Floats) -> "ProbabilityTable":
        assert isinstance(self.population, JointPopulation)
        population = self.population.without_testlets()
        return replace(self.with_log_prob(log_prob), structure=structure, population=population)

    def without_testlets(self) -> "ProbabilityTable":
        """Each item's curves are averaged over its testlet's effect, and the dependence is lost."""
        if (testlet := self.structure.testlet) is None:
            return self
        log_prob = self.log_prob.copy()
        for n in np.unique(testlet[testlet >= 0]):
            rows = np.flatnonzero(testlet[self.structure.item] == n)
            log_prob[:, :, rows] = blurred(log_prob[:, :, rows], self.testlet_steps[:, n])
        return self._as_independent(replace(self.structure, testlet=None), log_prob)

    def take_points(self, kept: Ints | slice) -> "ProbabilityTable":
        """At some of its points, which must again be evenly spaced."""
        population = self.population.on_other_points(lambda values: values[..., kept])
        part = replace(self, quadrature=Quadrature(self.points[kept]), population=population)
        if self.fill_weight is None:
            return replace(part, stored=self.stored[..., kept])
        return replace(part, fill_weight=self.fill_weight[:, kept])

    def followed_by(self, other: "ProbabilityTable") -> "ProbabilityTable":
        """With the draws of a table that is stored at the same points."""
        stored = np.concatenate([self.stored, other.stored])
        both = self._with_severity(lambda severity: np.r_[severity, other.severity])
        return replace(
            both, stored=stored, population=self.population.followed_by(other.population)
        )

    def precise(self) -> "ProbabilityTable":
        return replace(self, stored=self.stored.astype(np.float64, copy=False))

    def _normalised(self, log_weight: Floats) -> Floats:
        """(..., rows, points) Made to sum to one for each item, and as precise as the table."""
        item = self.structure.item
        log_weight = log_weight - self.structure.highest_by_item(log_weight, axis=2)[:, :, item]
        total = self.structure.sum_by_item(np.exp(log_weight), axis=2)
        return np.asarray(log_weight - np.log(total)[:, :, item], dtype=self.stored.dtype)

    def in_proportion_to(self, log_weight: Floats) -> "ProbabilityTable":
        """With these log probabilities, made to sum to one for each item again."""
        return self.with_log_prob(self._normalised(log_weight))

    def averaged(self) -> "ProbabilityTable":
        """One draw that stands for all: the mean of their log probabilities."""
        mean = self._normalised(self.stored.mean(axis=0, keepdims=True, dtype=np.float64))
        typical = self._with_severity(lambda severity: severity.mean(axis=0, keepdims=True))
        return replace(typical, stored=mean, population=self.population.averaged())

    def mirrored(self) -> "ProbabilityTable":
        """Each draw's image on the other side of their mean."""
        mean = self.stored.mean(axis=0, dtype=np.float64).astype(self.stored.dtype)
        images = self._normalised(2 * mean - self.stored)
        opposite = self._with_severity(lambda severity: 2 * severity.mean(axis=0) - severity)
        return replace(opposite, stored=images, population=self.population.mirrored())

    def at(self, quadrature: Quadrature) -> "ProbabilityTable":
        """At other points. Far out, log probabilities run straight and log densities curve."""
        straight, curved = (
            self.quadrature.interpolation(quadrature.points, curved) for curved in (False, True)
        )
        weight = straight if self.fill_weight is None else self.fill_weight @ straight
        return replace(
            self.in_proportion_to(self.stored @ weight),
            quadrature=quadrature,
            population=self.population.on_other_points(lambda values: values @ curved),
        )

    def score_is_sufficient(self) -> bool:
        """Whether the log odds of each category r against the lowest are r·θ plus a constant."""
        lowest = self.log_prob[:, :, self.structure.first_row[self.structure.item]]
        rest = self.log_prob - lowest - self.structure.category[:, None] * self.points
        return bool(np.ptp(rest, axis=-1).max() <= 4e-6 * min(-self.log_prob.min(), 1e3))

    def slopes(self) -> Floats:
        """(draws, curve sets, rows, points) Of the log probabilities along the trait."""
        if self.fill_weight is None:
            return self.quadrature.derivative(finite(self.stored))
        return replace(self, fill_weight=self.quadrature.derivative(self.fill_weight)).log_prob

    def expected_scores(self) -> Floats:
        """(draws, curve sets, items, points) Each item's mean category."""
        return self.structure.expected_scores(np.exp(self.log_prob))

    def log_prior(self, predictors: Floats, group: int) -> Floats:
        """(draws, points, patterns or 1) The population's log weights, as precise as log_prob."""
        return self.population.log_weights(predictors, group, self.stored.dtype)

    def summed(self, values: Floats, block: Block) -> Floats:
        """(..., patterns, points) Sums of values (..., rows, points) over a block's responses.

        Ratings are taken at the severities of the first draw.
        """
        if not isinstance(block.source, Ratings):
            return np.asarray(block.chosen @ values[..., block.rows, :])
        assert self.severity is not None
        return block.source.take(block.patterns).summed(values, self.severity[0], self.quadrature)

    def posteriors(self, dataset: Dataset) -> Iterator[PatternPosteriors]:
        """Each pattern's trait posterior at each draw, a block of patterns at a time."""
        if self.structure.testlet is not None:
            yield from self._bundled_posteriors(dataset)
            return
        if isinstance(dataset.patterns, Ratings):
            yield from self._rated_posteriors(dataset)
            return
        (n_draws, n_curve_sets, n_rows, n_stored), n_points = self.stored.shape, len(self.points)
        size = int(np.clip(_BLOCK_CELLS // (n_draws * n_points), 64, _BLOCK_PATTERNS))
        size //= 1 if self.structure.trait is None else 4  # It makes many passes over each.
        # With many rows, it is quicker to add up each pattern's before the filling in.
        fill_last = self.fill_weight is not None
        fill_last &= n_stored * (n_rows + n_points) < n_rows * n_points
        values = self.stored if fill_last else self.log_prob
        by_row = values.transpose(1, 2, 0, 3).reshape(n_curve_sets, n_rows, -1)

        def summed(curves: Floats, chosen: Floats) -> Floats:
            found = (curves.T @ chosen.T).reshape(n_draws, -1, len(chosen))
            return self._weight.T @ found if fill_last else found

        for index, block in dataset.blocks(size):
            group, predictors = int(dataset.group[index[0]]), dataset.predictors[index]
            curves = by_row[self.curve_set(group)]
            if isinstance(self.population, JointPopulation):
                trait = self.structure.traits[self.structure.item[block.rows]]
                of_items = [
                    summed(curves[block.rows[trait == n]], block.chosen[:, trait == n])
                    for n in range(len(self.population.traits))
                ]
                joint = propagated(
                    of_items, *self.population.normals(predictors, group), self.points
                )
                log_lik = joint.normal_log_lik + joint.correction
                yield PatternPosteriors(index, group, block, joint.weights[0], log_lik, joint)
                continue
            weights = summed(
                curves[block.rows] if len(block.rows) < n_rows else curves, block.chosen
            )
            weights += self.log_prior(predictors, group)
            yield PatternPosteriors(index, group, block, weights, normalise(weights))

    def _rated_posteriors(self, dataset: Dataset) -> Iterator[PatternPosteriors]:
        ratings = dataset.patterns
        assert self.severity is not None and isinstance(ratings, Ratings)
        n_raters, structure = self.severity.shape[1], self.structure
        if n_raters * structure.n_rows * self.n_curve_sets < min(_FEW_RATED_ROWS, 2 * len(dataset)):
            # It is then quicker to move every row once, and to take each rater's items as others.
            columns = np.arange(n_raters * structure.n_rows)
            log_prob = moved_rows(columns, self.log_prob, self.severity[:, None], self.quadrature)
            structure = TestStructure(np.tile(structure.n_categories, n_raters))
            patterns = Patterns(structure, ratings.rated, ratings.counts)
            plain = replace(self.with_log_prob(log_prob), structure=structure, severity=None)
            for found in plain.posteriors(replace(dataset, patterns=patterns)):
                yield replace(found, block=next(ratings.take(found.index).blocks(len(found.index))))
            return
        raters_each = len(ratings.sheets.rater) / len(dataset)
        size = _BLOCK_CELLS / (self.n_draws * len(self.points) * raters_each)
        for index, block in dataset.blocks(int(np.clip(size, 8, _BLOCK_PATTERNS))):
            group, part = int(dataset.group[index[0]]), ratings.take(index)
            curves = self.log_prob[:, self.curve_set(group)]
            weights = part.summed(curves, self.severity, self.quadrature).swapaxes(1, 2).copy()
            weights += self.log_prior(dataset.predictors[index], group)
            yield PatternPosteriors(index, group, block, weights, normalise(weights))

    def _bundled_posteriors(self, dataset: Dataset) -> Iterator[PatternPosteriors]:
        """Their blocks have the rows of the bundles, and not those of the items."""
        bundles = Bundles.of(dataset.patterns, self.structure)
        structure = bundles.patterns.structure
        cells = self.n_draws * self.n_curve_sets * len(self.points) * structure.n_rows
        if cells > _MOST_BUNDLED_CELLS and structure.n_rows > 3 * self.structure.n_rows:
            for half in np.array_split(np.arange(len(dataset)), 2):
                for found in self._bundled_posteriors(dataset.take(half)):
                    yield replace(found, index=half[found.index])
            return
        table = self._as_independent(structure, bundles.log_prob(self.log_prob, self.testlet_steps))
        yield from table.posteriors(replace(dataset, patterns=bundles.patterns))
