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
from irtfish.data.adaptation import is_adaptive

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from analysis.checks import designs
from analysis.checks.tables import dataset_of

from numpy_models import BINARY, ORDINAL, item_values, respond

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
# The banks of the adaptive tests, as a model and whether it has slopes.
BANKS = (("fishburn1", False), ("fishburn1", True), ("grm", True))
FAULTY_DESIGNS = ("exposure control", "stages 1-3", "ceiling rule")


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
    return alarms(fit_simulated(model, n_items, replicate)[0])


def alarms(fit):
    """The shares flagged, and the verdicts failed."""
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


def fit_adaptive(design, model, slopes, replicate, fault=None):
    seed = zlib.crc32(f"{design} {model} {slopes} {replicate} {fault}".encode()) // 2
    rng = np.random.default_rng(seed)
    bank = designs.Bank.of(model, rng, slopes=slopes)
    responses = designs.administer(designs.ADAPTIVE[design], bank, rng, PERSONS, fault)
    options = {"cores": 1, "report": False, "quiet": True, "method": "importance"}
    return irtfish.fit(designs.frame_of(responses), model, slopes=slopes, seed=seed, **options)


def adaptive_null_study(replicates):
    shares, rows = ["Items", "Persons", "Pairs"], []
    for design in designs.ADAPTIVE:
        fits = [fit_adaptive(design, *BANKS[n % len(BANKS)], n) for n in range(replicates)]
        found = pd.DataFrame(map(alarms, fits))
        counts = sum(fit.checks.summary.adaptive for fit in fits), found["Dimension"].sum()
        recognised, failed = (f"{count}/{replicates}" for count in counts)
        rows.append([design, recognised, *(percent(found[name]) for name in shares), failed])
    print_table(["Design", "Recognised", *(f"{name} %" for name in shares), "Dimension"], rows)


def adaptive_finding(design, replicate, fault):
    """Whether the fault was found, where a reversed item may be refused before the fit."""
    first, second = (f"i{item}" for item in designs.FAULTY)
    try:
        checks = fit_adaptive(design, "fishburn1", False, replicate, fault).checks
    except irtfish.InputError as refusal:
        if fault == "reversed item" and f"reverse=('{first}',)" in str(refusal):
            return True
        raise
    if fault == "dependent pair":
        return checks.pair_fit.set_index(["item_a", "item_b"])["flagged"][first, second]
    if fault == "second dimension":
        return checks.summary.unidimensional is False
    return checks.item_fit.set_index("item")["flagged"][first]


def adaptive_power_study(replicates):
    def found(design, fault):
        return f"{sum(adaptive_finding(design, n, fault) for n in range(replicates))}/{replicates}"

    rows = [[name, *(found(name, fault) for fault in designs.FAULTS)] for name in FAULTY_DESIGNS]
    print_table(["Design", *(fault.capitalize() for fault in designs.FAULTS)], rows)


def recognition_study(replicates):
    """How often a design is taken to be adaptive. This needs no fit."""

    def recognised(design, persons, replicate):
        rng = np.random.default_rng([persons, replicate])
        model, slopes = BANKS[replicate % len(BANKS)]
        bank = designs.Bank.of(model, rng, slopes=slopes)
        responses = designs.administer(design, bank, rng, persons)
        return is_adaptive(dataset_of(responses, bank.table().structure).patterns)

    sizes, runs = (100, 200, 1000), 5 * replicates
    rows = [
        [
            name,
            *(f"{sum(recognised(design, size, n) for n in range(runs))}/{runs}" for size in sizes),
        ]
        for name, design in (designs.ADAPTIVE | designs.FIXED).items()
    ]
    print_table(["Design", *(f"{size:,} persons" for size in sizes)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=4, help="per model and condition")
    replicates = parser.parse_args().replicates
    null_study(replicates)
    power_study(replicates)
    recognition_study(replicates)
    adaptive_null_study(replicates)
    adaptive_power_study(replicates)
