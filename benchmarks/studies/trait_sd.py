"""How much of the exact posterior of trait_sd lies inside irtfish's 95% interval.

Whether an interval covers the truth is a coin toss, so thousands of fits fix the coverage only to
half a point. Its expectation is the exact posterior's mass inside the interval, which one fit
gives to a fifth of a point. The exact posterior is computed here in NumPy, for the Rasch
model on four items, with true values that NumPy draws from the wide priors. Prints the table of
docs/calibration.md.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import multivariate_t, norm

import irtfish

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from numpy_models import respond

ITEMS, PROPOSALS, NODES = 4, 12_000, np.linspace(-6, 6, 97)
ARMS = {
    "NUTS, one chain of 600 draws": (400, {"method": "nuts", "chains": 1, "draws": 600}),
    "NUTS, the defaults": (400, {"method": "nuts"}),
    "Importance sampling, trusted fits": (5000, {"method": "importance"}),
}


def log_posterior(points, patterns, counts):
    """At points (points, 1 + items) that hold log trait_sd and the difficulties."""
    distance = np.exp(points[:, :1, None]) * NODES - points[:, 1:, None]
    joint = patterns @ distance - np.logaddexp(0, distance).sum(axis=1, keepdims=True)
    log_lik = logsumexp(joint - NODES**2 / 2, axis=2) @ counts
    return log_lik + norm.logpdf(points[:, 0]) + norm.logpdf(points[:, 1:], 0, 3).sum(axis=1)


def exact_posterior(frame, fit, rng):
    """Values of trait_sd with their weights, from proposals with far heavier tails than it has."""
    patterns, counts = np.unique(frame.to_numpy(), axis=0, return_counts=True)
    draws = fit.posterior["posterior"]
    centre = np.column_stack(
        [np.log(draws["trait_sd"].values.ravel()), -draws["easiness"].values.reshape(-1, ITEMS)]
    )
    proposal = multivariate_t(centre.mean(axis=0), 1.5 * np.cov(centre.T), df=3, seed=rng)
    points = proposal.rvs(PROPOSALS)
    points = points[np.abs(points[:, 0]) < 7]  # The prior leaves nothing beyond.
    log_weight = log_posterior(points, patterns, counts) - proposal.logpdf(points)
    return np.exp(points[:, 0]), np.exp(log_weight - logsumexp(log_weight))


def replicate(persons, options, seed):
    rng = np.random.default_rng([persons, seed])
    easiness, trait_sd = rng.normal(0, 3, ITEMS), np.exp(rng.normal())
    frame = respond("fishburn1", rng.normal(0, trait_sd, persons), easiness, rng)
    if (frame.nunique() < 2).any():  # The reader would drop the item.
        return None
    quietly = {"quiet": True, "checks": False, "cores": 1, "keep": "*", "seed": seed}
    fit = irtfish.fit(frame, "fishburn1", priors="wide", **quietly, **options)
    if options["method"] == "importance" and not fit.trusted:
        return None
    low, high = fit.parameters[["q2.5", "q97.5"]].iloc[-1]
    values, weights = exact_posterior(frame, fit, rng)
    return 100 * weights[values < low].sum(), 100 * weights[values > high].sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=120)
    replicates = parser.parse_args().replicates
    print("| Method | Fits | Below | Above | Inside |\n|---|---:|---:|---:|---:|")
    for name, (persons, options) in ARMS.items():
        found = [replicate(persons, options, seed) for seed in range(replicates)]
        mass = pd.DataFrame(list(filter(None, found)))
        mass[2] = 100 - mass[0] - mass[1]
        cells = [f"{values.mean():.2f} ± {values.sem():.2f}" for _, values in mass.items()]
        print(f"| {name} | {len(mass)} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
