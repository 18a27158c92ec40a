"""How often the conclusion of `--model all` backs the model that generated the data, or another."""

import argparse
from itertools import product

import numpy as np
from common import ONE_CORE, count, outcomes, print_table, seed_of

import irtfish

from numpy_models import BINARY, ORDINAL, SHAPES, item_values, respond, traits

# sirm is fishburn1 again. The two-parameter model is none of those that are compared.
TRUTHS = (*BINARY[:5], "2pl", *ORDINAL)
PERSONS, BINARY_ITEMS, ORDINAL_ITEMS, CATEGORIES = 2000, 12, 8, 4


def outcome(truth, shape, replicate):
    """Every other replicate has its population mirrored, so that the skew goes both ways."""
    seed = seed_of("selection", truth, shape, replicate)
    rng, model = np.random.default_rng(seed), truth.replace("2pl", "fishburn1")
    n_items = ORDINAL_ITEMS if model in ORDINAL else BINARY_ITEMS
    slopes = rng.permutation(np.geomspace(0.7, 1.6, n_items)) if truth == "2pl" else None
    trait = (-1) ** replicate * traits(shape, PERSONS, rng)
    frame = respond(model, trait, item_values(model, n_items, rng, CATEGORIES), rng, slopes)
    found = irtfish.fit(frame, "all", seed=seed, checks=False, keep="*", **ONE_CORE)
    backed = found.conclusion.backed
    return {
        "Ranks first": found.chosen == truth,
        "Another wins decisively": found.decisive and found.chosen != truth,
        "Backed": backed == truth,
        "Another is backed": backed not in (truth, None),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=4, help="for each model and shape")
    names = ["truth", "shape", "replicate"]
    cases = list(product(TRUTHS, SHAPES, range(parser.parse_args().replicates)))
    found = outcomes(outcome, cases, names)
    columns = found.columns.drop(names)
    parts = [
        *((f"`{truth}`", part) for truth, part in found.groupby("truth", sort=False)),
        *((f"All, {shape}", part) for shape, part in found.groupby("shape", sort=False)),
        ("All", found),
    ]
    rows = [[name, *(count(part[column]) for column in columns)] for name, part in parts]
    print_table(["True model", *columns], rows)


if __name__ == "__main__":
    main()
