"""How often DIF is found, and how often an anchored form's interval covers a shift in the mean.

python benchmarks/studies/populations.py [--replicates N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from helpers import quick, rows
from numpy_models import item_values, respond, two_groups


def dif(seed):
    frame, shift = two_groups("fishburn1", seed)
    fit = quick(frame, dif="sex", seed=seed)
    flagged, difference = fit.dif["flagged"], rows(fit, "coefficient").iloc[0]
    covered = difference["q2.5"] < 0.5 < difference["q97.5"]
    return flagged[shift > 0].mean(), flagged[shift == 0].mean(), covered, fit.trusted


def anchored(seed):
    rng = np.random.default_rng(seed)
    values = item_values("fishburn1", 30, rng)
    with tempfile.TemporaryDirectory() as folder:
        first = respond("fishburn1", rng.normal(0, 1, 20_000), values, rng).iloc[:, :18]
        quick(first, out=Path(folder, "first"), seed=seed)
        second = respond("fishburn1", rng.normal(0.6, 1.2, 1000), values, rng).iloc[:, 12:]
        fit = quick(second, anchor=Path(folder, "first"), seed=seed)
    mean = rows(fit, "trait_mean").iloc[0]
    return mean["q2.5"] < 0.6 < mean["q97.5"], fit.anchors["flagged"].mean(), fit.trusted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=30)
    seeds = range(100, 100 + parser.parse_args().replicates)
    labels = [
        "DIF items flagged",
        "Other items flagged",
        "Interval covers the groups' true difference",
        "DIF fits trusted",
        "Interval covers the anchored form's shift",
        "Sound anchors flagged",
        "Anchored fits trusted",
    ]
    results = np.array([[*dif(seed), *anchored(seed)] for seed in seeds], dtype=float)
    print(f"| Over {len(seeds)} replicates | Rate | Monte Carlo error |\n|---|---|---|")
    for label, rates in zip(labels, results.T, strict=True):
        print(f"| {label} | {rates.mean():.1%} | {rates.std(ddof=1) / len(rates) ** 0.5:.1%} |")


if __name__ == "__main__":
    main()
