"""Run calibration.toml through `irtfish batch`, and print the tables of docs/calibration.md.

It resumes where it was stopped. With --no-run it reports on the fits that are finished. The exit
code is 1 if a fit failed or is pending, or if the ranks or the coverage are off beyond chance.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import chi2, norm

import irtfish

PLAN = Path(__file__).with_suffix(".toml")
# The short chains cannot reach the ESS that trust requires, so all of those fits are judged.
JUDGED = {"nuts": "all", "importance": "trusted"}
KINDS = ("Items", "`trait_sd`", "Persons")
LEVEL = 0.05


def with_arm(table):
    return table.assign(arm=table["condition"].str.partition("-")[0])


def judged(tables):
    found = with_arm(tables["recovery"].merge(tables["calibration"]))
    found = found[found["fits"] == found["arm"].map(JUDGED)]
    kind = found["parameter"].map({"trait_sd": KINDS[1], "trait": KINDS[2]}).fillna(KINDS[0])
    return found.assign(kind=kind)


def print_row(*cells):
    print("| " + " | ".join(cells) + " |")


def print_arm(found):
    print_row("Model", "Fits", *(text for kind in KINDS for text in (kind, "p")))
    print_row("---", *["---:"] * 7)
    for model, rows in found.groupby("model", sort=False):
        cells = [f"`{model}`", str(rows["replicates"].min())]
        for _, row in rows.set_index("kind").loc[list(KINDS)].iterrows():
            cells += [f"{100 * row.coverage:.1f} ± {100 * row.coverage_mcse:.1f}"]
            cells += [f"{row.p_uniform:.2f}" if row.p_uniform >= 0.01 else f"{row.p_uniform:.1g}"]
        print_row(*cells)
    cells = ["All", f"{found.groupby('model')['replicates'].min().sum():,}"]
    for kind in KINDS:  # The models' replicates are independent. Fisher's method joins their p.
        rows = found[found["kind"] == kind]
        error = np.linalg.norm(rows["coverage_mcse"]) / len(rows)
        p = chi2.sf(-2 * np.log(rows["p_uniform"].to_numpy()).sum(), 2 * len(rows))
        cells += [f"{100 * rows['coverage'].mean():.1f} ± {100 * error:.1f}", f"{p:.2f}"]
    print_row(*cells)


def print_counts(fits):
    causes = {
        "short of the ESS or R-hat": "effective sample size|R-hat",
        "Pareto k too high": "Pareto k",
        "with divergences": "diverged",
        "with a second mode": "second mode",
        "with a rough grid": "too rough",
    }
    states = fits["state"].value_counts().items()
    print("\n" + ", ".join(f"{n:,} {state}" for state, n in states) + ".")
    untrusted = fits["reason"][fits["state"] == "untrusted"]
    counts = (f"{untrusted.str.contains(words).sum():,} {name}" for name, words in causes.items())
    print(f"Of the untrusted: {', '.join(counts)}.")


def main():
    if "--no-run" not in sys.argv:
        irtfish.run_batch(PLAN)
    tables = irtfish.collect_batch(PLAN)
    found, fits = judged(tables), with_arm(tables["fits"])
    for arm, rows in found.groupby("arm", sort=False):
        print(f"\n### `{arm}`\n")
        print_arm(rows)
        print_counts(fits[fits["arm"] == arm])

    # Bonferroni's allowance for the many cells. trait_sd's coverage is binomial, with a known SD.
    error = pd.Series(np.sqrt(0.95 * 0.05 / found["replicates"])).where(
        found["kind"] == KINDS[1], found["coverage_mcse"]
    )
    off = (found["coverage"] - 0.95).abs() > error * norm.isf(LEVEL / 2 / len(found))
    off |= found["p_uniform"] < LEVEL / len(found)
    for row in found[off].itertuples():
        print(f"Off beyond chance: {row.arm}, {row.model}, {row.parameter}.")
    return int(off.any() or fits["state"].isin(["failed", "pending"]).any())


if __name__ == "__main__":
    sys.exit(main())
