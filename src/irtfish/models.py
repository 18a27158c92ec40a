"""One record per model. Its mathematics is in its Stan file alone.

This module is imported by `irtfish --help`, so it imports nothing heavy.
"""

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

from irtfish.errors import InputError
from irtfish.options import Modelling, flag

_PACKAGE = Path(__file__).parent
# A wheel carries the Stan files inside the package; a checkout keeps them at its top level.
STAN_FOLDER = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parents[1] / "stan"

Values = Mapping[str, Sequence[float]]


def _as_they_are(values: Values, n_categories: Sequence[int]) -> Values:
    return values


def _thresholds_by_item(values: Values, n_categories: Sequence[int]) -> list[Sequence[float]]:
    ends = pairwise([0, *accumulate(n - 1 for n in n_categories)])
    return [values["threshold"][start:end] for start, end in ends]


def _running_sums(values: Values, n_categories: Sequence[int]) -> Values:
    """Thresholds as pcm.stan samples them where no responses are counted."""
    items = _thresholds_by_item(values, n_categories)
    return {**values, "raw_contrast": [total for own in items for total in accumulate(own)]}


def _first_and_gaps(values: Values, n_categories: Sequence[int]) -> Values:
    """Ordered thresholds as grm.stan samples them, taking each item's first as its middle one."""
    items = _thresholds_by_item(values, n_categories)
    units = [(1 + 3 / a**2) ** 0.5 for a in values.get("slope", [])] or [1.0] * len(items)
    gaps = [(y - x) / u for u, own in zip(units, items, strict=True) for x, y in pairwise(own)]
    if min(gaps, default=1) <= 0:
        raise InputError("In the graded model, each item's thresholds must increase.")
    return {**values, "raw_middle": [own[0] for own in items], "raw_gap": gaps}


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
    same_likelihood_as: str | None = None
    with_slopes: str | None = None  # the model's name with --slopes
    to_sampled: Callable[[Values, Sequence[int]], Values] = _as_they_are
    own_file: Path | None = None

    @property
    def path(self) -> Path:
        return self.own_file or STAN_FOLDER / f"{self.name}.stan"

    @cached_property
    def code(self) -> str:
        """The Stan program without its comments."""
        text = self.path.read_text(encoding="utf-8", errors="replace")
        return re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL)

    @property
    def derivations(self) -> list[str]:
        """The calls that turn raw_ parameters into thresholds, without their spacing."""
        calls = re.findall(r"\bthreshold\s*=\s*\w+\(\s*raw_[^;]*", self.code)
        return ["".join(call.split()) for call in calls]

    def takes(self, option: str) -> bool:
        """Whether the program heeds `link`, `gamma`, `priors` or `slopes`."""
        word = {"gamma": "gamma_kind", "priors": "(priors|item_prior_sd)", "slopes": "n_slopes"}
        return bool(re.search(rf"\b{word.get(option, option)}\b", self.code))

    def extent(self, variable: str) -> str | None:
        """Whether a variable is declared with a value for each `item` or each `step`."""
        declared = re.search(
            rf"\[\s*(n_items|n_slopes|n_steps)\s*\]\s*(?:real\s*(?:<[^;]*?>)?\s*)?{variable}\b",
            self.code,
        )
        return declared and ("step" if declared[1] == "n_steps" else "item")

    def is_positive(self, variable: str) -> bool:
        """Whether a variable is declared with a lower bound of 0, and no upper one."""
        return bool(re.search(rf"<\s*lower\s*=\s*0\s*>[^;]*\b{variable}\s*[;,=]", self.code))

    def vector_type(self, variable: str) -> str | None:
        """The Stan type that ties a variable's elements to one another, if it has one."""
        kinds = "sum_to_zero_vector|simplex|unit_vector"
        declared = re.search(rf"\b({kinds})\s*\[[^;]*?\]\s*{variable}\s*;", self.code)
        return declared and declared[1]

    def unheeded(self, modelling: Modelling) -> list[str]:
        """The options that were set, but that this model would ignore."""
        return [
            name
            for name in ("link", "gamma", "slopes")
            if getattr(modelling, name) != getattr(Modelling, name) and not self.takes(name)
        ]


