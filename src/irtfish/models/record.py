"""What is known of one model: the facts that its record states, and those that its file shows."""

import hashlib
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from irtfish.core.names import GUESSING
from irtfish.models.coordinates import Values, as_they_are
from irtfish.models.source import (
    Extent,
    Parameter,
    declared_parameters,
    stated_priors,
    without_comments,
)
from irtfish.options import CURVE_OPTIONS, Modelling
from irtfish.wording import listed

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the Stan files inside the package; a checkout keeps them at its top level.
STAN_FOLDER = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parents[1] / "stan"


LOCATIONS = ("easiness", "difficulty", "threshold")
# The variables that describe shared thresholds once more. `threshold` has all that a curve needs.
LOCATION, SHARED_THRESHOLD = "location", "shared_threshold"
_PROPERTIES = "irt_properties"  # the argument that lets a prior heed --item-covariates


@dataclass(frozen=True)
class Variant:
    """The field's own name for a model with certain options."""

    name: str
    title: str
    slopes: bool = False
    guessing: bool = False
    shared: bool = False

    @property
    def features(self) -> list[str]:
        present = {"slopes": self.slopes, "guessing": self.guessing, "shared": self.shared}
        return [name for name in present if present[name]]

    @classmethod
    def of(cls, modelling: Modelling) -> "Variant":
        shared = modelling.thresholds == "shared"
        return cls("", "", modelling.slopes, bool(modelling.guessing), shared)

    def applied(self, modelling: Modelling) -> Modelling:
        return replace(
            modelling,
            slopes=modelling.slopes or self.slopes,
            guessing=modelling.guessing or ("*",) * self.guessing,
            thresholds="shared" if self.shared else modelling.thresholds,
        )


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
    variants: tuple[Variant, ...] = ()  # The first that the options allow names a fit.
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

    def _named(self, modelling: Modelling) -> tuple[Variant, list[str]]:
        """The nearest name that the field has, and the features that it leaves unsaid."""
        features, plain = Variant.of(modelling).features, Variant(self.name, self.title)
        nearest = next((v for v in self.variants if set(v.features) <= set(features)), plain)
        return nearest, [name for name in features if name not in nearest.features]

    def labelled(self, modelling: Modelling) -> str:
        """Such as gpcm-guessing."""
        nearest, others = self._named(modelling)
        return "-".join([nearest.name, *others])

    def titled(self, modelling: Modelling) -> str:
        nearest, others = self._named(modelling)
        words = ["shared thresholds" if name == "shared" else name for name in others]
        return " with ".join(filter(None, [nearest.title, listed(words)]))

    def extent(self, variable: str) -> Extent | None:
        if variable == GUESSING:
            return "item"
        return self.parameters[variable].extent if variable in self.parameters else None

    def is_positive(self, variable: str) -> bool:
        return variable in self.parameters and self.parameters[variable].positive

    @property
    def curve_variables(self) -> list[str]:
        """The reported variables that between them fix the items' curves."""
        repeated = (LOCATION, SHARED_THRESHOLD) if self.takes("thresholds") else ()
        return [
            x for x in self.parameters if x not in repeated and not x.startswith(("raw_", "irt_"))
        ]

    @property
    def location(self) -> str:
        """The variable that places an item on the trait. Empty if none has a usual name."""
        return next((name for name in self.curve_variables if name in LOCATIONS), "")

    def explained_variable(self, present: Container[str]) -> str:
        """The first of those present whose prior --item-covariates acts on."""
        stated = self.priors.items()
        return next(name for name, (_, x) in stated if _PROPERTIES in x and name in present)

    @property
    def derivations(self) -> list[str]:
        """What turns raw_ parameters into locations that are not shared, without its spacing."""
        statement = r"\b(?:threshold|easiness)\s*=(?:[^;]*:)?\s*((?:\w+\(\s*)?raw_[^;]*)"
        calls = re.findall(statement, self.code)
        return ["".join(call.split()) for call in calls]

    def takes(self, option: str) -> bool:
        """Whether the program heeds an option that a model may ignore."""
        word = {
            "gamma": "gamma_kind",
            "priors": "(priors|item_prior_sd)",
            "slopes": "n_slopes",
            "thresholds": "include/scales",
            "item_covariates": _PROPERTIES,
        }
        return bool(re.search(rf"\b{word.get(option, option)}\b", self.code))

    def unheeded(self, modelling: Modelling) -> list[str]:
        """The options that were set, but that this model would ignore."""
        return [
            name
            for name in (*CURVE_OPTIONS, "thresholds", "item_covariates")
            if getattr(modelling, name) != getattr(Modelling, name) and not self.takes(name)
        ]
