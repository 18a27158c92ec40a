"""What the checks of one fit found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Summary:
    """The verdicts on the test as a whole. None stands where the data allow no check.

    A `*_p_value` is the share of replicates at least as extreme as the data, so it is never below
    1 / (replicates + 1). A verdict is False when its p-value is 0.05 or less.
    """

    replicates: int
    persons: int
    persons_used: int  # fewer than `persons` when the checks ran on a random subsample
    infit_subsampling_error: float | None  # standard error added to a typical item; 0 if all used
    q3_subsampling_error: float | None  # the same for a typical pair
    items_flagged: int
    pairs_checked: int
    pairs_flagged: int
    pairs_left_out: int  # seen together often enough, but beyond the limit on the number of pairs

    # The largest eigenvalue of the Q3 matrix, less what misfitting curves explain.
    unidimensional: bool | None
    eigenvalue: float | None
    eigenvalue_lower: float | None
    eigenvalue_upper: float | None
    unidimensional_p_value: float | None

    # True when the data break the condition no more than the fitted model's replicates do.
    single_cancellation: bool | None
    single_cancellation_p_value: float | None
    double_cancellation: bool | None
    double_cancellation_p_value: float | None
    # If the fitted curves cross, the replicates are not additive either, and a passed
    # cancellation check speaks for the fitted model, not for additivity.
    curves_cross: bool

    score_distribution_fits: bool | None
    score_distribution_p_value: float | None

    # Whether earlier responses chose later items. Then nothing is judged by sum or rest scores.
    # The default is for result folders that do not record it.
    adaptive: bool = False


@dataclass(frozen=True)
class Checks:
    """Tidy tables of observed statistics beside their values in replicated data.

    `lower` and `upper` bound the central 95% of the replicates. Item scores count categories from
    0. An undefined number is NaN. A frame with no rows still has its columns. Counts of persons
    refer to the `summary.persons_used` persons on whom the checks ran.

    If `summary.adaptive`, item_rest and rest_chi2 are NaN, and rest_scores, score_distribution,
    cancellation and splits have no rows.

    item_fit: one row per item, in the test's order.
        item, persons,
        infit, infit_lower, infit_upper,
        outfit, outfit_lower, outfit_upper,
        item_rest, item_rest_lower, item_rest_upper (correlation with the rest score),
        rest_chi2, rest_chi2_lower, rest_chi2_upper (discrepancy over the rest-score groups),
        p_value (of the four together), flagged, reason (plain words; "" unless flagged).
    pair_fit: one row per pair of items that enough persons answered, item_a before item_b.
        item_a, item_b, persons, q3, q3_lower, q3_upper,
        z (distance from the replicates, as a normal deviate), flagged.
    rest_scores: one row per item and rest-score group.
        item, group (1 is lowest), rest_score (the group's mean), persons,
        observed (mean item score), expected, lower, upper.
    observed_curves: points to lay over each item's expected-score curve.
        item, version (index into the table's versions: the DIF group, else 0),
        trait (on the table's additive scale), persons (a sum of posterior weights, not whole),
        observed (mean item score), expected, lower, upper.
    score_distribution: one row per sum score, from 0 up.
        score, observed (persons), expected, lower, upper.
    cancellation: the rows "single" and "double", each if the data allow it.
        condition, groups, items (the size of the table examined), comparisons,
        violations, violations_expected (counts, whatever their size),
        severity, severity_lower, severity_upper (violations weighted by size), p_value, flagged.
    splits: one row per item of three or more categories, split, category and rest-score group.
        item, split ("cumulative", "sequential" or "adjacent"),
        category (the user's code of the category that the split leads into),
        group, rest_score, persons (those whom the split concerns),
        observed (share on the upper side), expected, lower, upper,
        p_value, flagged (both for the split over all its groups, so repeated on its rows).
    """

    item_fit: pd.DataFrame
    pair_fit: pd.DataFrame
    rest_scores: pd.DataFrame
    observed_curves: pd.DataFrame
    score_distribution: pd.DataFrame
    cancellation: pd.DataFrame
    splits: pd.DataFrame
    summary: Summary
