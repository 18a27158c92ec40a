"""The statistics, against brute force written from their definitions."""

from itertools import combinations

import numpy as np
import pytest
from analysis.checks.tables import Items, check, hide

from irtfish.analysis.checks import dimension, plan

pytestmark = pytest.mark.filterwarnings("error")

ITEMS = Items.spread(7, [2, 3, 5, 2, 4, 2, 3], [1, 0.7, 0.8, 1.5, 1, 1.2, 0.9])
TOP = ITEMS.structure.n_categories - 1


@pytest.fixture(scope="module", params=[0, 0.3], ids=["complete", "missing"])
def case(request):
    rng = np.random.default_rng(1)
    responses = hide(ITEMS.respond(rng.normal(size=400), rng), request.param, rng)
    return responses, check(ITEMS.table(81), responses), ITEMS.posterior_residuals(responses)


def rest_of(responses, item):
    """Who has a rest score, and that score scaled to the whole test."""
    others = np.delete(responses, item, axis=1)
    possible = (others >= 0) @ np.delete(TOP, item)
    has = (responses[:, item] >= 0) & (possible > 0)
    return has, others.clip(0).sum(axis=1)[has] / possible[has] * (TOP.sum() - TOP[item])


def test_infit_and_outfit_are_averages_over_the_posterior(case):
    responses, checks, (weights, residual, variance) = case
    total = lambda terms: np.einsum("nq,niq->i", weights, terms)  # noqa: E731
    answered = responses >= 0
    infit = total(residual**2) / total(variance * answered[..., None])
    outfit = total(residual**2 / variance) / answered.sum(axis=0)
    np.testing.assert_allclose(checks.item_fit["infit"], infit, atol=2e-4)
    np.testing.assert_allclose(checks.item_fit["outfit"], outfit, atol=2e-4)
    assert checks.item_fit["persons"].tolist() == answered.sum(axis=0).tolist()


def test_q3_is_the_correlation_of_residuals_over_the_posterior(case):
    responses, checks, (weights, residual, _) = case
    assert len(checks.pair_fit) == 21
    for row, (a, b) in zip(checks.pair_fit.itertuples(), combinations(range(7), 2), strict=True):
        both = (responses[:, [a, b]] >= 0).all(axis=1)
        pair = residual[both][:, [a, b]]
        moments = np.einsum("nq,niq,njq->ij", weights[both], pair, pair)
        assert (row.item_a, row.item_b, row.persons) == (f"q{a}", f"q{b}", both.sum())
        assert row.q3 == pytest.approx(moments[0, 1] / np.sqrt(moments.diagonal().prod()), abs=1e-3)


def test_item_rest_correlation(case):
    responses, checks, _ = case
    for item in range(7):
        has, rest = rest_of(responses, item)
        expected = np.corrcoef(responses[has, item], rest)[0, 1]
        assert checks.item_fit["item_rest"][item] == pytest.approx(expected, abs=1e-5)


def test_rest_score_groups_and_splits_count_the_right_persons(case):
    responses, checks, _ = case
    has, rest = rest_of(responses, 2)
    order = np.argsort(rest)
    groups = checks.rest_scores.query("item == 'q2'")
    assert groups["persons"].sum() == has.sum()
    members = np.split(order, groups["persons"].cumsum().to_numpy()[:-1])
    splits = checks.splits.query("item == 'q2' and category == 'c3'").set_index(["split", "group"])
    for row, member in zip(groups.itertuples(), members, strict=True):
        scores = responses[has, 2][member]
        assert (row.rest_score, row.observed) == pytest.approx((rest[member].mean(), scores.mean()))
        concerned = {
            "cumulative": scores,
            "sequential": scores[scores >= 2],
            "adjacent": scores[(scores == 2) | (scores == 3)],
        }
        for split, among in concerned.items():
            found = splits.loc[split, row.group]
            assert found["persons"] == len(among)
            assert found["observed"] == pytest.approx(np.mean(among >= 3))
    assert set(checks.splits["item"]) == {"q1", "q2", "q4", "q6"}


def test_score_distribution_matches_the_convolution(case):
    responses, checks, _ = case
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    expected = np.zeros(TOP.sum() + 1)
    forms, counts = np.unique(responses >= 0, axis=0, return_counts=True)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        probs = [np.exp(ITEMS.item_log_prob(item, node)[:, 0]) for item in range(7)]
        for form, count in zip(forms, counts, strict=True):
            shares = np.ones(1)
            for item in np.flatnonzero(form):
                shares = np.convolve(shares, probs[item])
            expected[: len(shares)] += count * weight * shares
    found = checks.score_distribution
    observed = np.bincount(responses.clip(0).sum(axis=1), minlength=len(found))
    assert found["observed"].tolist() == observed.tolist()
    error = np.sqrt(expected[: len(found)] / checks.summary.replicates)
    assert (np.abs(found["expected"] - expected[: len(found)]) < 4 * error).all()


def test_sparse_panels_and_eigenvalues_agree_with_dense_ones(case, monkeypatch):
    responses, dense, _ = case
    monkeypatch.setattr(plan, "_sparse_cost", lambda *_: 1.0)
    monkeypatch.setattr(dimension, "_MOST_DENSE_ITEMS", 0)
    sparse = check(ITEMS.table(81), responses)
    same = {
        "item_fit": ["infit", "outfit", "item_rest"],
        "pair_fit": ["q3", "persons"],
        "rest_scores": ["observed", "persons"],
        "observed_curves": ["observed", "trait"],
    }
    for frame, columns in same.items():
        found, expected = (getattr(checks, frame)[columns] for checks in (sparse, dense))
        np.testing.assert_allclose(found, expected, atol=1e-4)
    assert sparse.summary.eigenvalue == pytest.approx(dense.summary.eigenvalue, abs=1e-4)
    np.testing.assert_allclose(
        sparse.rest_scores["expected"], dense.rest_scores["expected"], atol=0.1
    )
