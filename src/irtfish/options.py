"""Every option, declared once for the command line, the Python API and batch plans.

This module is imported by `irtfish --help`, so it imports nothing heavy.
"""

import csv
import difflib
import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args, get_origin

from irtfish.errors import InputError

Names = tuple[str, ...]
T = TypeVar("T")
# The options of Modelling that change the items' curves, and so what their parameters mean.
CURVE_OPTIONS = ("link", "gamma", "slopes")
# With those that add to the curves or constrain them, and leave that meaning as it is.
FORM_OPTIONS = (*CURVE_OPTIONS, "guessing", "thresholds")
# What --guessing stands for with no value: the items that are known to be multiple-choice.
MULTIPLE_CHOICE = "auto"
_SCALING = "Published slopes need this factor, such as 1.7, to be logistic ones."


def option(default: Any, help: str, metavar: str | None = None, least: float | None = None) -> Any:
    """Declare one option: its default, its help text and, for a number, its lowest value."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "least": least})


def flag(name: str) -> str:
    """An option's name as it is typed in a shell."""
    return "--" + name.replace("_", "-")


class Options:
    """Base of the option groups. Checks each value, and splits comma-separated lists."""

    def __post_init__(self) -> None:
        for declared in fields(self):  # type: ignore[arg-type]
            object.__setattr__(
                self, declared.name, _checked(declared, getattr(self, declared.name))
            )


def _listed(value: Any) -> Names:
    if isinstance(value, str):
        value = next(csv.reader([value.replace("\n", " ")], skipinitialspace=True), [])
    return tuple(str(v).strip() for v in (value if isinstance(value, Iterable) else [value]))


def _checked(declared: Field[Any], value: Any) -> Any:
    kind: Any = declared.type
    if value is None:
        return declared.default
    if kind == Names:
        return _listed(value)
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            choices = ", ".join(get_args(kind))
            raise InputError(f"{flag(declared.name)} must be one of {choices}, not {value!r}.")
        return value
    accepted, wanted = {
        bool: (bool, "true or false"),
        int: (Integral, "a whole number"),
        float: (Real, "a number"),
        str: ((str, os.PathLike, Integral), "text"),
    }[kind]
    if not isinstance(value, accepted) or (kind is not bool and isinstance(value, bool)):  # type: ignore[arg-type]
        raise InputError(f"{flag(declared.name)} must be {wanted}, not {value!r}.")
    least = declared.metadata["least"]
    if least is not None and not value >= least:
        raise InputError(f"{flag(declared.name)} must be at least {least}, not {value}.")
    return kind(value)


def take(group: type[T], given: Mapping[str, Any]) -> T:
    """Build one group from the entries of `given` that belong to it."""
    return group(**{f.name: given[f.name] for f in fields(group) if f.name in given})  # type: ignore[arg-type]


def non_defaults(*groups: Options) -> dict[str, Any]:
    """The options that differ from their defaults."""
    return {
        declared.name: getattr(group, declared.name)
        for group in groups
        for declared in fields(group)  # type: ignore[arg-type]
        if getattr(group, declared.name) != declared.default
    }


def as_arguments(options: Options) -> list[str]:
    """`non_defaults` as a command's arguments, not yet quoted for a shell."""
    return [_argument(name, value) for name, value in non_defaults(options).items()]


def _argument(name: str, value: Any) -> str:
    """The equals sign lets a value start with a minus."""
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    if isinstance(value, tuple):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        value = line.getvalue()
    return f"{flag(name)}={value}"


def refuse_unknown(given: Iterable[str], *groups: type) -> None:
    """Stop at a name that none of the groups declares."""
    known = [declared.name for group in groups for declared in fields(group)]
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(known)}."
            raise InputError(f"There is no option {name!r}. {hint}")


def _as_entries(sets: Any) -> Any:
    """NAME=LIST, several of those or a dictionary, as the entries that a command line gives."""
    if isinstance(sets, Mapping):
        lists = {name: _listed(items) or ("",) for name, items in sets.items()}
        return [x for name, items in lists.items() for x in (f"{name}={items[0]}", *items[1:])]
    if isinstance(sets, list):
        return [entry for text in sets for entry in _listed(text)]
    return sets


