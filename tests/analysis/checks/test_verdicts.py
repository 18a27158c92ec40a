"""The checks are quiet when the model is true, and find what is planted."""

from itertools import product

import numpy as np
import pytest
from analysis.checks.tables import Items, check, fit_rasch, hide, with_population

pytestmark = pytest.mark.filterwarnings("error")


def rasch_checks(responses):
    return check(fit_rasch(responses, np.random.default_rng(0)), responses)


def failures(summary):
    names = (
        "unidimensional",
        "single_cancellation",
        "double_cancellation",
        "score_distribution_fits",
    )
    return {name for name in names if getattr(summary, name) is False}


def outside(frame):
    return ((frame["observed"] < frame["lower"]) | (frame["observed"] > frame["upper"])).mean()


def test_false_alarms_are_rare_even_when_nothing_was_fitted():
    # Known items are the hardest case, since fitting draws the data towards the model.
    rng = np.random.default_rng(1)
    items = Items.spread(12, [2, 4] * 6, [1, 0.8, 1.4] * 4)
    runs = [
        check(items.table(), hide(items.respond(rng.normal(size=300), rng), 0.1, rng), seed)
        for seed in range(20)
    ]
    assert 0.02 < np.mean([run.item_fit["p_value"] <= 0.05 for run in runs]) <= 0.07
    assert np.mean([run.item_fit["flagged"] for run in runs]) <= 0.03
    assert np.mean([run.pair_fit["flagged"] for run in runs]) < 0.005
    assert np.mean([run.splits["flagged"].mean() for run in runs]) <= 0.07
    assert sum(len(failures(run.summary)) for run in runs) <= 8  # of 80 verdicts; 4 are expected
    assert np.mean([run.item_fit["infit"] for run in runs]) == pytest.approx(1, abs=0.01)
    assert np.mean([run.pair_fit["q3"] for run in runs]) == pytest.approx(0, abs=0.005)
    for frame in ("rest_scores", "observed_curves", "score_distribution"):
        assert 0.01 < np.mean([outside(getattr(run, frame)) for run in runs]) <= 0.07


def test_a_flat_item_is_flagged_and_is_not_taken_for_a_second_dimension():
    rng = np.random.default_rng(2)
    items = Items.spread(10, slopes=[1, 1, 1, 0, 1, 1, 1, 1, 1, 1])
    checks = rasch_checks(items.respond(rng.normal(size=1000), rng))
    flat = checks.item_fit.loc[3]
    assert flat["flagged"]
    assert "less closely" in flat["reason"]
    assert "high infit" in flat["reason"]
    assert (checks.item_fit["flagged"] == (checks.item_fit["reason"] != "")).all()
    assert outside(checks.observed_curves.query("item == 'q3'")) > 0.5
    assert checks.summary.unidimensional


def test_a_dependent_pair_is_flagged():
    rng = np.random.default_rng(3)
    responses = Items.spread(10).respond(rng.normal(size=1000), rng)
    responses[:300, 6] = responses[:300, 2]
    pairs = rasch_checks(responses).pair_fit
    assert pairs.loc[pairs["z"].idxmax(), ["item_a", "item_b", "flagged"]].tolist() == [
        "q2",
        "q6",
        True,
    ]


def test_a_second_dimension_is_found():
    rng = np.random.default_rng(4)
    traits = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 1000)
    summary = rasch_checks(Items.spread(10).respond(traits[:, [0, 1] * 5], rng)).summary
    assert summary.unidimensional is False
    assert summary.eigenvalue > summary.eigenvalue_upper


def test_crossing_curves_break_cancellation_unless_the_model_has_them():
    rng = np.random.default_rng(5)
    items = Items.spread(10, slopes=[0.6, 1.6] * 5)
    responses = items.respond(rng.normal(size=1000), rng)
    additive, crossing = rasch_checks(responses), check(items.table(), responses)
    assert additive.cancellation["flagged"].tolist() == [True, True]
    assert {"single_cancellation", "double_cancellation"} <= failures(additive.summary)
    assert not additive.summary.curves_cross
    assert not crossing.cancellation["flagged"].any()
    assert crossing.summary.curves_cross


def test_a_skewed_population_fails_the_score_distribution_and_spares_the_items():
    rng = np.random.default_rng(6)
    checks = rasch_checks(Items.spread(30).respond(rng.exponential(size=1000) - 1, rng))
    assert checks.summary.score_distribution_fits is False
    assert checks.summary.items_flagged <= 3


def test_splits_find_a_category_that_has_nothing_to_do_with_the_trait():
    rng = np.random.default_rng(7)
    items = Items.spread(9, 3)
    responses = items.respond(rng.normal(size=1500), rng)
    responses[:, 4] = np.where(rng.random(1500) < 0.3, 2, responses[:, 4].clip(max=1))
    splits = check(items.table(), responses).splits
    assert splits.query("item == 'q4' and category == 'c2'")["flagged"].all()
    assert splits.query("item != 'q4'")["flagged"].mean() < 0.5


def test_observed_points_lie_on_the_curves_of_a_five_item_test():
    items = Items.spread(5, slopes=[1, 2, -1, 1, 0.5])
    # Each pattern comes as often as it is expected to, so that only bias is left.
    patterns = np.array(list(product([0, 1], repeat=5)))
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)
    likelihood = np.exp(items.log_prob(nodes)[patterns + 2 * np.arange(5)].sum(axis=1))
    counts = (5000 * likelihood @ weights / weights.sum()).round().astype(int)
    points = check(items.table(), patterns, counts=counts).observed_curves
    for item in range(5):
        of_item = points.query(f"item == 'q{item}'")
        assert len(of_item) >= 10
        curve = np.exp(items.item_log_prob(item, of_item["trait"].to_numpy())[1])
        np.testing.assert_allclose(of_item["observed"], curve, atol=0.002)
        np.testing.assert_allclose(of_item["expected"], curve, atol=0.002)


def test_covariates_groups_and_curve_sets_reach_the_replicates():
    rng = np.random.default_rng(9)
    items = Items.spread(12)
    mirrored = Items(items.thresholds[::-1], items.slopes)
    group, covariate = rng.integers(2, size=2000), rng.normal(size=2000)
    trait = 0.5 + 0.9 * covariate + np.where(group, 1.3, 0.6) * rng.normal(size=2000)
    responses = np.where(group[:, None], mirrored.respond(trait, rng), items.respond(trait, rng))
    both = np.concatenate([items.table().log_prob, mirrored.table().log_prob], axis=1)
    coefficients, trait_sd = np.array([[0, 0.9]]), np.array([[0.6, 1.3]])
    table = with_population(items.table().with_log_prob(both), coefficients, trait_sd, 0.5)
    predictors = np.column_stack([group, covariate])
    right = check(table, responses, predictors=predictors, group=group)
    assert right.summary.items_flagged <= 2
    assert right.summary.score_distribution_fits
    assert right.summary.pairs_flagged == 0
    first = right.observed_curves.query("item == 'q0'").groupby("version")["observed"].mean()
    assert first[0] > first[1] + 0.3
    wrong = check(table, responses, predictors=predictors, group=1 - group)
    assert wrong.summary.items_flagged >= 10
