"""The priors are the stated ones, and the default ones leave small samples unbiased."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers import DATA, ESTIMATES, item_model, quick, rows
from numpy_models import BINARY, ORDINAL, respond

SHORT_CHAIN = {"method": "nuts", "chains": 1, "draws": 300}


def pooled(x, scale):
    """A t density, which is the normal hierarchy integrated out, up to where tau is 2 × scale.

    From there on it is the normal density with that tau.
    """
    shape = np.eye(len(x)) + 4
    distance, limit = x @ np.linalg.solve(shape, x), scale**2 * (4 * (4 + len(x)) - 4)
    edge = x * min(1, np.sqrt(limit / distance))
    normal = stats.multivariate_normal(cov=(2 * scale) ** 2 * shape)
    inside = stats.multivariate_t(shape=scale**2 * shape, df=4).logpdf(edge)
    return inside + normal.logpdf(x) - normal.logpdf(edge)


def stated_log_prior(values, priors):
    """On the scale of locations, log slopes and log trait_sd."""
    location, log_slope, sd = values
    if priors == "default":
        items = pooled(location, 1.5) + (pooled(log_slope, 0.5) if len(log_slope) else 0)
    else:
        location_sd = 3 if priors == "wide" else 1
        items = (
            stats.norm.logpdf(location, 0, location_sd).sum() + stats.norm.logpdf(log_slope).sum()
        )
    of_sd = stats.gamma(0.001, scale=1000) if priors == "paper" else stats.lognorm(1)
    return items + (of_sd.logpdf(sd) + np.log(sd)).sum()


@pytest.mark.parametrize("priors", ["default", "wide", "paper"])
@pytest.mark.parametrize("model", [*BINARY, *ORDINAL, "2pl"])
def test_the_compiled_priors_are_the_stated_ones(model, priors):
    differences = []
    with item_model(model, [3 if model in ORDINAL else 2] * 4, priors=priors) as items:
        for radius in (0.5, 2.0, 4.0):
            draw = items.table_at(radius, np.arange(2.0))[1]
            location = np.r_[
                tuple(draw[name][0] for name in ("easiness", "difficulty", "threshold"))
            ]
            location = np.log(location) if model in ("fishburn2", "sirm") else location
            slope = draw["slope"][0]
            # The sampler moves in the logs of the graded model's gaps, and in units set by slopes.
            jacobian = np.log(draw["raw_gap"][0]).sum() + np.log1p(3 / slope**2).sum() / 2
            if len(slope):
                jacobian -= 4 * (4 / 14) * np.log(stats.gmean(slope) ** 2 + 3) / 2
            stated = stated_log_prior((location, np.log(slope), draw["trait_sd"][0]), priors)
            differences.append(items.prior.values_and_gradients(draw)[0][0] - jacobian - stated)
    assert np.ptp(differences) < 1e-6


def test_the_point_estimate_keeps_the_items_apart_where_the_mode_does_not():
    """With ten responses to each item, the mode makes them all nearly equal."""
    rng = np.random.default_rng(0)
    frame = respond("fishburn1", rng.normal(size=25), rng.normal(0, 1, 200), rng)
    frame = frame.mask(rng.random(frame.shape) < 0.6)
    fit = quick(frame, keep="*", method="nuts", chains=1, draws=100)
    log_odds = np.diff(fit.curves.log_prob[0, 0, :, 0])[::2] - fit.curves.points[0]
    np.testing.assert_allclose(log_odds, rows(fit, "easiness")["mean"], atol=1e-4)
    assert fit.indices.log_lik > fit.posterior["sample_stats"]["log_lik"].mean()


def test_more_items_than_persons_leave_the_scale_in_place():
    fit = quick(ESTIMATES / "wide.csv", **SHORT_CHAIN)
    assert abs(fit.persons["mean"].mean()) < 0.2
    assert rows(fit, "trait_sd")["mean"].item() == pytest.approx(1, abs=0.15)


@pytest.mark.slow
def test_an_item_that_fits_ever_better_as_it_steepens_is_held():
    """Under a t density's tail, the first item's easiness would be 133."""
    fit = quick(DATA / "maths5.csv", "fishburn5")
    assert fit.trusted
    assert rows(fit, "easiness")["mean"].max() < 20


@pytest.mark.slow
def test_graded_slopes_are_recovered_from_eighty_persons():
    truth = pd.read_csv(ESTIMATES / "clinic_truth.csv")
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        trait = rng.normal(size=80)
        trait = (trait - trait.mean()) / trait.std()  # Otherwise it takes dozens of samples.
        frame = respond("grm", trait, truth.iloc[:, 2:].to_numpy(), rng, truth["a"])
        fit = quick(frame, "grm", slopes=True, levels="0,1,2,3,4", seed=seed, **SHORT_CHAIN)
        ratios.append(np.mean(rows(fit, "slope")["mean"].to_numpy() / truth["a"]))
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)
