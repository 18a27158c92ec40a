"""Recovery at fixed, realistic true values. Prints the table of docs/recovery.md.

The responses come from the NumPy models in tests/numpy_models.py, which share nothing with Stan,
and `irtfish batch` fits them. It resumes where it was stopped. The exit code is 1 if a bias or a
coverage is outside its limits by more than twice its Monte Carlo error.
"""

import argparse
import json
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import chi

import irtfish

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))
from numpy_models import ORDINAL, item_values, respond  # noqa: E402

OPTIONS = {"checks": False, "report": False, "keep": "i*", "id": "id"}
# Where the defaults would go on to NUTS, this gives the same posterior in a fifth of the time.
SHORT_CHAIN = {"method": "nuts", "chains": 1, "draws": 600}
RATIO_SCALE = ("fishburn2", "sirm")
LIMITS = {"slope": 7, "trait_sd": 7, "origin": 0.1}


@dataclass(frozen=True)
class Condition:
    name: str
    model: str
    persons: int
    items: int
    replicates: int = 100
    categories: int = 2
    slopes: tuple[float, float] | None = None  # the flattest and the steepest
    harder: float = 0.0  # added to every item's place on the trait
    trait_mean: float = 0.0
    trait_sd: float = 1.0
    second_group: tuple[int, float, float] | None = None  # its persons, mean and SD
    anchors: int = 0
    calibrated_on: int | None = None  # persons; None if the anchors' values are exact
    short_chain: bool = False

    def true_items(self):
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        values = item_values(self.model, self.items, rng, self.categories)
        values = values + (self.harder if self.model in ORDINAL else -self.harder)
        slopes = self.slopes and rng.permutation(np.geomspace(*self.slopes, self.items))
        return values, slopes

    def truth(self):
        """By the parameter, item and category of parameters.csv."""
        values, slopes = self.true_items()
        kind = "difficulty" if self.model == "sirm" else "easiness"
        true = {("trait_mean", "", ""): self.trait_mean, ("trait_sd", "", ""): self.trait_sd}
        for i, value in enumerate(values, start=1):
            if self.model in ORDINAL:
                true |= {("threshold", f"i{i}", str(r)): x for r, x in enumerate(value, start=1)}
            else:
                true[kind, f"i{i}", ""] = value
            if self.slopes:
                true["slope", f"i{i}", ""] = slopes[i - 1]
        if self.second_group:
            _, mean, sd = self.second_group
            true |= {("trait_sd", "g", "a"): self.trait_sd, ("trait_sd", "g", "b"): sd}
            true["coefficient", "g", "b vs a"] = mean
        return true

    def sample(self, replicate):
        """Responses, true traits, and the responses of any calibration sample."""
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), replicate])
        values, slopes = self.true_items()
        trait = rng.normal(self.trait_mean, self.trait_sd, self.persons)
        if self.second_group:
            size, mean, sd = self.second_group
            trait[-size:] = rng.normal(mean, sd, size)
        frame = respond(self.model, trait, values, rng, slopes)
        if self.second_group:
            frame["g"] = ["a"] * (self.persons - size) + ["b"] * size
        earlier = respond(self.model, rng.normal(size=self.calibrated_on or 1), values, rng, slopes)
        return frame, trait, earlier.iloc[:, : self.anchors]

    def options(self):
        options = OPTIONS | {"slopes": bool(self.slopes)}
        if self.model in ORDINAL:
            options["levels"] = ",".join(map(str, range(self.categories)))
        if self.second_group:
            options["group"] = "g"
        return options | SHORT_CHAIN if self.short_chain else options


