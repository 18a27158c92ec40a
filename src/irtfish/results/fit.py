"""The Fit object, from which every result file is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from irtfish.analysis.checks.result import Checks
from irtfish.analysis.criteria import Indices
from irtfish.analysis.ranking import Pointwise
from irtfish.analysis.rating_dependence import RatingDependence
from irtfish.core.names import NOT_OF_ITEMS
from irtfish.core.table import ProbabilityTable
from irtfish.data.coded import Coding, Item
from irtfish.data.item_sets import ItemSets
from irtfish.data.regression import LatentRegression

if TYPE_CHECKING:
    import xarray as xr


def coordinate(item: str, category: str) -> str:
    """The label in posterior.nc of a row of parameters.csv."""
    return ":".join(filter(None, [item, category]))


def of_items(parameters: pd.DataFrame, items: Sequence[Item]) -> pd.Series:
    """Which rows of parameters.csv are an item's. A trait or a rater may bear an item's name."""
    names = [item.name for item in items]
    return parameters["item"].isin(names) & ~parameters["parameter"].isin(NOT_OF_ITEMS)


def persons_on(persons: pd.DataFrame, trait: str) -> pd.DataFrame:
    """With that trait's columns under their plain names. The name is empty if there is only one."""
    names = "mean", "sd", "q2.5", "q97.5", "infit", "outfit", "lz", "flagged"
    return persons.rename(columns={f"{name}_{trait}": name for name in names})


def share_flagged(persons: pd.DataFrame) -> float | None:
    if "lz" not in persons:
        return None
    weights = persons["lz"].notna() * persons.get("count", 1)
    return float(weights[persons["flagged"]].sum() / weights.sum()) if weights.any() else None


@dataclass(frozen=True)
class Data:
    """What was read."""

    source: str
    persons: int  # with at least one response
    items: int
    responses: int
    hash: str
    recodings: tuple[str, ...]  # in plain words, with all that was left out
    coding: Coding


@dataclass(frozen=True)
class Diagnostics:
    """None stands where a measure does not apply to the method."""

    min_ess: float
    max_r_hat: float | None
    divergences: int | None
    pareto_k: float | None
    grid_error: float
    grid_nodes: int
    draws: int
    person_draws: int  # the draws that persons' posteriors are averaged over
    person_error: float  # what using only those adds to a mean or SD, as a share of that SD
    proposals: int | None  # weighed by importance sampling
    integral_shift: float | None = None  # in SDs, that an exact integral over several traits allows


@dataclass(frozen=True)
class Run:
    options: dict[str, Any]
    seed: int
    versions: dict[str, str]
    seconds: dict[str, float]
    model_digest: str | None = None  # of a user's Stan file, which may be edited afterwards


@dataclass(frozen=True)
class Scale:
    """All that scoring needs besides the tables."""

    ratio: bool  # persons are reported as exp(trait)
    sufficient: bool  # the sum score says all about the trait
    falling_items: tuple[str, ...]
    design: LatentRegression
    origin: float  # of the scale on which the priors applied; 0 without anchors
    unit: float  # of that scale
    sets: ItemSets = field(default_factory=ItemSets)  # of several traits, or of testlets
    rating: RatingDependence | None = None  # only with raters


@dataclass(frozen=True)
class LinkingError:
    """What the choice of anchors adds to the error of the scale's origin."""

    linking_error: float  # by the jackknife over the anchors
    linking_error_corrected: float  # without the part that is sampling error
    total_error: float  # of trait_mean: that, together with its posterior SD


@dataclass(frozen=True)
class Fault:
    """One way in which the model does not describe the data."""

    kind: str  # a word for programs to test
    problem: str
    remedy: str


@dataclass(frozen=True)
class Verdict:
    """On the model, and not on the computation."""

    fits: bool | None  # None if it was not checked
    summary: str
    faults: tuple[Fault, ...] = ()  # worst first


UNCHECKED = Verdict(None, "The model's fit was not checked, as --no-checks was given.")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """One model, fitted to one data set. docs/results.md explains each table's columns."""

    model: str
    title: str
    formula: str
    method: str
    problems: tuple[str, ...]  # why the computation is not trusted
    findings: tuple[str, ...]  # what a user should know about the estimates
    verdict: Verdict
    data: Data
    indices: Indices
    diagnostics: Diagnostics
    run: Run
    scale: Scale

    parameters: pd.DataFrame
    persons: pd.DataFrame
    information: pd.DataFrame
    posterior: "xr.DataTree"
    # At least 100 draws, in random order after the first `diagnostics.person_draws`.
    table: ProbabilityTable
    curves: ProbabilityTable  # at the posterior mode, over a wider range of the trait
    pointwise: Pointwise

    checks: Checks | None = None
    thresholds: pd.DataFrame | None = None
    dif: pd.DataFrame | None = None
    test_dif: pd.DataFrame | None = None
    anchors: pd.DataFrame | None = None
    linking: LinkingError | None = None
    items: pd.DataFrame | None = None  # Only a folder of format 1 has none.
    options: pd.DataFrame | None = None  # of the items that a key scored
    option_curves: pd.DataFrame | None = None
    traits: pd.DataFrame | None = None  # with several, or with testlets
    population: pd.DataFrame | None = None  # the density of a flexible one
    raters: pd.DataFrame | None = None
    item_predictions: pd.DataFrame | None = None  # from --item-covariates

    @property
    def trusted(self) -> bool:
        return not self.problems

    @property
    def share_of_persons_flagged(self) -> float | None:
        """Among the persons who have a person-fit statistic, with each row's --count."""
        return share_flagged(self.persons)

    @property
    def share_missing(self) -> float:
        """Of the responses that the persons, or each of their raters, could have given."""
        units = self.data.persons if self.raters is None else self.raters["persons"].sum()
        return float(1 - self.data.responses / (units * self.data.items))

    def __repr__(self) -> str:
        verdict = "trusted" if self.trusted else "NOT trusted"
        return f"<Fit of {self.model} to {self.data.persons} × {self.data.items}, {verdict}>"
