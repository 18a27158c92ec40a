"""The effect sizes, against what the simulated data are known to hold."""

import numpy as np
import pytest
from analysis.checks.tables import Items, check, fit_rasch, hide
from scipy.special import expit

from irtfish.analysis.checks.sizes import size_of

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("length", [0.5, 1, 3])
def test_a_size_is_unbiased_and_its_interval_covers(length):
    rng = np.random.default_rng(1)
    noise = rng.normal(0, 0.25, (121, 2000, 16))  # Its own length is about 1.
    size = size_of(noise[0] + length / 4, noise[1:])
    assert np.sqrt(np.mean(size.raw**2)) == pytest.approx(np.hypot(length, 1), rel=0.02)
    assert np.sqrt(np.mean(size.corrected**2)) == pytest.approx(length, abs=0.08)
    assert 0.92 < np.mean((size.low <= length) & (length <= size.high)) < 0.985


def test_srmsr_is_the_plain_one_with_missing_responses_too():
    rng = np.random.default_rng(2)
    fitted, true = Items.spread(8, [2, 4] * 4), Items.spread(8, [2, 4] * 4, [0.5, 0.5, 2, 2] * 2)
    responses = hide(true.respond(rng.normal(size=6000), rng), 0.2, rng)
    summary = check(fitted.table(), responses).summary

    def correlations(scores):
        return np.ma.corrcoef(np.ma.masked_less(scores, 0).T).data[np.triu_indices(8, 1)]

    modelled = correlations(fitted.respond(rng.normal(size=200_000), rng))
    plain = np.sqrt(np.mean((correlations(responses) - modelled) ** 2))
    assert summary.srmsr == pytest.approx(plain, abs=0.01)
    assert summary.srmsr_from < summary.srmsr_corrected < summary.srmsr_to
    assert summary.correlations_fit is False


def test_sampling_error_alone_leaves_no_srmsr_and_no_rmsd():
    rng, items = np.random.default_rng(3), Items.spread(15)
    responses = items.respond(rng.normal(size=150), rng)
    checks = check(fit_rasch(responses, rng), responses)
    assert checks.summary.srmsr > 0.06
    assert checks.summary.srmsr_corrected < 0.04
    assert checks.summary.correlations_fit
    assert checks.item_fit["rmsd_corrected"].median() < checks.item_fit["rmsd"].median()


def test_rmsd_on_a_long_test_is_the_distance_between_the_curves():
    rng, fitted = np.random.default_rng(4), Items.spread(120)
    true = Items(fitted.thresholds, np.where(np.arange(120) == 60, 0.3, 1))
    row = check(fitted.table(), true.respond(rng.normal(size=5000), rng)).item_fit.loc[60]
    distance = rng.normal(size=100_000) - fitted.thresholds[60]
    expected = np.sqrt(np.mean((expit(distance) - expit(0.3 * distance)) ** 2))
    assert row["rmsd_corrected"] == pytest.approx(expected, rel=0.15)
    assert row["flagged"]


def test_loadings_are_those_of_the_latent_responses_whatever_the_model():
    rng = np.random.default_rng(5)
    loadings = np.array([0.05, 0.4, 0.5, 0.5, 0.6, 0.6, 0.6, 0.7, 0.5, 0.6, 0.4, 0.5])
    latent = rng.normal(size=(6000, 1)) * loadings
    latent += rng.normal(size=latent.shape) * np.sqrt(1 - loadings**2)
    responses = (latent > np.linspace(-1, 1, 12)).astype(int)
    items = check(fit_rasch(responses, rng), responses).item_fit
    np.testing.assert_allclose(items["loading"], loadings, atol=0.06)
    assert items["weak"].tolist() == [True] + [False] * 11


@pytest.mark.parametrize(("n_clusters", "sd"), [(2, 0.7), (4, 0.9)])
def test_clusters_are_named_with_the_reliability_that_they_add(n_clusters, sd):
    rng, cluster = np.random.default_rng(6), np.arange(20) % n_clusters
    general = rng.normal(size=4000)
    traits = general[:, None] + rng.normal(0, sd, (4000, n_clusters))[:, cluster]
    responses = Items.spread(20).respond(traits, rng)
    checks = check(fit_rasch(responses, rng), responses)
    found = checks.item_fit["cluster"].to_numpy()
    assert len(set(zip(cluster, found, strict=True))) == len(set(found) - {0}) == n_clusters

    score = responses.sum(axis=1)
    alpha = 20 / 19 * (1 - responses.var(axis=0).sum() / score.var())
    overstated = alpha - np.corrcoef(score, general)[0, 1] ** 2
    assert checks.summary.reliability_overstated == pytest.approx(overstated, abs=0.025)
    assert checks.summary.unidimensional is False


def test_two_traits_that_are_nearly_one_pass_although_the_test_sees_them():
    rng = np.random.default_rng(7)
    traits = rng.multivariate_normal([0, 0], 2 * np.array([[1, 0.93], [0.93, 1]]), 15_000)
    responses = Items.spread(24).respond(traits[:, [0, 1] * 12], rng)
    summary = check(fit_rasch(responses, rng), responses).summary
    assert summary.unidimensional_p_value <= 0.05
    assert summary.unidimensional
    assert summary.pairs_flagged == 0


@pytest.mark.parametrize(
    ("items", "asked"),
    [
        (Items.spread(8), True),
        (Items.spread(8, slopes=[0.9, 1.1] * 4), False),
        (Items.spread(8, 3), False),
    ],
)
def test_cancellation_is_asked_only_of_an_additive_binary_model(items, asked):
    rng = np.random.default_rng(8)
    checks = check(items.table(), items.respond(rng.normal(size=500), rng))
    assert (checks.summary.double_cancellation is not None) == asked
    assert len(checks.cancellation) == 2 * asked