MODELS = (
    Model(
        "fishburn1",
        "additive Fishburn (Rasch) model",
        "P(1) = F(θ + b)",
        "Trait θ and easiness b add up, so both are measured on an interval scale. With --slopes "
        "it is the two-parameter model.",
        aliases=("afm", "rasch"),
        with_slopes="2pl",
    ),
    Model(
        "fishburn2",
        "multiplicative Fishburn model",
        "P(1) = tanh(ϑ·β)",
        "A positive trait ϑ and easiness β multiply. Their logs add up, as in fishburn1, but under "
        "an asymmetric curve, so the two models can fit very differently.",
        aliases=("mfm",),
        ratio_scale=True,
    ),
    Model(
        "fishburn3",
        "person-multiplicative Fishburn model",
        "P(1) = F(θ + γ(θ)·b)",
        "An item's easiness b counts for more as the trait θ rises. A hard item's curve can turn "
        "down.",
        aliases=("pmfm",),
        curves_may_fall=True,
    ),
    Model(
        "fishburn4",
        "item-multiplicative Fishburn model",
        "P(1) = F(b + γ(b)·θ)",
        "Easier items discriminate more: a two-parameter model whose slope is tied to the "
        "easiness b.",
        aliases=("imfm",),
        curves_may_fall=True,
    ),
    Model(
        "fishburn5",
        "additive-multiplicative Fishburn model",
        "P(1) = F(θ + b + θ·b)",
        "Trait θ and easiness b both add up and multiply. An item's slope is 1 + b, so its curve "
        "falls where b < -1.",
        aliases=("amfm",),
        curves_may_fall=True,
    ),
    Model(
        "sirm",
        "strict Rasch model",
        "P(1) = ϑ / (ϑ + β)",
        "The Rasch model on a ratio scale, with a positive trait ϑ and difficulty β. It has the "
        "likelihood of fishburn1.",
        ratio_scale=True,
        same_likelihood_as="fishburn1",
    ),
    Model(
        "grm",
        "graded response model",
        "P(Y ≥ r) = F(θ − δ_r)",
        "The categories are bands of one latent response, so the thresholds δ are ordered. With "
        "--slopes it is Samejima's model.",
        aliases=("graded", "cumulative"),
        ordinal=True,
        pools_below=True,
        pools_above=True,
        to_sampled=_first_and_gaps,
    ),
    Model(
        "sequential",
        "sequential model",
        "P(Y ≥ r | Y ≥ r−1) = F(θ − δ_r)",
        "The categories are steps, each tried only after passing the one before. The thresholds "
        "δ are free, and may come out reversed.",
        ordinal=True,
        pools_above=True,
    ),
    Model(
        "pcm",
        "partial credit model",
        "P(Y = r | Y is r−1 or r) = F(θ − δ_r)",
        "Each threshold δ compares two neighbouring categories. The thresholds are free, and may "
        "come out reversed. With --slopes it is the generalised partial credit model.",
        aliases=("adjacent",),
        ordinal=True,
        with_slopes="gpcm",
        to_sampled=_running_sums,
    ),
)


def find(name: str, modelling: Modelling = Modelling()) -> tuple[Model, Modelling]:  # noqa: B008
    """The model with this name or file, and the options with any that the name implies."""
    if name.endswith(".stan"):
        path = Path(name).expanduser().absolute()
        if not path.is_file():
            raise InputError(f"There is no Stan file {name!r}.")
        own = Model(path.stem, "your own model", f"as in {path.name}", "", own_file=path)
        for built_in in MODELS:  # A changed copy of one may still derive its thresholds alike.
            if own.derivations and own.derivations == built_in.derivations:
                own = replace(own, to_sampled=built_in.to_sampled)
        # Nothing is known of its curves, so it gets the most careful treatment.
        return replace(own, ordinal=True, curves_may_fall=True), modelling
    known = {
        label: model
        for model in MODELS
        for label in (model.name, *model.aliases, model.with_slopes)
        if label
    }
    model = known.get(name.lower())
    if model is None:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        raise InputError(
            f"There is no model {name!r}. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f"Choose from {', '.join(m.name for m in MODELS)}, or give a .stan file."
        )
    return model, replace(
        modelling, slopes=True
    ) if name.lower() == model.with_slopes else modelling


def default(ordinal: bool) -> Model:
    return find("pcm" if ordinal else "fishburn1")[0]


def suitable(ordinal: bool, modelling: Modelling = Modelling()) -> list[Model]:  # noqa: B008
    """The models for binary or for ordinal data that can honour --link and --slopes."""
    return [m for m in MODELS if m.ordinal == ordinal and set(m.unheeded(modelling)) <= {"gamma"}]


def refuse_unheeded(model: Model, modelling: Modelling) -> None:
    for name in model.unheeded(modelling):
        others = ", ".join(m.name for m in MODELS if m.takes(name))
        raise InputError(f"{model.name} takes no {flag(name)}. Drop it, or choose from {others}.")


def formula(model: Model, modelling: Modelling) -> str:
    """The response function, with the options filled in."""
    parts = [model.formula]
    if modelling.slopes:
        parts = [re.sub(r"F\((.*)\)", r"F(a·(\1))", model.formula)]
    if model.takes("link"):
        parts.append("F logistic" if modelling.link == "logit" else "F standard normal")
    if model.takes("gamma"):
        gamma = {"softplus": "log(1 + e^x) / log 2", "exp": "e^x", "identity": "x"}
        parts.append(f"γ(x) = {gamma[modelling.gamma]}")
    return ", ".join(parts)
