"""How often `--model all` finds the model that generated the data."""

import argparse
import runpy
import sys
import zlib
from pathlib import Path

import pandas as pd

import irtfish

NUMPY_MODELS = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "numpy_models.py"))


def outcome(model, replicate, persons=2000, items=20):
    """What became of the generating model. A fit that is not trusted counts as a miss."""
    seed = zlib.crc32(f"selection {model} {replicate}".encode()) // 2
    frame = NUMPY_MODELS["simulate"](model, persons, items, seed)[0]
    found = irtfish.fit(frame, "all", seed=seed, checks=False, report=False, cores=1, quiet=True)
    row = found.table.set_index("model").loc[model]
    first = found.chosen == (row["same_as"] or model)
    return {
        "First": first,
        "First or within 2 SE": bool(
            row["trusted"] and -row["elpd_diff"] <= 2 * row["elpd_diff_se"]
        ),
        "First, and decisive": first and found.decisive,
        "Ruled out": bool(row["ruled_out"]),
        "All fits trusted": found.trusted,
    }


def rate(hits):
    """With its Monte Carlo error, which is that of (hits + 1) / (n + 2) so as never to be 0."""
    share = (hits.sum() + 1) / (len(hits) + 2)
    return f"{hits.mean():.0%} ± {100 * (share * (1 - share) / len(hits)) ** 0.5:.0f}"


def markdown(outcomes):
    """`outcomes` has a row for each replicate, indexed by the generating model."""
    groups = [(f"`{name}`", group) for name, group in outcomes.groupby(level=0, sort=False)]
    rows = [["Generating model", "Replicates", *outcomes], ["---"] * (outcomes.shape[1] + 2)]
    for name, group in [*groups, ("All", outcomes)]:
        rows.append([name, str(len(group)), *(rate(group[column]) for column in group)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=10, help="for each generating model")
    replicates = parser.parse_args().replicates
    models = [*NUMPY_MODELS["BINARY"], *NUMPY_MODELS["ORDINAL"]]
    rows = []
    for replicate in range(replicates):
        for model in models:
            rows.append(outcome(model, replicate))
            print(f"{model}, replicate {replicate + 1}: {rows[-1]}", file=sys.stderr)
    print(markdown(pd.DataFrame(rows, index=models * replicates)))


if __name__ == "__main__":
    main()
