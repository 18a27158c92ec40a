"""Responses that raters gave. A rating sees the trait less its rater's severity.

stan/include/internal/raters.stan does the same for the likelihood that is sampled.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array, eye_array

from irtfish.core.arrays import Floats, Ints
from irtfish.core.patterns import Patterns, kinds, marks
from irtfish.core.quadrature import Quadrature
from irtfish.core.structure import TestStructure

_STENCIL = 6  # points, through which a polynomial is laid


def folded(rated: csr_array, n_rows: int) -> csr_array:
    """(patterns, rows) The number of ratings in each category, whoever gave them."""
    entries = np.ones(rated.nnz, np.int32), rated.indices % n_rows, rated.indptr.copy()
    chosen = csr_array(entries, (rated.shape[0], n_rows))
    chosen.sum_duplicates()
    return chosen


@dataclass(frozen=True)
class Sheets:
    """A sheet is all that one rater said of one person. They come pattern after pattern."""

    patterns: Patterns  # a sheet each, as if it were a person's
    pattern: Ints  # (sheets,) the one that it is part of
    rater: Ints  # (sheets,)


@dataclass(frozen=True)
class Ratings(Patterns):
    """Patterns in which several raters may have rated one item. `chosen` counts their ratings."""

    rated: csr_array  # (patterns, raters · rows) int8 ones: each rater has all the rows in turn

    @classmethod
    def of(cls, structure: TestStructure, rated: csr_array, counts: Ints) -> "Ratings":
        return cls(structure, folded(rated, structure.n_rows), counts, rated)

    @property
    def n_raters(self) -> int:
        return int(self.rated.shape[1] // self.structure.n_rows)

    @cached_property
    def answered(self) -> Ints:
        return np.asarray(np.diff(self.rated.indptr))

    @cached_property
    def form(self) -> Ints:
        item, starts = self.structure.item[self.chosen.indices], self.chosen.indptr.copy()
        items = csr_array((np.ones(len(item), bool), item, starts))
        items.sum_duplicates()
        return np.asarray(items @ marks(items.shape[1]))

    @property
    def score_label(self) -> Ints:
        """(patterns,) One that they share if each rater gave them the same items and sum score."""
        sheets = self.sheets
        kind = kinds(sheets.patterns.score_label)[1]
        first, label = kinds(kind * self.n_raters + sheets.rater)
        starts = np.searchsorted(sheets.pattern, np.arange(len(self)))
        return np.asarray(np.add.reduceat(marks(len(first))[label], starts))

    def for_scores_alone(self) -> "Ratings":
        """A real sheet stands for all with its items and sum score, so none becomes improbable."""
        sheets = self.sheets.patterns
        first, kind = kinds(sheets.score_label)
        return self.with_rows(sheets.take(first[kind]).rows)

    @property
    def rows(self) -> Ints:
        """(ratings,) Within a pattern, they come rater after rater."""
        return np.asarray(self.rated.indices % self.structure.n_rows)

    @property
    def raters(self) -> Ints:
        """(ratings,)"""
        return np.asarray(self.rated.indices // self.structure.n_rows)

    @cached_property
    def used(self) -> Ints:
        """The columns of `rated` that hold any rating."""
        return np.unique(self.rated.indices)

    def with_rows(self, rows: Ints) -> "Ratings":
        indices = self.rated.indices - self.rows + rows
        rated = csr_array((self.rated.data, indices, self.rated.indptr), self.rated.shape)
        return Ratings.of(self.structure, rated, self.counts)

    def take(self, index: Ints | slice) -> "Ratings":
        return Ratings(self.structure, self.chosen[index], self.counts[index], self.rated[index])

    @cached_property
    def sheets(self) -> Sheets:
        pattern, rater = np.repeat(np.arange(len(self)), self.answered), self.raters
        starts = np.flatnonzero(np.diff(pattern, prepend=-1) | np.diff(rater, prepend=-1))
        entries = self.rated.data, self.rows, np.r_[starts, len(rater)]
        chosen = csr_array(entries, (len(starts), self.structure.n_rows))
        patterns = Patterns(self.structure, chosen, self.counts[pattern[starts]])
        return Sheets(patterns, pattern[starts], rater[starts])

    def by_sheet(self, values: Floats, severity: Floats, quadrature: Quadrature) -> Floats:
        """(..., sheets, points) The sums of values (..., rows, points), where each rater sees them.

        `severity` is (raters,), or has the leading axes of the values.
        """
        sheets = self.sheets
        if len(self.used) < len(sheets.rater):
            entries = self.rated.data, self.rated.indices, sheets.patterns.chosen.indptr
            return self._through_rows(csr_array(entries), values, severity, quadrature)
        return _seen_by(sheets.patterns.chosen, values, severity[..., sheets.rater], quadrature)

    def by_rating(self, values: Floats, severity: Floats, quadrature: Quadrature) -> Floats:
        """(..., ratings, points) The same for each rating."""
        entries = self.rated.data, self.rated.indices, np.arange(self.rated.nnz + 1)
        return self._through_rows(csr_array(entries), values, severity, quadrature)

    def _through_rows(
        self, rated: csr_array, values: Floats, severity: Floats, quadrature: Quadrature
    ) -> Floats:
        """Each row is moved once for each rater who used it, and `rated` then picks from those."""
        return _mixed(rated[:, self.used], moved_rows(self.used, values, severity, quadrature))

    def summed(self, values: Floats, severity: Floats, quadrature: Quadrature) -> Floats:
        """(..., patterns, points) The same over all of a pattern's ratings."""
        if len(self.used) < len(self.sheets.rater):
            return self._through_rows(self.rated, values, severity, quadrature)
        by_sheet, pattern = self.by_sheet(values, severity, quadrature), self.sheets.pattern
        members = csr_array((np.ones(len(pattern), by_sheet.dtype), (pattern, range(len(pattern)))))
        return _mixed(members, by_sheet)


