"""The properties of items that --item-covariates regresses their locations on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.data.cells import MISSING_MARKS, folded, in_natural_order, number, plain
from irtfish.data.codebook import Codebook
from irtfish.data.regression import LatentRegression, Term, regression_on
from irtfish.errors import InputError
from irtfish.options import Modelling
from irtfish.wording import counted, listed

_SPARE_ITEMS = 3  # beyond one for each effect: for the intercept, and two for the residual SD


@dataclass(frozen=True)
class ItemProperties:
    regression: LatentRegression  # whose persons are the items
    names: tuple[str, ...]  # the fit's items, and then the codebook's others that can be predicted
    predictors: Floats  # (names, terms)
    n_given: int  # the items of the fit

    @property
    def of_given(self) -> Floats:
        return self.predictors[: self.n_given]


def _column(cells: "pd.Series[str]", n_given: int, categorical: bool) -> pd.Series:
    """As numbers or as levels. An item that was not given has NaN where its cell will not do."""
    name, given = cells.name, cells[:n_given]
    if len(lacking := given.index[given.map(plain).isin(MISSING_MARKS)]):
        raise InputError(
            f"The codebook has no value of {name} for {listed(lacking)}. Fill it in, or leave "
            "those items out with --exclude."
        )
    values = cells.map(lambda text: number(plain(text))).astype(float)
    words = given[values[:n_given].isna()]
    if not categorical and 2 * len(words) < n_given:
        for item, word in words.items():
            raise InputError(
                f"The codebook's column {name} holds numbers, but has '{word}' for {item}. Correct "
                "it, or name the column in --categorical if its values are kinds of item."
            )
        return values
    levels, spellings = sorted(set(given), key=in_natural_order), dict[str, str]()
    for level in levels:
        if (other := spellings.setdefault(folded(level), level)) != level:
            raise InputError(
                f"The codebook's column {name} has both {other} and {level}. Spell them alike."
            )
    return cells.where(cells.isin(levels)).astype(pd.CategoricalDtype(levels))


def item_properties(
    modelling: Modelling, categorical: Sequence[str], items: Sequence[str], codebook: Codebook
) -> tuple[ItemProperties | None, list[str]]:
    """With notices. `categorical` names the columns whose numbers stand for kinds of item."""
    # A codebook's columns go by any case, and keep the spelling of --item-covariates.
    spelled = {name.lower(): name for name in modelling.item_covariates}
    if not (asked := list(spelled.values())):
        return None, []
    categorical = [spelled.get(name.lower(), name) for name in categorical]
    if unknown := [name for name in asked if name.lower() not in codebook.columns]:
        known = f" It has {listed(codebook.columns)}." if codebook.columns else ""
        raise InputError(
            f"--item-covariates {unknown[0]} needs a --codebook with a column of that name.{known}"
        )
    names, frame = list(dict.fromkeys([*items, *codebook.rows])), pd.DataFrame()
    for name in asked:
        cells = [codebook.rows.get(item, {}).get(name.lower(), "") for item in names]
        frame[name] = _column(pd.Series(cells, names, name=name), len(items), name in categorical)
        if frame[name][: len(items)].nunique() < 2:
            raise InputError(f"The codebook's column {name} is the same for every item. Drop it.")
    given, complete = frame[: len(items)], frame.dropna()
    n_effects = sum(x.nunique() - 1 if x.dtype == "category" else 1 for _, x in given.items())
    if len(items) < n_effects + _SPARE_ITEMS:
        raise InputError(
            f"--item-covariates asks for {counted(n_effects, 'effect')}, which takes at least "
            f"{n_effects + _SPARE_ITEMS} items, and there are {len(items)}. Name fewer columns, or "
            "merge some levels."
        )
    references = {
        spelled[k.lower()]: x for k, x in modelling.references.items() if k.lower() in spelled
    }
    regression = regression_on(given, np.ones(len(items)), references)
    # No prior depends on the predictors' units, so they stay as the codebook has them.
    terms = tuple(Term(term.column, term.level) for term in regression.terms)
    regression, notices = replace(regression, terms=terms), []
    if len(passed := frame.index.difference(complete.index, sort=False)):
        notices.append(
            f"There is no prediction for {listed(passed)}: the codebook gives no value, or a level "
            "that no item of the fit has."
        )
    predictors = regression.predictors(complete)
    return ItemProperties(regression, tuple(complete.index), predictors, len(items)), notices
