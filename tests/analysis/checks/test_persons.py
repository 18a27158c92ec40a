import numpy as np
import pytest
from analysis.checks.tables import Items, dataset_of, hide, with_population
from scipy import optimize, stats
from scipy.special import expit

from irtfish.analysis.checks.persons import person_fit

pytestmark = pytest.mark.filterwarnings("error")


def fit_of(items, responses):
    return person_fit(items.table(81), dataset_of(responses, items.structure))


def test_infit_and_outfit_are_averages_over_the_posterior():
    rng = np.random.default_rng(1)
    items = Items.spread(6, [2, 3, 5, 2, 4, 2])
    responses = hide(items.respond(rng.normal(size=50), rng), 0.3, rng)
    weights, residual, variance = items.posterior_residuals(responses)
    seen = responses >= 0
    infit = np.einsum("nq,niq->n", weights, residual**2) / (weights * (seen @ variance)).sum(axis=1)
    outfit = np.einsum("nq,niq->n", weights, residual**2 / variance) / seen.sum(axis=1)
    found = fit_of(items, responses)
    np.testing.assert_allclose(found[["infit", "outfit"]].T, [infit, outfit], rtol=1e-4)


def test_lz_is_snijders_statistic_with_a_gamma_tail():
    rng = np.random.default_rng(2)
    slopes = rng.uniform(0.6, 1.8, 20)
    items = Items.spread(20, slopes=slopes)
    difficulty = np.concatenate(items.thresholds)
    responses = items.respond(rng.normal(size=60), rng)
    compared = 0
    for y, found in zip(responses, fit_of(items, responses)["lz"], strict=True):
        mode = optimize.brentq(
            lambda t, y=y: slopes @ (y - expit(slopes * (t - difficulty))) - t, -6, 6
        )
        logit = slopes * (mode - difficulty)
        p = expit(logit)
        pq = p * (1 - p)
        c = (pq * slopes) @ logit / (pq @ slopes**2)
        weight = logit - c * slopes
        spread = np.sqrt(pq @ weight**2)
        z = ((y - p) @ logit - c * mode) / spread
        expected = stats.norm.ppf(stats.pearson3.cdf(z, pq * (1 - 2 * p) @ weight**3 / spread**3))
        if expected < 1:
            compared += 1
            assert found == pytest.approx(expected, abs=0.02)
    assert compared > 40


@pytest.mark.parametrize("n_items", [5, 10, 40])
@pytest.mark.parametrize("categories", [2, 5])
def test_about_one_in_twenty_is_flagged_under_the_model(n_items, categories):
    rng = np.random.default_rng(3)
    items = Items.spread(n_items, categories, rng.uniform(0.6, 1.6, n_items))
    found = fit_of(items, items.respond(rng.normal(size=10_000), rng))
    assert 0.025 < found["flagged"].mean() <= 0.07
    assert found["outfit"].mean() == pytest.approx(1, abs=0.03)


def test_random_responders_are_flagged():
    items = Items.spread(40, slopes=1.5)
    assert (
        fit_of(items, np.random.default_rng(4).integers(2, size=(200, 40)))["flagged"].mean() > 0.95
    )


def test_a_persons_fit_does_not_depend_on_the_others():
    rng = np.random.default_rng(5)
    items = Items.spread(12, 3)
    responses = hide(items.respond(rng.normal(size=5000), rng), 0.5, rng)
    together = fit_of(items, responses).to_numpy(float)[-3:]
    np.testing.assert_allclose(fit_of(items, responses[-3:]).to_numpy(float), together, atol=1e-4)


def test_each_group_is_judged_by_its_own_curves():
    items = Items.spread(10)
    table, mirrored = items.table(81), Items(items.thresholds[::-1], items.slopes).table(81)
    both = np.concatenate([table.log_prob, mirrored.log_prob], axis=1)
    table = with_population(table.with_log_prob(both), np.zeros((1, 1)), np.ones((1, 2)))
    dataset = dataset_of([[1] * 5 + [0] * 5] * 2, items.structure, group=np.array([1, 0]))
    assert person_fit(table, dataset)["flagged"].tolist() == [True, False]


def test_lz_is_undefined_where_only_the_score_can_vary():
    alike = Items([np.zeros(1)] * 3, np.ones(3))
    for found in (fit_of(alike, [[1, 0, 1]]), fit_of(Items.spread(3, 4), [[-1, 2, -1]])):
        assert found["lz"].isna().all()
        assert not found["flagged"].any()
        assert found["infit"].notna().all()
