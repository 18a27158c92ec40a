"""How often the checks raise a false alarm, and how often they find a planted fault.

Every replicate simulates data, fits them with irtfish, and reads the fit's checks.
"""

import argparse
from itertools import product

import numpy as np
from common import ONE_CORE, count, outcomes, percent, print_table, seed_of

import irtfish
from irtfish.data.adaptation import is_adaptive

# isort: split
from analysis.checks import designs
from analysis.checks.tables import dataset_of

from numpy_models import BINARY, ORDINAL, item_values, respond

MODELS = (*BINARY, *ORDINAL)
PERSONS = 1000
# Each fault, and the models to plant it under.
FAULTS = {
    "flat item": MODELS,
    "dependent pair": MODELS,
    "second dimension": MODELS,
    "crossing curves": ("fishburn1",),
}
# The banks of the adaptive tests, as a model and whether it has slopes.
BANKS = (("fishburn1", False), ("fishburn1", True), ("grm", True))
FAULTY_DESIGNS = ("exposure control", "stages 1-3", "ceiling rule")


def fit_simulated(model, n_items, replicate, fault=None, persons=PERSONS):
    """The fit, and the names of the two items of middling difficulty that a fault may touch."""
    seed = seed_of(model, n_items, replicate, fault)
    rng = np.random.default_rng(seed)
    values = item_values(model, n_items, rng)
    order = np.argsort(values.reshape(n_items, -1).mean(axis=1))
    first, second = sorted(order[n_items // 2 - 1 : n_items // 2 + 1])
    trait = np.tile(rng.normal(size=(persons, 1)), n_items)
    other, slopes = rng.normal(size=persons), np.ones(n_items)
    if fault == "flat item":
        trait[:, first] = other
    if fault == "second dimension":
        trait[:, ::2] = 0.5 * trait[:, ::2] + np.sqrt(0.75) * other[:, None]
    if fault == "crossing curves":
        slopes = np.resize([0.7, 1.4], n_items)
    frame = respond(model, trait, values, rng, slopes)
    if fault == "dependent pair":
        copied = rng.random(persons) < 0.25
        frame.iloc[copied, second] = frame.iloc[copied, first]
    fit = irtfish.fit(frame, model, seed=seed, method="importance", keep="*", **ONE_CORE)
    return fit, frame.columns[[first, second]]


def false_alarms(model, n_items, replicate, persons=PERSONS):
    return alarms(fit_simulated(model, n_items, replicate, persons=persons)[0])


def kinds(fit):
    return {fault.kind for fault in fit.verdict.faults}


def alarms(fit):
    """The shares flagged, and whether the verdict names a fault."""
    items, pairs = fit.checks.item_fit, fit.checks.pair_fit
    return {
        "Items": (items["flagged"] & ~items["weak"]).mean(),
        "Persons": fit.persons["flagged"].mean(),
        "Pairs": pairs["flagged"].mean(),
        "Weak item": "weak_items" in kinds(fit),
        "Dimension": "dimension" in kinds(fit),
        "Any other fault": bool(kinds(fit) - {"weak_items", "dimension"}),
    }


SHARES, FAULTS_NAMED = ["Items", "Persons", "Pairs"], ["Weak item", "Dimension", "Any other fault"]
ALARMS_HEADER = [*(f"{name} %" for name in SHARES), *FAULTS_NAMED]


def alarm_cells(part):
    return [*(percent(part[name]) for name in SHARES), *(count(part[x]) for x in FAULTS_NAMED)]


def null_study(replicates):
    cases = list(product(MODELS, (10, 40), range(replicates)))
    found = outcomes(false_alarms, cases, ["model", "length", "replicate"])
    by_cell = found.groupby(["model", "length"], sort=False)
    rows = [[f"`{model}`", length, *alarm_cells(part)] for (model, length), part in by_cell]
    print_table(["Model", "Length", *ALARMS_HEADER], [*rows, ["all", "both", *alarm_cells(found)]])


def small_study(replicates):
    cases = list(product(("fishburn1", "grm"), [30], range(replicates), [150]))
    found = outcomes(false_alarms, cases, ["model", "length", "replicate", "persons"])
    rows = [[f"`{model}`", *alarm_cells(part)] for model, part in found.groupby("model")]
    print_table(["Model, 150 × 30", *ALARMS_HEADER], rows)


def trivial_misfit(replicate):
    """A Rasch fit to 20,000 persons and 20 items whose slopes run from 0.9 to 1.1."""
    rng = np.random.default_rng(seed_of("trivial", replicate))
    values, slopes = item_values("fishburn1", 20, rng), np.linspace(0.9, 1.1, 20)
    frame = respond("fishburn1", rng.normal(size=20_000), values, rng, slopes)
    fit = irtfish.fit(frame, "rasch", **ONE_CORE)
    summary = fit.checks.summary
    failed = any(value is False for name, value in vars(summary).items() if "cancellation" in name)
    return {
        "Items with p ≤ 0.05, %": (fit.checks.item_fit["p_value"] <= 0.05).mean(),
        "Fits with any flag": bool(
            summary.items_flagged or summary.pairs_flagged or failed or not fit.verdict.fits
        ),
    }


def trivial_study(replicates):
    found = outcomes(trivial_misfit, [(n,) for n in range(replicates)], ["replicate"])
    print_table(found.columns[1:], [[percent(found.iloc[:, 1]), count(found.iloc[:, 2])]])


def findings(model, n_items, replicate, fault):
    """Whether each check that should find the fault did."""
    fit, (first, second) = fit_simulated(model, n_items, replicate, fault)
    checks = fit.checks
    if fault == "flat item":
        return {"the item is flagged": checks.item_fit.set_index("item")["flagged"][first]}
    if fault == "dependent pair":
        pairs = checks.pair_fit.set_index(["item_a", "item_b"])
        return {"the pair is flagged": pairs["flagged"][first, second]}
    if fault == "second dimension":
        return {"`unidimensional` is false": checks.summary.unidimensional is False}
    return {
        "the verdict advises `--slopes`": "slopes" in kinds(fit),
        "cancellation fails": checks.cancellation["flagged"].any(),
    }


def power_study(replicates):
    rows, names = [], ["model", "length", "replicate", "fault"]
    for fault, models in FAULTS.items():
        # The models take turns, on the shorter test, where a fault is harder to see.
        cases = [(models[n % len(models)], 10, n, fault) for n in range(9 * replicates // 2)]
        found = outcomes(findings, cases, names)
        for name, hits in found.drop(columns=names).items():
            missed = ", ".join(f"`{model}`" for model in sorted(set(found["model"][~hits])))
            rows.append([fault, name, count(hits), percent(hits), missed])
    print_table(["Fault", "Found when", "Found", "%", "Missed under"], rows)


def fit_adaptive(design, model, slopes, replicate, fault=None):
    seed = seed_of(design, model, slopes, replicate, fault)
    rng = np.random.default_rng(seed)
    bank = designs.Bank.of(model, rng, slopes=slopes)
    frame = designs.frame_of(
        designs.administer(designs.ADAPTIVE[design], bank, rng, PERSONS, fault)
    )
    options = ONE_CORE | {"keep": () if fault else "*"}  # A rarely given item can look odd.
    return irtfish.fit(frame, model, slopes=slopes, seed=seed, method="importance", **options)


def adaptive_alarms(design, replicate):
    fit = fit_adaptive(design, *BANKS[replicate % len(BANKS)], replicate)
    return alarms(fit) | {"recognised": fit.checks.summary.adaptive}


def adaptive_null_study(replicates):
    """The designs take turns."""
    names = list(designs.ADAPTIVE)
    cases = [(names[n % len(names)], n) for n in range(len(BANKS) * max(replicates, len(names)))]
    found = outcomes(adaptive_alarms, cases, ["design", "replicate"])
    banks = [f"`{model}{' --slopes' if slopes else ''}`" for model, slopes in BANKS]
    by_bank = found.groupby(found["replicate"] % len(BANKS))
    rows = [[banks[n], count(part["recognised"]), *alarm_cells(part)] for n, part in by_bank]
    print_table(["Model", "Recognised", *ALARMS_HEADER], rows)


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
        return checks.pair_fit.set_index(["item_a", "item_b"])["flagged"].get(
            (first, second), False
        )
    if fault == "second dimension":
        return checks.summary.unidimensional is False
    return checks.item_fit.set_index("item")["flagged"][first]


def adaptive_power_study(replicates):
    """The designs take turns."""
    turns = list(enumerate(np.resize(FAULTY_DESIGNS, 3 * replicates // 2).tolist()))
    cases = [(design, n, fault) for fault in designs.FAULTS for n, design in turns]
    found = outcomes(adaptive_finding, cases, ["design", "replicate", "fault"])
    rows = [
        [fault, count(part[0]), ", ".join(sorted(set(part["design"][~part[0]])))]
        for fault, part in found.groupby("fault", sort=False)
    ]
    print_table(["Fault", "Found", "Missed under"], rows)


def recognised(name, persons, replicate):
    rng = np.random.default_rng([persons, replicate])
    model, slopes = BANKS[replicate % len(BANKS)]
    bank = designs.Bank.of(model, rng, slopes=slopes)
    responses = designs.administer((designs.ADAPTIVE | designs.FIXED)[name], bank, rng, persons)
    return is_adaptive(dataset_of(responses, bank.table().structure).patterns)


def recognition_study(replicates):
    """How often a design is taken to be adaptive. This needs no fit."""
    sizes = 100, 200, 1000
    cases = list(product(designs.ADAPTIVE | designs.FIXED, sizes, range(replicates)))
    found = outcomes(recognised, cases, ["design", "persons", "replicate"])
    rows = [
        [name, *(count(some[0]) for _, some in part.groupby("persons"))]
        for name, part in found.groupby("design", sort=False)
    ]
    print_table(["Design", *(f"{size:,} persons" for size in sizes)], rows)


STUDIES = {
    "null": null_study,
    "small": small_study,
    "trivial": trivial_study,
    "power": power_study,
    "recognition": recognition_study,
    "adaptive-null": adaptive_null_study,
    "adaptive-power": adaptive_power_study,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20, help="the fewest in a cell")
    parser.add_argument("studies", nargs="*", help=", ".join(STUDIES))
    arguments = parser.parse_args()
    for study in arguments.studies or STUDIES:
        STUDIES[study](arguments.replicates)