USUAL, STEEP = (0.7, 2.0), (1.8, 3.4)
CONDITIONS = [
    Condition("rasch-small", "fishburn1", 40, 10, 200),
    Condition("rasch-easy", "fishburn1", 100, 20, harder=-1.5),
    Condition("rasch-hard", "fishburn1", 200, 20, harder=2, trait_sd=1.5),
    Condition("rasch-long-easy", "fishburn1", 40, 100, 40, harder=-1.5),
    Condition("rasch-longest", "fishburn1", 60, 300, 20),
    Condition("2pl-small", "fishburn1", 40, 20, slopes=USUAL, short_chain=True),
    Condition("2pl-easy", "fishburn1", 200, 20, 60, slopes=USUAL, harder=-1),
    Condition("2pl-large", "fishburn1", 1000, 20, 60, slopes=USUAL),
    Condition("graded-hard-steep", "grm", 80, 10, 60, 4, STEEP, harder=0.8),
    Condition("partial-credit", "pcm", 40, 10, 100, 3),
    Condition("partial-credit-slopes", "pcm", 150, 10, 60, 3, USUAL),
    Condition("sequential", "sequential", 100, 10, 60, 3),
    *(Condition(name, name, 200, 10, 60) for name in ("fishburn2", "fishburn3", "fishburn4")),
    *(Condition(name, name, 200, 10, 60) for name in ("fishburn5", "sirm")),
    Condition("groups", "fishburn1", 200, 15, second_group=(40, -0.6, 1.3)),
    Condition(
        "groups-slopes", "fishburn1", 1000, 10, 60, slopes=USUAL, second_group=(400, 0.5, 0.8)
    ),
    Condition("known-items", "fishburn1", 40, 20, trait_mean=3, harder=2, anchors=12),
    Condition(
        "link", "fishburn1", 1000, 14, trait_mean=0.5, trait_sd=1.2, anchors=8, calibrated_on=200
    ),
    Condition(
        "link-slopes",
        "fishburn1",
        1000,
        14,
        60,
        slopes=USUAL,
        trait_mean=0.5,
        trait_sd=1.2,
        anchors=10,
        calibrated_on=300,
    ),
]


def entry(name, file, condition, options):
    settings = ", ".join(f"{key} = {json.dumps(value)}" for key, value in options.items())
    return (
        f'[[data]]\nname = "{name}"\nfile = "{file}"\nmodels = ["{condition.model}"]\n'
        f"options = {{ {settings} }}\n"
    )


def fit_folder(out, plan, condition, replicate):
    return next((out / plan / "fits" / f"{condition.name}-{replicate}" / "1").iterdir())


def run_plan(out, name, entries):
    if entries:
        (out / f"{name}.toml").write_text(f'out = "{name}"\n\n' + "\n".join(entries))
        irtfish.run_batch(out / f"{name}.toml", quiet=True)


