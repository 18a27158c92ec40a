"""A fit earns its trust, or says why it has none."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from irtfish import ToolchainError
from irtfish.analysis import criteria
from irtfish.fitting import run
from irtfish.inference import proposal, target

from helpers import DATA, ESTIMATES, executable, fitted, quick, rows
from numpy_models import item_values, probabilities, respond, simulate


@pytest.mark.parametrize("options", [{}, {"method": "nuts"}])
def test_a_fit_meets_the_standards(options):
    fit = fitted("lsat7", **options)
    assert fit.method == options.get("method", "importance")
    assert fit.parameters[["ess_bulk", "ess_tail"]].min(axis=None) >= 1000
    assert fit.diagnostics.grid_error < 0.01
    if options:
        assert fit.parameters["r_hat"].max() <= 1.01
        assert fit.diagnostics.divergences == 0
    else:
        assert fit.diagnostics.pareto_k < 0.5


@pytest.mark.parametrize("seed", range(2, 6))
def test_best_of_several_modes_is_found_from_any_seed(seed):
    fit = quick(DATA / "maths5.csv", "fishburn4", gamma="exp", seed=seed, method="importance")
    assert fit.indices.log_lik == pytest.approx(-58330.681, abs=0.1)


def test_a_mode_in_which_every_curve_falls_is_found():
    rng = np.random.default_rng(1)
    frame = respond("fishburn5", rng.normal(0, 3.3, 400), [-4.4, -5.2, -4, -4.1], rng)
    fit = quick(frame, "fishburn5", method="importance", draws=100)
    assert rows(fit, "easiness")["q97.5"].max() < -1


def test_a_second_mode_with_real_mass_is_not_trusted():
    """Two identical columns of counts make it a toss-up which item is the steep one."""
    frame = pd.read_csv(DATA / "maths5.csv")
    mirrored = pd.concat([frame, frame.rename(columns={"Q2": "Q3", "Q3": "Q2"})], ignore_index=True)
    fit = quick(mirrored, "fishburn4", gamma="exp", method="importance")
    assert not fit.trusted
    assert "second mode, with about 50%" in fit.problems[0]


def test_a_start_that_is_killed_is_not_passed_over(monkeypatch, tmp_path):
    program = tmp_path / "program"
    program.write_text(
        f'#!/bin/sh\ncase "$*" in *init=3.0*) kill -9 $$;; esac\n'
        f'exec "{executable("fishburn4")}" "$@"\n'
    )
    program.chmod(0o700)
    monkeypatch.setattr(run, "executables", lambda *_, **__: [program])
    with pytest.raises(ToolchainError, match=r"^CmdStan's optimiser was ended from outside"):
        quick(DATA / "lsat7.csv", "fishburn4")


def test_falling_curves_are_named():
    rng = np.random.default_rng(1)
    frame = respond("fishburn5", rng.normal(size=1500), [0.5, -1.8, 1.0, 0, 0.3], rng)
    fit = quick(frame, "fishburn5")
    assert fit.scale.falling_items == ("i2",)
    assert "i2" in fit.findings[0]


def test_reversed_thresholds_are_a_finding():
    rng = np.random.default_rng(1)
    frame = respond("pcm", rng.normal(size=900), [[-1, 1], [0.9, -0.9], [-0.5, 0.8]], rng)
    fit = quick(frame, "pcm")
    assert fit.trusted
    np.testing.assert_allclose(fit.thresholds["p_ordered"], [1, 1, 0, 0, 1, 1], atol=0.01)
    assert "reversed" in fit.findings[0]


def test_too_few_draws_are_not_trusted():
    fit = quick(DATA / "lsat7.csv", draws=50, chains=1)
    assert fit.posterior["posterior"].sizes == {"chain": 1, "draw": 50, "item": 5}
    assert "effective sample size" in fit.problems[0]


def test_auto_goes_on_to_nuts_where_importance_sampling_fails(capsys):
    """Forty persons say so little about ten slopes that their pooling makes a funnel."""
    rng = np.random.default_rng(0)
    trait, easiness = rng.normal(size=40), item_values("fishburn1", 10, rng)
    frame = respond("fishburn1", trait, easiness, rng, np.geomspace(0.7, 2, 10))
    fit = quick(frame, "2pl", keep="i*", quiet=False)
    assert re.search(r"Weighing .* proposals.*so NUTS takes over", capsys.readouterr().err, re.S)
    assert fit.trusted
    assert fit.method == "nuts"


@pytest.mark.parametrize(
    ("method", "reason"), [("nuts", "for 6 parameters"), ("importance", "6 distinct response")]
)
def test_a_slow_fit_says_so_before_it_samples(method, reason, capsys, monkeypatch):
    quick(DATA / "lsat7.csv", method=method, draws=50, quiet=False)
    assert "minutes" not in capsys.readouterr().err
    monkeypatch.setattr(target, "_SECONDS_PER_COST", 1)
    quick(DATA / "lsat7.csv", method=method, draws=50, quiet=False)
    said = capsys.readouterr().err
    assert re.search(rf"about \d+ minutes, because .*{reason}.*\n.* (Sampling|Weighing)", said)


def test_warping_the_proposals_saves_most_of_them(monkeypatch):
    options = {"key": DATA / "sat12_key.csv", "method": "importance", "draws": 400}
    warped = quick(DATA / "sat12_raw.csv", "2pl", **options)
    monkeypatch.setattr(proposal.Warp, "improved", lambda warp, _: warp)
    plain = quick(DATA / "sat12_raw.csv", "2pl", **options)
    assert warped.diagnostics.min_ess > 3 * plain.diagnostics.min_ess
    a, b = warped.parameters, plain.parameters
    assert (np.abs(a["mean"] - b["mean"]) < 4 * np.hypot(a["mcse"], b["mcse"])).all()


def test_a_small_skewed_posterior_is_the_one_that_nuts_finds():
    options = {"slopes": True, "levels": "0,1,2,3,4"}
    weighed, sampled = (
        quick(ESTIMATES / "clinic.csv", "grm", method=method, **options)
        for method in ("auto", "nuts")
    )
    a, b = weighed.parameters, sampled.parameters
    assert (weighed.method, weighed.trusted, sampled.trusted) == ("importance", True, True)
    assert (np.abs(a["mean"] - b["mean"]) < 4 * np.hypot(a["mcse"], b["mcse"])).all()
    assert (a["sd"] / b["sd"]).mean() == pytest.approx(1, abs=0.02)
    for end in ("q2.5", "q97.5"):
        assert abs(((a[end] - b[end]) / b["sd"]).mean()) < 0.06


def test_with_more_items_than_persons_the_mode_has_sane_slopes():
    """In units that ignore the slopes' common size, its slopes grow more than tenfold."""
    rng = np.random.default_rng(3)
    slopes = rng.permutation(np.geomspace(1.3, 3, 150))
    frame = respond("fishburn1", rng.normal(size=50), rng.normal(0, 0.6, 150), rng, slopes)
    fit = quick(frame, "2pl", keep="i*", method="importance", draws=25)
    assert 0.7 < rows(fit, "slope")["mean"].median() / np.median(slopes) < 1.4