@dataclass(frozen=True)
class Modelling(Options):
    """What is fitted, apart from the choice of model."""

    link: Literal["logit", "probit"] = option("logit", "The distribution function F.")
    gamma: Literal["softplus", "exp", "identity"] = option(
        "softplus", "The function γ of fishburn3 and fishburn4."
    )
    priors: Literal["default", "wide", "paper"] = option(
        "default", "Pooled over the items, wide and independent, or as in the Fishburn paper."
    )
    slopes: bool = option(False, "Give each item its own slope.")
    guessing: Names = option(
        (),
        "Give these binary items a lower asymptote, or those with a number of options in this "
        "column of the codebook. With no value, all the multiple-choice items.",
        "[LIST|COL]",
    )
    thresholds: Literal["free", "shared"] = option(
        "free", "Shared thresholds lie equally far apart for all the items on a rating scale."
    )
    population: Literal["normal", "flexible"] = option(
        "normal", "The shape of the trait's distribution. A flexible one is estimated."
    )
    trait: Names = option(
        (),
        "Fit correlated traits. Repeat it with each one's name and items, or name a column of "
        "the codebook.",
        "NAME=LIST|COL",
    )
    testlet: Names = option(
        (), "Give each passage's items an effect in common, in the same way.", "NAME=LIST|COL"
    )
    covariates: Names = option((), "Regress the trait on these columns.", "LIST")
    item_covariates: Names = option(
        (), "Regress the items' locations on these columns of the codebook.", "LIST"
    )
    reference: Names = option(
        (), "Reference levels of categorical columns, such as gender=F.", "COL=LEVEL,..."
    )
    group: str | None = option(None, "Give each group its own trait mean and SD.", "COL")
    dif: str | None = option(None, "As --group, and test each item for a difference.", "COL")
    anchor: str | None = option(
        None, "Fix items at the values in a result folder or a CSV file.", "PATH"
    )
    free: Names = option((), "Estimate these items, although --anchor has their values.", "LIST")
    scaling: float = option(1.0, _SCALING, "D", least=0.1)
    exact_anchors: bool = option(False, "Leave the anchors' own uncertainty out of the intervals.")

    def __post_init__(self) -> None:
        if isinstance(given := vars(self)["guessing"], bool):
            object.__setattr__(self, "guessing", (MULTIPLE_CHOICE,) * given)
        for name in ("trait", "testlet"):
            object.__setattr__(self, name, _as_entries(getattr(self, name)))
        super().__post_init__()
        columns = [entry.partition("=")[0] for entry in dict.fromkeys(self.reference)]
        for column in columns:
            if columns.count(column) > 1:
                raise InputError(f"--reference gives {column} more than one level. Choose one.")

    @property
    def references(self) -> dict[str, str]:
        """Each column's reference level."""
        return {name: level for name, _, level in (x.partition("=") for x in self.reference)}


@dataclass(frozen=True)
class Running(Options):
    """How the posterior is computed, and what is written."""

    method: Literal["auto", "nuts", "importance"] = option(
        "auto", "auto tries importance sampling, and goes on to NUTS if that is not trusted."
    )
    chains: int = option(4, "Number of NUTS chains.", "N", least=1)
    draws: int | None = option(
        None, "Draws per chain. By default, as many as a trusted fit needs.", "N", least=10
    )
    seed: int = option(1, "Seed of every random step.", "N", least=0)
    cores: int | None = option(None, "Most cores to use. By default, all granted.", "N", least=1)
    checks: bool = option(True, "Check the fit of items, persons and pairs.")
    controls: bool = option(
        True, "With --model all, test the winner against other slopes, coding and populations."
    )
    log_lik: bool = option(False, "Add each person's log-likelihood to posterior.nc, for ArviZ.")
    report: bool = option(True, "Write report.html. `irtfish report` can build it later.")
    overwrite: bool = option(False, "Replace earlier irtfish results in the output folder.")
    quiet: bool = option(False, "Show no progress and no notices.")


@dataclass(frozen=True)
class Banking(Options):
    """What a file of item values does not say by itself."""

    model: str | None = option(None, "The model that a bank's values are for.", "NAME")
    link: Literal["logit", "probit"] | None = option(None, "Its link. By default, logit.")
    gamma: Literal["softplus", "exp", "identity"] | None = option(
        None, "Its function γ. By default, softplus."
    )
    scaling: float = option(1.0, _SCALING, "D", least=0.1)
    trait_mean: float | None = option(
        None, "The mean of a bank's normal population. By default, 0.", "X", least=-1e6
    )
    trait_sd: float | None = option(None, "Its SD. By default, 1.", "SD", least=1e-6)


@dataclass(frozen=True)
class Scoring(Options):
    """What `irtfish score` reports."""

    scale: Names = option((), "Report OFFSET + MULTIPLIER × trait.", "OFFSET,MULTIPLIER")
    cut: Names = option((), "A cut score, in reported units. It may be repeated.", "X")
    plausible: int = option(0, "Add this many plausible values.", "N", least=0)
    person_fit: bool = option(False, "Add the person-fit statistics.")
    seed: int = option(1, "Seed of the plausible values and simulated retests.", "N", least=0)
    cores: int | None = option(None, "Most cores to use. By default, all granted.", "N", least=1)
    overwrite: bool = option(False, "Replace the output files.")
    quiet: bool = option(False, "Show no progress and no notices.")


# Those that `irtfish form` takes.
FORM_SCORING = ("scale", "cut", "overwrite", "quiet")


@dataclass(frozen=True)
class Tabulating(Options):
    """What `irtfish tabulate` reports."""

    by: Names = option((), "Report each level of this column. It may be repeated.", "COL")
    scale: Names = option((), "Report offset + multiplier × trait.", "OFFSET,MULTIPLIER")
    standardise: bool = option(False, "Take --scale as the mean and SD of all the persons.")
    cut: Names = option(
        (), "Report the share above this, in reported units. It may be repeated.", "X"
    )
    percentiles: Names = option(
        ("10", "25", "50", "75", "90"), "The percentiles to report.", "LIST"
    )
    overwrite: bool = option(False, "Replace the output file.")
    quiet: bool = option(False, "Show no progress and no notices.")


@dataclass(frozen=True)
class Linking(Options):
    """How `irtfish link` puts one calibration on the scale of another."""

    method: Literal["stocking-lord", "haebara"] = option(
        "stocking-lord", "Both are reported. This one moves the items and equates the scores."
    )
    items: Names = option((), "Link by these common items alone.", "LIST")
    exclude: Names = option((), "Leave these common items out of the link.", "LIST")
    overwrite: bool = option(False, "Replace the output files.")
    quiet: bool = option(False, "Show no progress and no notices.")
