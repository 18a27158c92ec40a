"""What is known of one model: the facts that its record states, and those that its file shows."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from irtfish.models.coordinates import Values, as_they_are
from irtfish.models.source import (
    Extent,
    Parameter,
    declared_parameters,
    stated_priors,
    without_comments,
)
from irtfish.options import CURVE_OPTIONS, Modelling

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the Stan files inside the package; a checkout keeps them at its top level.
STAN_FOLDER = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parents[1] / "stan"


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    formula: str
    about: str
    aliases: tuple[str, ...] = ()
    ordinal: bool = False
    ratio_scale: bool = False  # persons are reported as exp(trait)
    curves_may_fall: bool = False  # such models can also have several modes
    # Whether a threshold's split takes in all the categories on that side, or just the nearest.
    pools_below: bool = False
    pools_above: bool = False
    ordered: bool = False  # the thresholds must increase
    symmetric: bool = False  # reversing the categories only mirrors the trait
    # For a comparison's conclusion: what would follow if the model were true, and which
    # transformations of the trait it permits.
    implies: str = ""
    permits: str = ""
    same_likelihood_as: str | None = None
    with_slopes: str | None = None  # the model's name with --slopes
    title_with_slopes: str | None = None  # where the field has a name of its own for that
    to_sampled: Callable[[Values, Sequence[int]], Values] = as_they_are
    user_file: Path | None = None

    @property
    def path(self) -> Path:
        return self.user_file or STAN_FOLDER / f"{self.name}.stan"

    @cached_property
    def code(self) -> str:
        """The Stan program without its comments."""
        return without_comments(self.path.read_text(encoding="utf-8", errors="replace"))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those that the file itself declares, which leaves out the population's."""
        return declared_parameters(self.code)

    @cached_property
    def priors(self) -> dict[str, tuple[str, str]]:
        return stated_priors(self.code)

    @property
    def curves_digest(self) -> str:
        """Changes with anything in the file but its comments, its spacing and its priors."""
        code = re.sub(r"\w+\s*~[^;]*;|\s+", "", self.code)
        return hashlib.sha256(code.encode()).hexdigest()[:16]

    def titled(self, modelling: Modelling) -> str:
        if not modelling.slopes:
            return self.title
        return self.title_with_slopes or f"{self.title} with slopes"

    def extent(self, variable: str) -> Extent | None:
        return self.parameters[variable].extent if variable in self.parameters else None

    def is_positive(self, variable: str) -> bool:
        return variable in self.parameters and self.parameters[variable].positive

    @property
    def derivations(self) -> list[str]:
        """The calls that turn raw_ parameters into thresholds, without their spacing."""
        calls = re.findall(r"\bthreshold\s*=\s*\w+\(\s*raw_[^;]*", self.code)
        return ["".join(call.split()) for call in calls]

    def takes(self, option: str) -> bool:
        """Whether the program heeds `link`, `gamma`, `priors` or `slopes`."""
        word = {"gamma": "gamma_kind", "priors": "(priors|item_prior_sd)", "slopes": "n_slopes"}
        return bool(re.search(rf"\b{word.get(option, option)}\b", self.code))

    def unheeded(self, modelling: Modelling) -> list[str]:
        """The options that were set, but that this model would ignore."""
        return [
            name
            for name in CURVE_OPTIONS
            if getattr(modelling, name) != getattr(Modelling, name) and not self.takes(name)
        ]
