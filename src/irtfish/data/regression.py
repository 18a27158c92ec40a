"""Turn person columns into the groups and predictors of the latent regression."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.data import limits
from irtfish.data.coded import Responses
from irtfish.data.conditioning import COMPONENT
from irtfish.data.roles import matching
from irtfish.errors import InputError
from irtfish.options import Modelling


@dataclass(frozen=True)
class Term:
    """One predictor: (value - centre) / scale, of a numeric column or of a level's indicator."""

    column: str
    level: str | None = None
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class LatentRegression:
    """The first terms are the groups after the first. The rest are the covariates, centred."""

    terms: tuple[Term, ...] = ()
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the reference level first
    group: str | None = None

    @property
    def groups(self) -> tuple[str, ...]:
        return self.levels[self.group] if self.group else ("",)

    @property
    def has_covariates(self) -> bool:
        return len(self.terms) >= len(self.groups)

    @property
    def numeric(self) -> list[str]:
        return [term.column for term in self.terms if term.level is None]

    def contrast(self, term: Term) -> str:
        """What a categorical term's coefficient compares."""
        return "" if term.level is None else f"{term.level} vs {self.levels[term.column][0]}"

    def predictors(self, variables: pd.DataFrame) -> Floats:
        """(rows, terms)"""
        codes = {name: _codes(variables[name], levels) for name, levels in self.levels.items()}
        predictors = np.empty((len(variables), len(self.terms)))
        for n, term in enumerate(self.terms):
            if term.level is not None:
                values = codes[term.column] == self.levels[term.column].index(term.level)
            elif isinstance(variables[term.column].dtype, pd.CategoricalDtype):
                raise InputError(f"Column {term.column!r} held numbers in the fit, but holds text.")
            else:
                values = variables[term.column].to_numpy()
            predictors[:, n] = (values - term.centre) / term.scale
            if COMPONENT in term.column:  # Stan reads them at every run, and short ones sooner.
                predictors[:, n] = predictors[:, n].round(3)
        return predictors

    def dataset(self, responses: Responses) -> Dataset:
        variables = responses.variables
        group: Ints = np.zeros(len(variables), dtype=np.int32)
        if self.group:
            group = _codes(variables[self.group], self.groups)
        predictors = self.predictors(variables)
        return Dataset(responses.patterns, predictors, group, responses.pattern_weight)


def _codes(column: pd.Series, levels: tuple[str, ...]) -> Ints:
    codes = pd.Index(levels).get_indexer(pd.Index(column.astype(str)))
    if (codes < 0).any():
        raise InputError(
            f"Column {column.name!r} holds {column[codes < 0].iloc[0]!r}, but the fit knows only "
            f"{', '.join(levels)}."
        )
    return codes


def group_column(modelling: Modelling) -> str | None:
    if modelling.dif and modelling.group and modelling.dif != modelling.group:
        raise InputError(
            "--dif and --group must name the same column. Put the other one in --covariates."
        )
    return modelling.dif or modelling.group


def _levels(column: pd.Series, reference: str | None) -> tuple[str, ...]:
    """With the reference first, and the others in the column's own order."""
    levels = [str(level) for level in column.cat.remove_unused_categories().cat.categories]
    if len(levels) > limits.LEVELS:
        raise InputError(
            f"Column {column.name!r} has {len(levels):,} different values, and the limit for a "
            f"categorical column is {limits.LEVELS}. Merge some, or leave the column out."
        )
    if reference is not None and reference not in levels:
        raise InputError(
            f"--reference names {reference!r}, but {column.name!r} holds {', '.join(levels)}."
        )
    return tuple(sorted(levels, key=lambda level: level != reference))


def regression_for(responses: Responses, modelling: Modelling) -> LatentRegression:
    variables, counts = responses.variables, responses.patterns.counts
    group, weight = group_column(modelling), responses.pattern_weight
    of_items = {name.lower() for name in modelling.item_covariates}
    references = {
        name: level
        for name, level in modelling.references.items()
        if name in variables or name.lower() not in of_items
    }
    if group:
        group, *others = matching([group], list(map(str, variables.select_dtypes("category"))))
        if others:
            raise InputError(f"There can be one group column, but {group} and {others[0]} match.")
        # It sets the scale, which a small group would leave vague for all the others.
        sizes = pd.Series(counts).groupby(variables[group].to_numpy(), sort=False).sum()
        in_order = sizes.reindex(variables[group].cat.categories, fill_value=0)
        references.setdefault(group, str(in_order.idxmax()))
    return regression_on(variables, counts * (1.0 if weight is None else weight), references, group)


def regression_on(
    variables: pd.DataFrame, sizes: Floats, references: Mapping[str, str], group: str | None = None
) -> LatentRegression:
    """`variables` has float64 or Categorical columns, and `sizes` (rows,) weighs its rows."""
    categorical = [str(name) for name in variables.select_dtypes("category")]
    if unknown := [name for name in references if name not in categorical]:
        raise InputError(
            f"--reference takes COLUMN=LEVEL for a categorical covariate or group, and "
            f"{unknown[0]!r} is none. If its numbers stand for groups, add it to --categorical."
        )
    levels = {name: _levels(variables[name], references.get(name)) for name in categorical}

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=sizes))

    terms = [Term(group, level) for level in levels[group][1:]] if group else []
    for name in map(str, variables):
        if variables[name].nunique() < 2:
            raise InputError(f"Column {name!r} is the same for everyone. Leave it out.")
        if name not in levels:
            values = variables[name].to_numpy()
            terms.append(Term(name, None, mean(values), mean((values - mean(values)) ** 2) ** 0.5))
        elif name != group:
            column = variables[name].astype(str).to_numpy()
            terms += [Term(name, level, mean(column == level)) for level in levels[name][1:]]
    regression = LatentRegression(tuple(terms), levels, group)
    _refuse_collinear(regression, regression.predictors(variables))
    return regression


def _refuse_collinear(regression: LatentRegression, matrix: Floats) -> None:
    """The data could not tell such coefficients apart, and the prior alone would set them."""
    if not regression.terms:
        return
    centred = matrix - matrix.mean(axis=0)
    left = np.zeros(len(regression.terms))
    diagonal = np.abs(np.diag(np.linalg.qr(centred, mode="r")))
    left[: len(diagonal)] = diagonal
    determined = left < 1e-6 * np.linalg.norm(centred, axis=0)
    if determined.any():
        column = regression.terms[determined.argmax()].column
        of_groups = " or the groups" if regression.group else ""
        raise InputError(
            f"Covariate {column!r} is fully determined by the other covariates{of_groups}. "
            "Leave one of them out."
        )