def test_a_flat_item_does_not_upset_the_sampler():
    rng = np.random.default_rng(2)
    slopes = [1.2, 0.02, 1.5, 1, 0.8, 1.3]
    fit = quick(
        respond("fishburn1", rng.normal(size=800), item_values("fishburn1", 6, rng), rng, slopes),
        "2pl",
    )
    assert fit.trusted
    assert rows(fit, "slope")["q50"].argmin() == 1


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_numbers_depend_on_the_seed_and_not_on_the_cores(method):
    frame = simulate("grm", 300, 4, seed=1, categories=3)[0]
    one, two, other = (
        quick(frame, "grm", method=method, draws=100, checks=True, cores=cores, seed=seed)
        for cores, seed in [(1, 5), (2, 5), (1, 6)]
    )
    pd.testing.assert_frame_equal(one.parameters, two.parameters, check_exact=True)
    pd.testing.assert_frame_equal(one.persons, two.persons, check_exact=True)
    pd.testing.assert_frame_equal(one.checks.item_fit, two.checks.item_fit, check_exact=True)
    assert one.indices == two.indices
    assert not one.parameters.equals(other.parameters)


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_criteria_agree_with_brute_force(method):
    """Three parameters can be integrated on a grid, once for each person left out."""
    counts = np.array([14, 6, 9, 21])
    responses = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0)
    # One fit's Monte Carlo error is about as large as the tolerances, so five are averaged.
    options = {"priors": "wide", "method": method, "draws": 1000}
    fits = [quick(responses, "fishburn1", seed=seed, **options) for seed in range(5)]

    z, easiness, log_sd = np.linspace(-6, 6, 241), np.linspace(-7, 8, 76), np.linspace(-4.5, 3, 38)
    weight, prior = norm.pdf(z) / norm.pdf(z).sum(), norm.logpdf(easiness, 0, 3)
    table = np.array(
        [[probabilities("fishburn1", np.exp(s) * z, b) for b in easiness] for s in log_sd]
    )
    log_lik = np.log(np.einsum("saqx,sbqy,q->sabxy", table, table, weight, optimize=True)).reshape(
        -1, 4
    )
    log_prior = (norm.logpdf(log_sd)[:, None, None] + prior[:, None] + prior).ravel()
    whole = log_prior + log_lik @ counts
    loo = logsumexp(whole) - logsumexp(whole[:, None] - log_lik, axis=0)
    posterior = np.exp(whole - logsumexp(whole))
    lppd = np.log(posterior @ np.exp(log_lik))
    p_waic = posterior @ log_lik**2 - (posterior @ log_lik) ** 2
    at_mode = log_lik[whole.argmax()] @ counts

    indices = pd.DataFrame([vars(fit.indices) for fit in fits]).mean()
    assert indices.elpd_loo == pytest.approx(counts @ loo, abs=0.12)
    assert indices.elpd_loo_se == pytest.approx(np.repeat(loo, counts).std() * 50**0.5, rel=0.02)
    assert indices.p_loo == pytest.approx(counts @ (lppd - loo), abs=0.12)
    assert indices.waic == pytest.approx(-2 * counts @ (lppd - p_waic), abs=0.24)
    assert indices.dic == pytest.approx(2 * at_mode - 4 * posterior @ log_lik @ counts, abs=0.4)
    assert indices.aic == pytest.approx(-2 * indices.log_lik + 6)
    assert indices.bic == pytest.approx(-2 * indices.log_lik + 3 * np.log(50))


def test_subsampled_loo_is_close_to_the_full_one(monkeypatch):
    frame = simulate("sequential", 4000, 10, seed=4, categories=4)[0]
    part = quick(frame, "sequential")
    monkeypatch.setattr(criteria, "_MOST_PATTERNS", 10**6)
    whole = quick(frame, "sequential")
    assert 0 < abs(part.indices.elpd_loo - whole.indices.elpd_loo) < 0.3
    assert part.indices.elpd_loo_mcse > whole.indices.elpd_loo_mcse
    assert part.indices.elpd_loo_se == pytest.approx(whole.indices.elpd_loo_se, rel=0.005)
    assert np.abs(part.pointwise.elpd - whole.pointwise.elpd).mean() < 0.005
