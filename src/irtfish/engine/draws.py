"""Values of a Stan program's variables, as CmdStan's CSV files hold them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from irtfish.arrays import Floats, Ints


@dataclass(frozen=True)
class Draws:
    names: tuple[str, ...]  # (columns,) such as "threshold.3"
    values: Floats  # (draws, columns)

    @classmethod
    def read(cls, path: Path | str, dtype: type[np.floating] = np.float64) -> "Draws":
        with Path(path).open(errors="replace") as file:
            lines = (line for line in file if not line.startswith("#") and line.strip())
            names = tuple(next(lines).strip().split(","))
            return cls(names, np.loadtxt(lines, delimiter=",", ndmin=2, dtype=dtype))

    @classmethod
    def joined(cls, parts: Sequence["Draws"]) -> "Draws":
        return cls(parts[0].names, np.concatenate([part.values for part in parts]))

    def write(self, path: Path) -> None:
        np.savetxt(path, self.values, "%.17g", ",", header=",".join(self.names), comments="")

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Each variable's columns. A variable with no elements is absent."""
        found: dict[str, slice] = {}
        for column, name in enumerate(self.names):
            variable = name.partition(".")[0]
            found[variable] = slice(found.get(variable, slice(column, 0)).start, column + 1)
        return found

    def __getitem__(self, variable: str) -> Floats:
        """(draws, elements) A view of one variable, in Stan's column-major order."""
        return self.values[:, self.columns.get(variable, slice(0, 0))]

    def scalar(self, variable: str) -> Floats:
        """(draws,)"""
        return self[variable][:, 0]

    def take(self, index: Ints | slice | Sequence[int]) -> "Draws":
        return Draws(self.names, self.values[index])

    def _only(self, kept: Sequence[int]) -> "Draws":
        return Draws(tuple(self.names[column] for column in kept), self.values[:, kept])

    def parameters(self) -> "Draws":
        """Without the sampler's own columns and the generated quantities."""
        end = self.columns.get("irt_log_lik", slice(None)).start
        return self._only([n for n, name in enumerate(self.names[:end]) if not name.endswith("__")])

    def reported(self) -> "Draws":
        """The parameters that results show: all but those named raw_..."""
        own = self.parameters()
        return own._only([n for n, name in enumerate(own.names) if not name.startswith("raw_")])

    def as_start(self, draw: int = 0) -> dict[str, Floats]:
        """One draw's parameters in their declared shapes, to start CmdStan from."""
        own = self.take([draw]).parameters()
        return {
            variable: own[variable][0].reshape(
                [int(size) for size in own.names[columns][-1].split(".")[1:]], order="F"
            )
            for variable, columns in own.columns.items()
        }
