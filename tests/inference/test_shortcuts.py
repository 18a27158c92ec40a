"""What saves time on large problems must leave the posterior as it is."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, log_expit
from scipy.stats import norm

from irtfish import load
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import Patterns, run_of, runs, sums
from irtfish.core.structure import TestStructure
from irtfish.inference import approximation, curvature
from irtfish.inference.filling import fewest_nodes
from irtfish.inference.target import weighted_subsample
from irtfish.system import threads

from helpers import DATA, fitted, quick
from numpy_models import simulate


@pytest.mark.parametrize("seed", range(5))
def test_a_filling_serves_curves_that_it_has_not_seen(seed):
    rng = np.random.default_rng(seed)
    z = np.linspace(-6, 6, 61)
    mass, sd = norm.pdf(z) / norm.pdf(z).sum(), rng.uniform(0.2, 1.5)
    seen, unseen = log_expit(sd * z + rng.uniform(-3, 3, (2, 400, 1)))
    filling = fewest_nodes(seen, np.full(400, 50), mass, 0.005)
    assert len(filling.kept) < 20
    for curves, most in [(seen, 0.005), (unseen, 0.01)]:
        errors = curves[:, filling.kept] @ filling.weight - curves
        assert np.sqrt(50 * (errors**2 @ mass).sum()) < most
    line = 300 * z - 1000
    np.testing.assert_allclose(line[filling.kept] @ filling.weight, line, atol=1e-7)


def random_patterns(rng, n, shares):
    chosen = rng.choice(len(shares), (n, 6), p=shares) + len(shares) * np.arange(6)
    matrix = csr_array((np.ones(6 * n, np.int8), chosen.ravel(), 6 * np.arange(n + 1)))
    return Patterns(TestStructure(np.full(6, len(shares))), matrix, rng.integers(1, 4, n))


@pytest.mark.parametrize("seed", range(5))
def test_a_weighted_subsample_keeps_the_rarest_categories(seed):
    patterns = random_patterns(np.random.default_rng(seed), 20_000, [0.0005, 0.5, 0.4995])
    index, counts = weighted_subsample(Dataset.plain(patterns), patterns.leverage, 3000)
    assert len(index) < 4000
    np.testing.assert_allclose(patterns.chosen[index].T @ counts, patterns.totals, rtol=0.1)
    assert counts.sum() == pytest.approx(patterns.n_persons, rel=0.002)


@pytest.mark.parametrize("seed", range(5))
def test_runs_of_patterns_are_those_that_scipy_cuts(seed):
    rng = np.random.default_rng(seed)
    chosen = random_patterns(rng, int(rng.integers(1, 300)), [0.3, 0.3, 0.4]).chosen
    parts = runs(chosen.shape[0], chosen.nnz, int(rng.integers(1, 500)))
    whole = np.vstack([run_of(chosen, run).toarray() for run in parts])
    np.testing.assert_array_equal(whole, chosen.toarray())
    values = rng.integers(100, size=chosen.shape[1])
    np.testing.assert_array_equal(sums(chosen, values), chosen.toarray() @ values)


def test_spread_keeps_the_order_and_passes_errors_on():
    with threads.using_cores():
        assert threads.spread(lambda n: sum(threads.spread(abs, [-n, n])), range(9)) == [
            2 * n for n in range(9)
        ]
        with pytest.raises(ZeroDivisionError):
            threads.spread(lambda n: 1 / n, [2, 1, 0, 3])


def assert_same_posterior(one, other):
    a, b = one.parameters, other.parameters
    assert (one.trusted, other.trusted) == (True, True)
    assert (np.abs(a["mean"] - b["mean"]) < 4 * np.hypot(a["mcse"], b["mcse"])).all()
    np.testing.assert_allclose(a["sd"], b["sd"], rtol=0.12)


def test_a_hessian_from_a_subsample_gives_the_same_posterior(monkeypatch):
    frame = simulate("grm", 7000, 7, seed=4)[0]
    frame.iloc[:6, 0] = 5  # A category that a plain subsample would miss.
    used, real = [], approximation._curvature

    def spied(target, point):
        used.append(len(target.blocks.dataset))
        return real(target, point)

    monkeypatch.setattr(approximation, "_curvature", spied)
    monkeypatch.setattr(approximation, "_LEAST_SAVING", 1)
    part = quick(frame, "grm", keep="i*", method="importance")
    in_subsample = max(used)
    monkeypatch.setattr(approximation, "_LEAST_SAVING", np.inf)
    whole = quick(frame, "grm", keep="i*", method="importance", seed=2)
    assert in_subsample < used[-1] / 2
    assert_same_posterior(part, whole)


@pytest.mark.parametrize("method", ["importance", "nuts"])
def test_a_few_directions_can_stand_for_the_whole_hessian(method, monkeypatch):
    whole = fitted("aggression", "pcm")
    monkeypatch.setattr(curvature, "MOST_FOR_HESSIAN", 3)
    fit = quick(DATA / "aggression.csv", "pcm", method=method)
    assert fit.method == method
    assert_same_posterior(fit, whole)


def test_a_long_tests_table_is_stored_at_a_few_points(tmp_path):
    frame = simulate("fishburn1", 100, 200, seed=1)[0]
    quick(frame, out=tmp_path / "fit")
    fit = load(tmp_path / "fit")
    table, draws = fit.table, fit.posterior["posterior"]
    assert table.stored.shape[-1] < len(table.points) / 3
    same = np.abs(draws["trait_sd"].to_numpy()[0] - table.population.trait_sd[-1]).argmin()
    exact = expit(draws["easiness"].to_numpy()[0, same, :, None] + table.points)
    np.testing.assert_allclose(np.exp(table.log_prob[-1, 0, 1::2]), exact, atol=5e-5)


def test_a_table_is_filled_in_well_at_draws_that_are_steeper_than_the_mode():
    frame = simulate("fishburn4", 80, 6, seed=1)[0]
    fit = quick(frame, "fishburn4", keep="i*", method="importance", draws=100)
    table, draws = fit.table, fit.posterior["posterior"]
    same = np.abs(draws["trait_sd"].to_numpy()[0] - table.population.trait_sd).argmin(axis=1)
    easiness = draws["easiness"].to_numpy()[0, same, :, None]
    exact = expit(easiness + np.logaddexp(0, easiness) / np.log(2) * table.points)
    np.testing.assert_allclose(np.exp(table.log_prob[:, 0, 1::2]), exact, atol=1e-3)


def test_proposals_are_counted_apart_from_the_draws():
    fit = fitted("lsat7", method="importance")
    assert fit.posterior["posterior"].sizes["draw"] == fit.diagnostics.draws == 4000
    distinct = len(np.unique(fit.posterior["posterior"]["trait_sd"]))
    assert fit.diagnostics.min_ess < distinct <= fit.diagnostics.proposals < 4000