def without_persons(patterns: Patterns) -> Patterns:
    """For classical statistics, which take each rater's sheet for a person."""
    return patterns.sheets.patterns if isinstance(patterns, Ratings) else patterns


def _mixed(weights: csr_array, values: Floats) -> Floats:
    """(..., m, points) From weights (m, n) and values (..., n, points)."""
    by_row = np.moveaxis(values, -2, 0)
    mixed = weights @ by_row.reshape(len(by_row), -1)
    return np.asarray(np.moveaxis(mixed.reshape(-1, *by_row.shape[1:]), 0, -2))


def moved_rows(columns: Ints, values: Floats, severity: Floats, quadrature: Quadrature) -> Floats:
    """(..., columns, points) The rows that these columns of `Ratings.rated` stand for.

    Each is a row of the values (..., rows, points), where its rater sees it.
    """
    rater, row = np.divmod(columns, values.shape[-2])
    each = eye_array(values.shape[-2], dtype=np.int8, format="csr")[row]
    return _seen_by(each, values, severity[..., rater], quadrature)


def _seen_by(chosen: csr_array, values: Floats, severity: Floats, quadrature: Quadrature) -> Floats:
    """(..., n, points) The sums of the values (..., rows, points) that `chosen` (n, rows) picks.

    Each sum is taken at the points less its severity (..., n).
    """
    move = -severity / quadrature.spacing
    whole = np.floor(move).astype(np.intp)
    first, n_used = int(whole.min()) - _STENCIL // 2 + 1, len(quadrature) + _STENCIL - 1
    further = quadrature.trait_at(first + np.arange(n_used + np.ptp(whole)))
    sums = _mixed(chosen, values @ quadrature.interpolation(further).astype(values.dtype))
    each = np.indices(sums.shape[:-1], sparse=True)
    used = sliding_window_view(sums, n_used, axis=-1)[(*each, whole - whole.min())]
    around = Quadrature(np.arange(_STENCIL) - _STENCIL // 2 + 1.0)
    weights = around.interpolation((move - whole).ravel()).T.reshape(*move.shape, -1)
    shifted = sliding_window_view(used, len(quadrature), axis=-1)
    return np.asarray(np.einsum("...k,...kp->...p", weights.astype(values.dtype), shifted))
