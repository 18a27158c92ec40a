"""How items go together, from the pairs of responses that are there.

Time grows with the number of responses, never with the square of the number of items.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from irtfish.core.arrays import Floats, Ints
from irtfish.core.patterns import Patterns, runs

_MOST_STEPS = 50  # Each carries the levels across one more link between forms.
_CLEAR_SLOPE = 3.0  # standard errors, which chance passes in 1 item of 700
_MOST_TURNS = 4  # enough even where half of the items are reversed


def random_share(patterns: Patterns, share: float) -> Patterns:
    """A random share of the persons. The patterns' fixed order makes it the same every time."""
    counts = np.random.default_rng(0).binomial(patterns.counts, share)
    drawn = np.flatnonzero(counts)
    return Patterns(patterns.structure, patterns.chosen[drawn], counts[drawn])


@dataclass(frozen=True)
class Placement:
    """What the choice of items says of the trait, in points of an item's score."""

    signs: Floats  # (items,) -1 where the score clearly falls as `persons` rises, and otherwise 1
    levels: Floats  # (items,) how able the item's persons are
    persons: Floats  # (patterns,) the mean level of the person's items


@dataclass(frozen=True)
class CentredScores:
    """One value for each response, less its item's mean."""

    centred: csr_array  # (patterns, items)
    answered: csr_array  # (patterns, items), ones
    counts: Ints  # (patterns,)

    @classmethod
    def of(cls, patterns: Patterns, values: Floats | Ints) -> "CentredScores":
        """`values` (rows,) is the value of each category."""
        structure, chosen = patterns.structure, patterns.chosen
        totals = patterns.totals.astype(float)
        mean = _ratio(structure.sum_by_item(totals * values, 0), structure.sum_by_item(totals, 0))
        centred = (values - np.nan_to_num(mean)[structure.item])[chosen.indices]
        where = structure.item.astype(chosen.indices.dtype)[chosen.indices], chosen.indptr
        shape = len(patterns), structure.n_items
        return cls(
            csr_array((centred, *where), shape=shape),
            csr_array((np.ones(len(centred), dtype=np.int8), *where), shape=shape),
            patterns.counts,
        )

    def holding(self, values: Floats) -> "CentredScores":
        """With other values (responses,) in the same cells."""
        where = self.centred.indices, self.centred.indptr
        return replace(self, centred=csr_array((values, *where), self.centred.shape))

    def squares(self) -> csr_array:
        return self.holding(self.centred.data**2).centred

    def products(self, weights: Floats) -> Floats:
        """(patterns,) The sum of the products of every two different responses, each weighted."""
        return np.asarray((self.centred @ weights) ** 2 - self.squares() @ weights**2)

    def levels(self, signs: Floats) -> Floats:
        """(items,) How able each item's persons are, in points of the items turned by `signs`.

        By least squares, with a centred response taken as the person's value less the item's level.
        """
        from scipy.sparse.linalg import aslinearoperator, cg  # slow to import

        answered, share = self.answered.astype(float), 1 / np.diff(self.centred.indptr)
        weighted = diags_array(self.counts * share) @ answered
        # The slight ridge fixes the origin, and the items that nobody answered.
        persons = diags_array(answered.T @ self.counts + 1e-3)
        linked = aslinearoperator(weighted.T) @ aslinearoperator(answered)
        normal, gaps = aslinearoperator(persons) - linked, weighted.T @ (self.centred @ signs)
        found, _ = cg(normal, gaps, rtol=1e-3, maxiter=_MOST_STEPS, M=persons.power(-1))
        return np.asarray(found)

    def regression(self, predictor: Floats) -> tuple["CentredScores", Floats]:
        """Each item's fitted line on a predictor (patterns,), and the sign of its slope (items,).

        The sign is 0 where it may be chance, and 1 is the way that most of the others go.
        """
        item, size = self.centred.indices, np.diff(self.centred.indptr)
        persons = self.answered.T @ self.counts
        mean = _ratio(self.answered.T @ (self.counts * predictor), persons)
        centred = np.repeat(predictor, size) - mean[item]
        spread = self.holding(centred).squares().T @ self.counts
        spread[spread < 1e-9] = 0  # rounding, where the item's persons all have one value
        product = self.centred.T @ (self.counts * predictor)
        z = _ratio(product * np.sqrt(persons), np.sqrt(spread * (self.squares().T @ self.counts)))
        signs = np.where(np.abs(z) > _CLEAR_SLOPE, np.sign(z), 0)
        fitted = self.holding(centred * np.nan_to_num(_ratio(product, spread))[item])
        return fitted, signs * (np.sign(signs.sum()) or 1)

    def placement(self) -> Placement:
        """The signs and the levels each depend on the other, so they are found in turns."""
        signs = np.ones(self.centred.shape[1])
        for _ in range(_MOST_TURNS):
            levels = self.levels(signs)
            found = Placement(signs, levels, self.answered @ levels / np.diff(self.centred.indptr))
            signs = np.where(self.regression(found.persons)[1] < 0, -1.0, 1.0)
            if (signs == found.signs).all():
                break
        return found

    def levelled_item_rest(self) -> tuple[Floats, Floats]:
        """As `item_rest`, but each response in the rest is credited with its item's level.

        In an adaptive test everyone gets about half right, so the plain rest hides the trait.
        """
        placement = self.placement()
        credit = (placement.signs * placement.levels)[self.centred.indices]
        return self.holding(self.centred.data + credit).item_rest(placement.signs)

    def item_rest(self, weights: Floats) -> tuple[Floats, Floats]:
        """(items,) Each item's correlation with the rest, and the persons behind it.

        A person's rest is the weighted sum over the other items that they answered, divided by
        the number of those. With complete data this gives the usual item-rest correlation.
        """
        n_items = len(weights)
        total, size = self.centred @ weights, self.answered @ (weights != 0).astype(np.int16)
        sums = np.zeros((6, n_items))
        indptr = self.centred.indptr
        for run in runs(len(total), self.centred.nnz, 1 << 20):
            bounds = indptr[run.start : run.stop + 1]
            part = slice(bounds[0], bounds[-1])
            item, score = self.centred.indices[part], self.centred.data[part]
            pattern = run.start + np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            others = size[pattern] - (weights != 0)[item]
            rest = (total[pattern] - score * weights[item]) / np.maximum(others, 1)
            counts = self.counts[pattern] * (others > 0)
            terms = 1, score, rest, score**2, rest**2, score * rest
            for row, term in zip(sums, terms, strict=True):
                row += np.bincount(item, counts * term, minlength=n_items)
        x, y, xx, yy, xy = (_ratio(row, sums[0]) for row in sums[1:])
        spread = np.where(np.minimum(xx - x**2, yy - y**2) > 1e-12, (xx - x**2) * (yy - y**2), 0)
        return np.clip(_ratio(xy - x * y, np.sqrt(spread)), -1, 1), sums[0]

    def directions(self) -> Floats:
        """(items,) Weights that standardise the items and turn them the way that most of them run.

        The signs are those of the first principal component. Plain item-rest correlations would
        not do: where half of the items are reversed, the rest is mere noise.
        """
        scale = np.nan_to_num(_ratio(np.ones(1), np.sqrt(self.squares().T @ self.counts)))
        loading = np.random.default_rng(0).uniform(0.2, 1, len(scale))
        for _ in range(30):
            product = scale * (self.centred.T @ (self.counts * (self.centred @ (scale * loading))))
            loading = product - 0.5 * loading  # a shift, for faster convergence
            loading /= np.abs(loading).max() or 1
        signs = np.sign(loading) * (scale > 0)
        signs *= np.sign(signs.sum()) or signs[np.abs(signs).argmax()]
        return np.asarray(signs * scale * np.sqrt(self.answered.T @ self.counts))

    def mean_correlation(self) -> float:
        """The mean covariance over all available pairs of responses, over the mean variance."""
        ones = np.ones(self.centred.shape[1])
        products, squares = self.products(ones), self.squares() @ ones
        size = np.diff(self.centred.indptr).astype(float)
        covariance = _ratio(self.counts @ products, self.counts @ (size * (size - 1)))
        return float(_ratio(covariance, (self.counts @ squares) / (self.counts @ size)))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
