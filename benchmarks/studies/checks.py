"""How often the checks raise a false alarm, and how often they find a planted fault.

Every replicate simulates data, fits them with irtfish, and reads the fit's checks.
"""

import argparse
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import irtfish

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from simulation import BINARY, ORDINAL, item_values, respond

MODELS = (*BINARY, *ORDINAL)
PERSONS = 1000
VERDICTS = {
    "Dimension": "unidimensional",
    "Single": "single_cancellation",
    "Double": "double_cancellation",
    "Scores": "score_distribution_fits",
}
# Each fault, and the models to plant it under. Cancellation is asked of an additive fit.
FAULTS = {
    "flat item": MODELS,
    "dependent pair": MODELS,
    "second dimension": MODELS,
    "crossing curves": ("fishburn1",),
}


def fit_simulated(model, n_items, replicate, fault=None):
    """The fit, and the names of the two items of middling difficulty that a fault may touch."""
    seed = zlib.crc32(f"{model} {n_items} {replicate} {fault}".encode()) // 2
    rng = np.random.default_rng(seed)
    values = item_values(model, n_items, rng)
    order = np.argsort(values.reshape(n_items, -1).mean(axis=1))
    first, second = sorted(order[n_items // 2 - 1 : n_items // 2 + 1])
    trait = np.tile(rng.normal(size=(PERSONS, 1)), n_items)
    other, slopes = rng.normal(size=PERSONS), np.ones(n_items)
    if fault == "flat item":
        trait[:, first] = other
    if fault == "second dimension":
        trait[:, ::2] = 0.5 * trait[:, ::2] + np.sqrt(0.75) * other[:, None]
    if fault == "crossing curves":
        slopes = np.resize([0.7, 1.4], n_items)
    frame = respond(model, trait, values, rng, slopes)
    if fault == "dependent pair":
        copied = rng.random(PERSONS) < 0.25
        frame.iloc[copied, second] = frame.iloc[copied, first]
    fit = irtfish.fit(
        frame, model, seed=seed, cores=1, report=False, quiet=True, method="importance"
    )
    return fit, frame.columns[[first, second]]


def false_alarms(model, n_items, replicate):
    """The shares flagged, and the verdicts failed, when the model is true."""
    fit, _ = fit_simulated(model, n_items, replicate)
    checks = fit.checks
    flagged = {"Items": checks.item_fit, "Persons": fit.persons, "Pairs": checks.pair_fit}
    shares = {name: frame["flagged"].mean() for name, frame in flagged.items()}
    return shares | {name: getattr(checks.summary, key) is False for name, key in VERDICTS.items()}


def findings(model, n_items, replicate, fault):
    """Whether each check that should find the fault did."""
    fit, (first, second) = fit_simulated(model, n_items, replicate, fault)
    checks = fit.checks
    if fault == "flat item":
        return {"the item is flagged": checks.item_fit.set_index("item")["flagged"][first]}
    if fault == "dependent pair":
        pairs = checks.pair_fit.set_index(["item_a", "item_b"])
        return {"the pair is flagged": pairs["flagged"][first, second]}
    keys = ["Dimension"] if fault == "second dimension" else ["Single", "Double"]
    return {
        f"`{VERDICTS[key]}` is false": getattr(checks.summary, VERDICTS[key]) is False
        for key in keys
    }


def percent(values):
    """A mean over the replicates, with its Monte Carlo standard error."""
    return f"{100 * values.mean():.1f} ± {100 * values.sem():.1f}"


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def null_study(replicates):
    found = pd.DataFrame(
        {"model": f"`{model}`", "length": n_items, **false_alarms(model, n_items, replicate)}
        for model in MODELS
        for n_items in (10, 40)
        for replicate in range(replicates)
    )
    shares = ["Items", "Persons", "Pairs"]

    def row(part):
        failed = (f"{part[name].sum()}/{len(part)}" for name in VERDICTS)
        return [*(percent(part[name]) for name in shares), *failed]

    rows = [[*key, *row(part)] for key, part in found.groupby(["model", "length"], sort=False)]
    header = ["Model", "Length", *(f"{name} %" for name in shares), *VERDICTS]
    print_table(header, [*rows, ["all", "both", *row(found)]])


def power_study(replicates):
    rows = []
    for fault, models in FAULTS.items():
        # The models take turns, on the shorter test, where a fault is harder to see.
        found = pd.DataFrame(
            findings(models[turn % len(models)], 10, turn, fault)
            for turn in range(replicates * len(MODELS))
        )
        for name, hits in found.items():
            misses = sorted({models[turn % len(models)] for turn in np.flatnonzero(~hits)})
            missed = ", ".join(f"`{model}`" for model in misses)
            rows.append([fault, name, f"{hits.sum()}/{len(hits)}", percent(hits), missed])
    print_table(["Fault", "Found when", "Found", "%", "Missed under"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=4, help="per model and condition")
    replicates = parser.parse_args().replicates
    null_study(replicates)
    power_study(replicates)
