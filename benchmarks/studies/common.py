"""What the studies share: a process for each core, and tables for the manual."""

import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

ONE_CORE = {"cores": 1, "report": False, "quiet": True}


def seed_of(*parts):
    return zlib.crc32(" ".join(map(str, parts)).encode()) // 2


def outcomes(function, cases, names):
    """A row for each case, with its arguments under these names, and then what it returned."""
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(function, *zip(*cases, strict=True)))
    return pd.concat([pd.DataFrame(cases, columns=names), pd.DataFrame(found)], axis=1)


def percent(values):
    """A mean over the replicates, with its Monte Carlo standard error."""
    return f"{100 * values.mean():.1f} ± {100 * values.sem():.1f}"


def count(hits):
    return f"{hits.sum()}/{len(hits)}"


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
