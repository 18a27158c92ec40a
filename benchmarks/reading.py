"""Time the reading of a large CSV file beside `pandas.read_csv`.

    python benchmarks/reading.py [PERSONS [ITEMS]]

Each reading runs in a process of its own, so that its peak memory is its own. Times leave out the
imports, and are the lowest of three runs.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from irtfish.data.coded import Coding
from irtfish.data.options import Reading
from irtfish.data.read import read_coded, read_responses
from irtfish.system.threads import using_cores

READERS = ("read_csv", "read_responses", "read_coded")


def write_responses(path: Path, n_persons: int, n_items: int, with_ids: bool) -> None:
    """Binary Rasch data, nearly every pattern different."""
    rng = np.random.default_rng(1)
    easiness = np.linspace(-2, 2, n_items)
    with path.open("w") as file:
        for start in range(0, n_persons, 50_000):
            n = min(50_000, n_persons - start)
            right = rng.logistic(size=(n, n_items)) < rng.normal(size=(n, 1)) + easiness
            frame = pd.DataFrame(right.astype(np.int8)).add_prefix("q")
            if with_ids:
                frame.insert(0, "id", [f"P{k:07}" for k in range(start, start + n)])
            frame.to_csv(file, header=start == 0, index=False)


def measure(reader: str, path: Path) -> None:
    """Print CPU seconds, wall seconds and peak megabytes."""
    stored = path.with_suffix(".json")
    cpu, wall = time.process_time(), time.perf_counter()
    with using_cores():
        if reader == "read_csv":
            pd.read_csv(path)
        elif reader == "read_responses":
            stored.write_text(json.dumps(read_responses(path, Reading()).coding.to_json()))
        else:
            read_coded(path, Coding.from_json(json.loads(stored.read_text())))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(time.process_time() - cpu, time.perf_counter() - wall, peak)


def main(n_persons: int = 1_000_000, n_items: int = 40) -> None:
    print(f"{n_persons:,} × {n_items}, pandas {pd.__version__}")
    print(f"{'IDs':<5}{'reader':<16}{'CPU s':>7}{'ratio':>7}{'wall s':>8}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "responses.csv")
        for with_ids in (False, True):
            write_responses(path, n_persons, n_items, with_ids)
            best = {}
            for reader in READERS:
                command = [sys.executable, __file__, reader, str(path)]
                runs = [subprocess.check_output(command).split() for _ in range(3)]
                cpu, wall, peak = best[reader] = np.array(runs, dtype=float).min(axis=0)
                print(
                    f"{'yes' if with_ids else 'no':<5}{reader:<16}{cpu:7.2f}"
                    f"{cpu / best['read_csv'][0]:7.1f}{wall:8.2f}{peak:9.0f}"
                )


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in READERS:
        measure(sys.argv[1], Path(sys.argv[2]))
    else:
        main(*map(int, sys.argv[1:]))
