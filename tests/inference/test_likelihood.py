"""The blocked, packed likelihood against a plain sum over persons on a dense grid."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from irtfish.inference import target

from helpers import quick
from numpy_models import ORDINAL, item_values, probabilities, respond

TRAIT = np.linspace(-45, 45, 4501)


def plain_log_lik(frame, fit, draw):
    """From the reported parameters of one draw, with nothing of irtfish's."""
    at = fit.posterior["posterior"].to_dataset().isel(chain=0, draw=draw)
    names = [item.name for item in fit.data.coding.items]
    group = (frame["g"] == "b").to_numpy(int) if "group" in at.dims else np.zeros(len(frame), int)
    mean = np.zeros(len(frame))
    if "coefficient" in at:
        by_term = dict(zip(at["term"].values, at["coefficient"].values, strict=True))
        mean = by_term.get("g:b vs a", 0) * group + by_term["x"] * (frame["x"] - frame["x"].mean())
    sd = np.atleast_1d(at.get("trait_sd", []))
    sd = np.r_[1, sd] if "slope" in at else sd
    joint = norm.logpdf(TRAIT, np.asarray(mean)[:, None], sd[group, None]) + np.log(0.02)
    for i, name in enumerate(names):
        if fit.model in ORDINAL:
            value = at["threshold"].values[[s.startswith(f"{name}:") for s in at["step"].values]]
        else:
            value = at["difficulty" if fit.model == "sirm" else "easiness"].values[i]
        slope = float(at["slope"][i]) if "slope" in at else 1.0
        for g in set(group):
            shift = float(at["dif"][i]) if g and "dif" in at else 0
            with np.errstate(all="ignore"):
                table = np.nan_to_num(probabilities(fit.model, TRAIT - shift, value, slope))
                who = frame[name].notna().to_numpy() & (group == g)
                joint[who] += np.log(table).T[frame[name][who].astype(int)]
    return logsumexp(joint, axis=1).sum()


def awkward_data(model, persons, seed, trait_sd=1.0):
    """Booklets, scattered gaps, unequal categories, repeated patterns, a group and a covariate."""
    rng = np.random.default_rng(seed)
    values = list(item_values(model, 9, rng, categories=4))
    if model in ORDINAL:
        values = [value[: 1 + i % 3] for i, value in enumerate(values)]
    x, g = rng.integers(20, 24, persons), rng.random(persons) < 0.4
    trait = rng.normal(0.3 * (x - 21.5) + 0.4 * g, trait_sd * (1 + 0.3 * g))
    frame = respond(model, trait, values, rng).astype(float)
    frame.iloc[: persons // 3, :3] = np.nan
    frame.iloc[-persons // 4 :, 3:] = frame.iloc[-persons // 4 :, 3:].mask(
        lambda f: rng.random(f.shape) < 0.3
    )
    return frame, pd.DataFrame({"x": x, "g": np.where(g, "b", "a")})


@pytest.mark.parametrize(
    ("model", "persons", "options"),
    [
        ("fishburn1", 900, {}),
        ("fishburn2", 900, {"covariates": "x"}),
        ("fishburn3", 900, {"covariates": "x", "group": "g"}),
        ("fishburn4", 900, {"covariates": "x", "dif": "g"}),
        ("fishburn5", 900, {"covariates": "x"}),
        ("sirm", 900, {"covariates": "x", "dif": "g"}),
        ("pcm", 900, {"covariates": "x", "dif": "g"}),
        ("grm", 1500, {"covariates": "x", "group": "g", "slopes": True}),
        ("sequential", 2600, {"covariates": "x"}),
    ],
)
def test_log_likelihood_at_posterior_draws(model, persons, options):
    responses, others = awkward_data(model, persons, seed=persons)
    frame = responses.join(others)
    fit = quick(frame, model, items="i*", keep="i*", method="importance", draws=50, **options)
    for draw in (0, 199):
        reported = float(fit.posterior["sample_stats"]["log_lik"][0, draw])
        assert reported == pytest.approx(plain_log_lik(frame, fit, draw), abs=0.01)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("fishburn1", {"covariates": "x", "group": "g"}),
        ("sequential", {}),
        ("fishburn2", {}),
        ("grm", {"covariates": "x", "slopes": True}),
    ],
)
@pytest.mark.parametrize("sparse", [True, False])
def test_the_sum_over_filled_in_nodes(model, options, sparse, monkeypatch):
    rng = np.random.default_rng(11)
    x, g = rng.integers(20, 23, 750), rng.random(750) < 0.4
    trait = rng.normal(0.3 * (x - 21) + 0.4 * g, 0.8)
    frame = respond(model, trait, item_values(model, 60, rng, categories=3), rng)
    frame = frame.mask(rng.random(frame.shape) < (0.85 if sparse else 0.1)).assign(
        x=x, g=np.where(g, "b", "a")
    )
    frame = pd.concat([frame, frame[:40], frame[:9]], ignore_index=True)
    found, real = [], target.Target.log_lik
    monkeypatch.setattr(target, "_FEWEST_FOR_SPARSE", 60)
    monkeypatch.setattr(target.Target, "cost", lambda self: 100 * len(self.grid.tabulated))
    monkeypatch.setattr(
        target.Target, "log_lik", lambda self, draws: found.append(self) or real(self, draws)
    )
    fit = quick(frame, model, items="i*", keep="i*", method="importance", draws=25, **options)
    assert len(found[-1].grid.tabulated) < fit.diagnostics.grid_nodes
    assert (found[-1].sparse_blocks is not None) == sparse
    assert fit.diagnostics.grid_error < 0.01
    reported = float(fit.posterior["sample_stats"]["log_lik"][0, 7])
    assert reported == pytest.approx(plain_log_lik(frame, fit, 7), abs=0.01)


@pytest.mark.parametrize(
    ("model", "items", "trait_sd"), [("pcm", 12, 5.0), ("fishburn1", 150, 1.5)]
)
def test_grid_follows_a_wide_trait_and_a_long_test(model, items, trait_sd):
    rng = np.random.default_rng(5)
    frame = respond(model, rng.normal(0, trait_sd, 400), item_values(model, items, rng), rng)
    fit = quick(frame, model, method="importance", draws=50)
    assert fit.diagnostics.grid_nodes > 60
    assert fit.diagnostics.grid_error < 0.01
    reported = float(fit.posterior["sample_stats"]["log_lik"][0, 7])
    assert reported == pytest.approx(plain_log_lik(frame, fit, 7), abs=0.01)
