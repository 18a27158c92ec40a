"""Integrating the trait out gives the joint model's posterior, priors and Jacobians included."""

from pathlib import Path

import cmdstanpy
import numpy as np
import pytest

from helpers import executable, quick, rows
from numpy_models import item_values, respond


@pytest.mark.slow
@pytest.mark.parametrize("slopes", [False, True])
def test_marginal_posterior_is_the_joint_one(slopes):
    rng = np.random.default_rng(3)
    group, age = np.arange(70) % 2, rng.normal(40, 10, 70).round()
    trait = rng.normal(0.6 * group + 0.05 * (age - 40), 1.4)
    frame = respond("grm", trait, item_values("grm", 6, rng, categories=3) * 0.7, rng)
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    joint = cmdstanpy.CmdStanModel(
        exe_file=executable(Path(__file__).with_name("joint_graded.stan"))
    ).sample(
        {
            "n_persons": 70,
            "n_items": 6,
            "response": (frame + 1).fillna(0).astype(int),
            "slopes": int(slopes),
            "group": group + 1,
            "covariate": (age - age.mean()) / age.std(),
        },
        chains=1,
        iter_warmup=300,
        iter_sampling=4000,
        seed=1,
        show_progress=False,
    )
    data = frame.assign(age=age, g=np.where(group, "b", "a"))
    fit = quick(data, "grm", slopes=slopes, covariates="age", group="g", method="nuts")
    assert fit.trusted

    draws = joint.stan_variables()
    expected = {
        "threshold": draws["threshold"].reshape(4000, -1),
        "trait_sd": draws["free_sd"][:, int(slopes) :],
        "coefficient": np.column_stack([draws["group_mean"], draws["coefficient"] / age.std()]),
    }
    pairs = [(rows(fit, name), values) for name, values in expected.items()]
    if slopes:  # Their tails are too long for an SD to settle, so compare their logs.
        logs = np.log(fit.posterior["posterior"]["slope"].values.reshape(-1, 6))
        pairs.append(({"mean": logs.mean(axis=0), "sd": logs.std(axis=0)}, np.log(draws["slope"])))
    for estimates, values in [*pairs, (fit.persons, draws["trait"])]:
        sd = values.std(axis=0)
        assert np.abs((estimates["mean"] - values.mean(axis=0)) / sd).max() < 0.15
        assert np.abs(estimates["sd"] / sd - 1).max() < 0.15
    ends = np.quantile(draws["trait"], [0.025, 0.975], axis=0).T
    assert np.abs((fit.persons[["q2.5", "q97.5"]] - ends).to_numpy() / sd[:, None]).mean() < 0.1
