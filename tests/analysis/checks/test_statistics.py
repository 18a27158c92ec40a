"""The statistics, against brute force written from their definitions."""

from itertools import combinations, permutations

import numpy as np
import pytest
from analysis.checks.tables import Items, check, dataset_of, hide, with_population
from scipy import stats

from irtfish.analysis.checks import dimension, plan
from irtfish.analysis.checks.cancellation import double_cancellation, single_cancellation
from irtfish.analysis.checks.pairs import discoveries
from irtfish.analysis.checks.reference import interval, p_value, without_skew
from irtfish.analysis.checks.thinning import balanced_draws, needed_points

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


def test_cancellation_against_loops():
    rng = np.random.default_rng(2)
    share, variance = rng.random((4, 5)), rng.uniform(0.01, 0.04, (4, 5))

    def z(first, second):
        return (share[first] - share[second]) / np.sqrt(variance[first] + variance[second])

    lines = [[z((g, a), (g, b)) for g in range(4)] for a, b in combinations(range(5), 2)]
    lines += [[z((f, a), (g, a)) for a in range(5)] for f, g in combinations(range(4), 2)]
    sides = [(line[line > 0], line[line < 0]) for line in map(np.array, lines)]
    single = [sum(min(map(size, pair)) for pair in sides) for size in (len, lambda x: x @ x)]
    cycles = [
        (z((g, a), (f, b)), z((h, b), (g, c)), z((h, a), (f, c)))
        for f, g, h in combinations(range(4), 3)
        for a, b, c in permutations(range(5), 3)
    ]
    broken = [abs(x * y * w) for x, y, w in cycles if x * y > 0 and x * w < 0]
    assert broken
    np.testing.assert_allclose(single_cancellation(share[None], variance[None])[:, 0], single)
    double = double_cancellation(share[None], variance[None])[:, 0]
    np.testing.assert_allclose(double, [len(broken), sum(broken)], rtol=1e-5)


def test_an_additive_table_breaks_neither_condition():
    rng = np.random.default_rng(3)
    share = stats.norm.cdf(rng.normal(size=(1, 6, 1)) + rng.normal(size=(1, 1, 9)))
    for condition in (single_cancellation, double_cancellation):
        assert not condition(share, np.full(share.shape, 0.01)).any()


def test_intervals_and_p_values_skip_undefined_replicates():
    values = np.random.default_rng(4).normal(size=(120, 3))
    values[:20, 1], values[:100, 2] = np.nan, np.nan
    expected = np.nanquantile(values[:, :2], [0.025, 0.975], axis=0, method="weibull")
    np.testing.assert_allclose(interval(values), np.c_[expected, [np.nan] * 2])
    stack = np.array([[2, np.nan], [1, 1], [2, 1], [np.nan, 1], [0, 1]])
    np.testing.assert_allclose(p_value(stack), [2 / 4, np.nan])


@pytest.mark.parametrize("skewness", [-1.2, 0.0, 0.6])
def test_skew_correction_recovers_a_gamma_tail(skewness):
    normal = np.linspace(-0.5, 3, 8) * (np.sign(skewness) or 1)
    skewed = stats.pearson3.ppf(stats.norm.cdf(normal), skewness)
    np.testing.assert_allclose(without_skew(skewed, np.array(skewness)), normal, atol=0.03)


def test_discoveries_are_benjamini_and_hochbergs():
    p_values = np.random.default_rng(5).random(200) ** 3
    expected = stats.false_discovery_control(p_values) <= 0.05
    assert discoveries(np.append(p_values, np.nan)).tolist() == [*expected, False]


def test_thinning_keeps_each_likelihood():
    rng = np.random.default_rng(6)
    table = ITEMS.table(201)
    dataset = dataset_of(ITEMS.respond(rng.normal(size=300), rng), ITEMS.structure)
    thin = table.take_points(needed_points(table, dataset))
    assert len(thin.points) < 50
    full, thinned = (next(each.posteriors(dataset)).log_lik for each in (table, thin))
    np.testing.assert_allclose(thinned, full, atol=1e-3)


def test_balanced_draws_keep_the_mean_and_the_spread():
    values = np.random.default_rng(7).normal(size=(1000, 20))
    table = with_population(ITEMS.table().take(np.zeros(1000, int)), values, np.ones((1000, 1)))
    chosen = balanced_draws(table, 40)
    assert len(set(chosen)) == 40
    error = values[chosen].mean(axis=0) - values.mean(axis=0)
    assert error.std() < 0.25 / np.sqrt(40)
    assert values[chosen].std() == pytest.approx(1, abs=0.06)
