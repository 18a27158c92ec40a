"""How well `--population flexible` recovers a population's shape, and the persons in it."""

import argparse
from itertools import product

import numpy as np
from common import ONE_CORE, count, outcomes, percent, print_table, seed_of

import irtfish

from numpy_models import SHAPES, item_values, respond, traits

# Each test's model, whether it has slopes, its persons and items, and a covariate's effect.
TESTS = {
    "`rasch`, 2,000 × 20": ("fishburn1", False, 2000, 20, 0),
    "`2pl`, 2,000 × 20": ("fishburn1", True, 2000, 20, 0),
    "`grm`, 300 × 10": ("grm", False, 300, 10, 0),
    "`pcm`, 1,000 × 10, a covariate": ("pcm", False, 1000, 10, 0.5),
}


def outcome(test, shape, replicate):
    """The distance is the largest between the estimated and the true cumulative distribution."""
    model, sloped, n_persons, n_items, effect = TESTS[test]
    seed = seed_of("shapes", test, shape, replicate)
    rng = np.random.default_rng(seed)
    covariate = rng.normal(size=n_persons)
    trait = traits(shape, n_persons, rng) + effect * (covariate - covariate.mean())
    slopes = rng.permutation(np.geomspace(0.7, 2, n_items)) if sloped else None
    frame = respond(model, trait, item_values(model, n_items, rng, 4), rng, slopes)
    options = {"slopes": sloped, "seed": seed, "checks": False, "keep": "i*", **ONE_CORE}
    if effect:
        frame["x"], options["covariates"] = covariate, "x"
    found = {}
    for population in ("normal", "flexible"):
        fit = irtfish.fit(frame, model, population=population, **options)
        persons = fit.persons.assign(true=trait)
        covered = persons["true"].between(persons["q2.5"], persons["q97.5"])
        fifth = (5 * persons["mean"].rank(method="first") - 1) // n_persons
        found[population] = covered.mean()
        found |= {
            f"{population} {n:.0f}": share for n, share in covered.groupby(fifth).mean().items()
        }
    grid, density = fit.population["trait"].to_numpy(), fit.population["density"].to_numpy()
    estimated = (np.cumsum(density) - density / 2) / density.sum()
    distance = np.abs(estimated - SHAPES[shape].cdf(grid)).max()
    rows = fit.parameters[fit.parameters["parameter"].isin(["trait_sd", "slope"])]
    unit = np.mean(rows["mean"] / (slopes if sloped else 1)) - 1
    return found | {"distance": distance, "unit": unit, "trusted": fit.trusted}


def worst_fifth(part, population):
    """The coverage that is furthest from 95% among five groups of persons, by their scores."""
    shares = [100 * part[f"{population} {n}"].mean() for n in range(5)]
    return f"{max(shares, key=lambda share: abs(share - 95)):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=6, help="for each test and shape")
    cases = list(product(TESTS, SHAPES, range(parser.parse_args().replicates)))
    found = outcomes(outcome, cases, ["test", "shape", "replicate"])
    rows = [
        [
            *key,
            count(part["trusted"]),
            f"{part['distance'].mean():.3f}",
            percent(part["unit"]),
            percent(part["flexible"]),
            worst_fifth(part, "flexible"),
            worst_fifth(part, "normal"),
        ]
        for key, part in found.groupby(["test", "shape"], sort=False)
    ]
    header = ["Test", "Population", "Trusted", "Distance", "Unit bias %", "Persons covered %"]
    print_table([*header, "Worst fifth %", "Worst fifth if normal %"], rows)


if __name__ == "__main__":
    main()