def saved(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.set_axis(frame.index + 1).to_csv(path, index_label="id")
    return path


def fit_all(out, tasks):
    """First the calibration samples, whose fits the anchored ones need."""
    calibrations, entries = [], []
    for condition, replicate in tasks:
        if condition.calibrated_on:
            path = out / "earlier" / condition.name / f"{replicate}.csv"
            file = saved(condition.sample(replicate)[2], path)
            calibrations.append(entry(condition.name, file, condition, condition.options()))
    run_plan(out, "calibrations", calibrations)
    for condition, replicate in tasks:
        file = saved(
            condition.sample(replicate)[0], out / "data" / condition.name / f"{replicate}.csv"
        )
        options = condition.options()
        if condition.calibrated_on:
            earlier = fit_folder(out, "calibrations", condition, replicate)
            options["anchor"] = str(earlier / "parameters.csv")
        elif condition.anchors:
            values = condition.true_items()[0][: condition.anchors]
            bank = pd.DataFrame(
                {"item": [f"i{n + 1}" for n in range(len(values))], "easiness": values}
            )
            options["anchor"] = str(file.with_name("bank.txt"))
            bank.to_csv(options["anchor"], index=False)
        entries.append(entry(condition.name, file, condition, options))
    run_plan(out, "study", entries)


def measures(out, condition, replicate):
    """One fit's biases, and the share of each kind of its intervals that cover the truth."""
    folder, truth = fit_folder(out, "study", condition, replicate), condition.truth()
    labels = ["parameter", "item", "category"]
    rows = pd.read_csv(folder / "parameters.csv", dtype=dict.fromkeys(labels, str)).query("sd > 0")
    rows["true"] = [truth[tuple(label)] for label in rows[labels].fillna("").to_numpy()]
    persons = pd.read_csv(folder / "persons.csv")
    persons["true"] = condition.sample(replicate)[1]
    if condition.model in RATIO_SCALE:
        persons[["q2.5", "q97.5"]] = np.log(persons[["q2.5", "q97.5"]])
        persons["mean"] = persons[["q2.5", "q97.5"]].mean(axis=1)
    kind = rows["parameter"]
    of_population = kind.isin(["trait_mean", "trait_sd", "coefficient"])
    percent = 100 * (rows["mean"] / rows["true"] - 1)
    if not (condition.anchors or condition.second_group):
        # The sample's SD sets the unit. Taking out its luck, whose mean is 0, steadies the bias.
        expected = chi(condition.persons - 1).mean() / np.sqrt(condition.persons - 1)
        percent -= 100 * (persons["true"].std() / condition.trait_sd - expected)

    def coverage(some):
        return 100 * some["true"].between(some["q2.5"], some["q97.5"]).mean()

    return {
        "condition": condition.name,
        "slope": percent[kind == "slope"].mean(),
        "trait_sd": percent[kind == "trait_sd"].mean(),
        "origin": (persons["mean"] - persons["true"]).mean(),
        "locations": coverage(rows[~of_population & (kind != "slope")]),
        "slopes": coverage(rows[kind == "slope"]),
        "population": coverage(rows[of_population]),
        "persons": coverage(persons),
    }


def print_table(found):
    """Returns the cells that are outside their limits beyond chance."""
    by_name = {condition.name: condition for condition in CONDITIONS}
    print(
        "| Condition | Persons × items | Fits | Slope bias % | `trait_sd` bias % | Origin bias | "
        "Locations | Slopes | Population | Persons |\n|---" + "|---:" * 9 + "|"
    )
    off = []
    for name, fits in [*found.groupby("condition", sort=False), ("All", found)]:
        size = f"{by_name[name].persons:,} × {by_name[name].items}" if name in by_name else ""
        cells = [name, size, f"{len(fits):,}"]
        for measure, values in fits.drop(columns="condition").items():
            mean, error, digits = values.mean(), values.sem(), 2 if measure == "origin" else 1
            cells.append("" if np.isnan(mean) else f"{mean:.{digits}f} ± {error:.{digits}f}")
            excess = abs(mean) - LIMITS[measure] if measure in LIMITS else abs(mean - 95) - 3
            if measure == "population":  # A cell that covered every time has no spread to show.
                error = max(error, 100 * np.sqrt(0.95 * 0.05 / len(fits)))
            if excess > 2 * error:
                off.append(f"{name}, {measure}")
        print("| " + " | ".join(cells) + " |")
    return off


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "results" / "recovery")
    parser.add_argument("--share", type=float, default=1, help="of each condition's replicates")
    parser.add_argument("conditions", nargs="*", help="by default, all")
    arguments = parser.parse_args()
    tasks = [
        (condition, replicate)
        for condition in CONDITIONS
        if condition.name in (arguments.conditions or [condition.name])
        for replicate in range(1, 1 + max(2, round(arguments.share * condition.replicates)))
    ]
    out = arguments.out.absolute()
    fit_all(out, tasks)
    off = print_table(pd.DataFrame([measures(out, *task) for task in tasks]))
    for cell in off:
        print(f"Outside its limits beyond chance: {cell}.")
    return int(bool(off))


if __name__ == "__main__":
    sys.exit(main())
