"""Values of a Stan program's variables, at one draw or at many."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irtfish.core.arrays import Floats, Ints
from irtfish.core.correlations import pairwise_correlations, traits_for
from irtfish.core.names import CORRELATION, PARTIAL, SEVERITY, is_parameter


def _is_not_of(variable: str, column: str) -> bool:
    return column.partition(".")[0] != variable


@dataclass(frozen=True)
class Draws:
    # (columns,) Such as "threshold.3". Those that are no parameter start with irt_.
    names: tuple[str, ...]
    values: Floats  # (draws, columns)

    @classmethod
    def joined(cls, parts: Sequence["Draws"]) -> "Draws":
        return cls(parts[0].names, np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Each variable's columns. A variable with no elements is absent."""
        found: dict[str, slice] = {}
        start = 0
        while start < len(self.names):  # A table can have a million columns.
            variable = self.names[start].partition(".")[0]
            end = bisect_left(self.names, True, start, key=partial(_is_not_of, variable))
            found[variable], start = slice(start, end), end
        return found

    def __getitem__(self, variable: str) -> Floats:
        """(draws, elements) A view of one variable, in Stan's column-major order."""
        return self.values[:, self.columns.get(variable, slice(0, 0))]

    def scalar(self, variable: str) -> Floats:
        """(draws,)"""
        return self[variable][:, 0]

    @property
    def log_density(self) -> Floats:
        """(draws,) From the optimiser or the sampler."""
        return self.scalar("irt_lp")

    @property
    def log_lik(self) -> Floats:
        """(draws,) The total marginal log-likelihood, from the generated quantities."""
        return self.scalar("irt_log_lik")

    def sampler_statistics(self) -> dict[str, NDArray[Any]]:
        """(draws,) Those of NUTS, under ArviZ's names."""
        found = {name: self.scalar(f"irt_{name}") for name in ("lp", "energy", "tree_depth")}
        return found | {"diverging": self.scalar("irt_diverging").astype(bool)}

    def take(self, index: Ints | slice | Sequence[int]) -> "Draws":
        return Draws(self.names, self.values[index])

    def _only(self, kept: Sequence[int]) -> "Draws":
        return Draws(tuple(self.names[column] for column in kept), self.values[:, kept])

    def parameters(self) -> "Draws":
        """Without the sampler's columns and the generated quantities."""
        end = self.columns.get("irt_log_lik", slice(None)).start
        return self._only([n for n, name in enumerate(self.names[:end]) if is_parameter(name)])

    def reported(self) -> "Draws":
        """The parameters that results show: all but those named raw_..., and plain correlations."""
        parameters = self.parameters()
        shown = parameters._only(
            [n for n, name in enumerate(parameters.names) if not name.startswith("raw_")]
        )
        shown[SEVERITY][:] = self.severity
        if PARTIAL not in shown.columns:
            return shown
        shown[PARTIAL][:] = pairwise_correlations(shown[PARTIAL])
        return Draws(tuple(x.replace(PARTIAL, CORRELATION) for x in shown.names), shown.values)

    @property
    def severity(self) -> Floats:
        """(draws, raters) Taken from their mean, as the likelihood takes them."""
        sampled = self[SEVERITY]
        return sampled - sampled.mean(axis=1, keepdims=True) if sampled.size else sampled

    def beside(self, variables: Mapping[str, Floats]) -> "Draws":
        """With these further variables (draws, elements)."""
        names = [f"{name}.{n + 1}" for name, x in variables.items() for n in range(x.shape[1])]
        return Draws((*self.names, *names), np.hstack([self.values, *variables.values()]))

    @property
    def n_traits(self) -> int:
        return traits_for(self[PARTIAL].shape[1] + self[CORRELATION].shape[1])

    def of_trait(self, variable: str, trait: int) -> Floats:
        """(draws, elements) A view of one trait's part of a variable of the population."""
        size = self[variable].shape[1] // self.n_traits
        return self[variable][:, trait * size : (trait + 1) * size]

    def as_start(self, draw: int = 0) -> dict[str, Floats]:
        """One draw's parameters in their declared shapes, to start CmdStan from."""
        parameters = self.take([draw]).parameters()
        return {
            variable: parameters[variable][0].reshape(
                [int(size) for size in parameters.names[columns][-1].split(".")[1:]], order="F"
            )
            for variable, columns in parameters.columns.items()
        }
