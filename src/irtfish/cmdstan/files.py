"""CmdStan's JSON and CSV files."""

from collections.abc import Mapping
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from irtfish.core.arrays import Floats
from irtfish.core.draws import Draws

_CLEARER_NAMES = {
    "treedepth__": "tree_depth",
    "divergent__": "diverging",
}


def stan_tuple(*parts: Any) -> dict[str, Any]:
    """The value to give for a variable that is declared as a tuple."""
    return {str(n): part for n, part in enumerate(parts, start=1)}


def _as_json(value: Any) -> bytes:
    return orjson.dumps(value, lambda array: array.tolist(), orjson.OPT_SERIALIZE_NUMPY)


def write_json(values: Mapping[str, Any], path: Path) -> Path:
    path.write_bytes(_as_json(values))
    return path


def _column_names(header: str) -> tuple[str, ...]:
    """The columns of CmdStan's algorithms come first, and end with two underscores."""
    names = header.strip().split(",")
    for column, name in enumerate(takewhile(lambda name: name.endswith("__"), names)):
        names[column] = "irt_" + _CLEARER_NAMES.get(name, name.removesuffix("__"))
    return tuple(names)


def _numbers(line: str, dtype: type[np.floating]) -> Floats:
    """As a JSON list, a row is read three times as fast. JSON has no inf and no nan."""
    return np.array(line.split(",") if "n" in line else orjson.loads(f"[{line}]"), dtype)


@np.errstate(over="ignore")  # A log probability beyond single precision becomes -inf.
def read_draws(path: Path | str, dtype: type[np.floating] = np.float64) -> Draws:
    with Path(path).open(errors="replace") as file:
        lines = (line for line in file if not line.startswith("#") and not line.isspace())
        names = _column_names(next(lines))
        rows = [_numbers(line, dtype) for line in lines]
    return Draws(names, np.array(rows, dtype).reshape(len(rows), len(names)))


def write_draws(draws: Draws, path: Path) -> Path:
    """A JSON list of rows is nearly a CSV file, and is written ten times as fast."""
    rows = _as_json(np.ascontiguousarray(draws.values, dtype=np.float64))[2:-2]
    body = rows.replace(b"],[", b"\n").replace(b"null", b"nan")
    path.write_bytes(b"\n".join([",".join(draws.names).encode(), body, b""]))
    return path


def rows_so_far(path: Path) -> float:
    """About how many draws a growing CSV file holds, judged from its first five."""
    with path.open("rb") as file:
        rows = list(islice((line for line in file if not line.startswith(b"#")), 1, 6))
        if len(rows) < 5:
            return len(rows)
        return 5 + 5 * (path.stat().st_size - file.tell()) / sum(map(len, rows))
