"""CmdStan's JSON and CSV files."""

import json
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from irtfish.core.draws import Draws

_CLEARER_NAMES = {
    "log_q__": "log_proposal",
    "treedepth__": "tree_depth",
    "divergent__": "diverging",
}


def stan_tuple(*parts: Any) -> dict[str, Any]:
    """The value to give for a variable that is declared as a tuple."""
    return {str(n): part for n, part in enumerate(parts, start=1)}


def write_json(values: Mapping[str, Any], path: Path) -> Path:
    path.write_text(json.dumps(values, default=lambda array: array.tolist()))
    return path


def _column_name(name: str) -> str:
    """CmdStan ends the names of its algorithms' columns with two underscores."""
    if not name.endswith("__"):
        return name
    return "irt_" + _CLEARER_NAMES.get(name, name.removesuffix("__"))


def read_draws(path: Path | str, dtype: type[np.floating] = np.float64) -> Draws:
    with Path(path).open(errors="replace") as file:
        lines = (line for line in file if not line.startswith("#") and line.strip())
        names = tuple(map(_column_name, next(lines).strip().split(",")))
        return Draws(names, np.loadtxt(lines, delimiter=",", ndmin=2, dtype=dtype))


def write_draws(draws: Draws, path: Path) -> Path:
    np.savetxt(path, draws.values, "%.17g", ",", header=",".join(draws.names), comments="")
    return path


def rows_so_far(path: Path) -> float:
    """About how many draws a growing CSV file holds, judged from its first five."""
    with path.open("rb") as file:
        rows = list(islice((line for line in file if not line.startswith(b"#")), 1, 6))
        if len(rows) < 5:
            return len(rows)
        return 5 + 5 * (path.stat().st_size - file.tell()) / sum(map(len, rows))
