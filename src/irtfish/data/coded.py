"""Coded responses, and the record of how they were coded."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtfish.core.arrays import Floats, Ints
from irtfish.core.patterns import Patterns
from irtfish.core.structure import TestStructure
from irtfish.core.survey import Survey
from irtfish.data.answers import Answers
from irtfish.data.codebook import Codebook
from irtfish.errors import InputError


@dataclass(frozen=True)
class Item:
    """An item, with the user's own code or label of each category from category 0 upward."""

    name: str
    codes: tuple[str, ...]


def structure_of(items: Sequence[Item]) -> TestStructure:
    return TestStructure(np.array([len(item.codes) for item in items]))


@dataclass(frozen=True)
class Coding:
    """All that is needed to code another file in the same way.

    `category_of` does the work: for each item, it takes every accepted answer to its category.
    `key`, `reverse`, `levels` and `split` record how that came about.
    """

    items: tuple[Item, ...]
    category_of: dict[str, dict[str, int]]
    missing: tuple[str, ...] = ()
    omitted: str = "missing"
    key: dict[str, str] = field(default_factory=dict)
    reverse: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    split: str | None = None
    recode: tuple[str, ...] = ()  # the rules, which apply before `category_of`
    recoded: tuple[str, ...] = ()  # the items that they changed
    missing_covariates: str = "refuse"
    incomplete: int = 0  # persons who responded, but were left out for lack of a covariate
    id: str | None = None
    long: tuple[str, ...] = ()
    count: str | None = None
    left_out: tuple[str, ...] = ()
    # The lowest and highest value of each numeric person variable; None for a categorical one.
    variables: dict[str, list[float] | None] = field(default_factory=dict)
    design_columns: tuple[str, ...] = ()  # of the sample
    conditioning: dict[str, Any] = field(default_factory=dict)  # see data/conditioning.py
    rater: str | None = None  # the column
    raters: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        record = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        return record | {"items": [{"name": i.name, "codes": list(i.codes)} for i in self.items]}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Coding":
        try:
            given: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}
            given["items"] = tuple(Item(i["name"], tuple(i["codes"])) for i in record["items"])
            return cls(**given)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"The coding stored with the fit is damaged: {error}.") from error


@dataclass(frozen=True)
class Keyed:
    """A multiple-choice item, before the key scored it."""

    answers: Answers
    right: frozenset[str]
    options: tuple[str, ...]  # in order, without stray answers


@dataclass(frozen=True, eq=False)
class Responses:
    """A file's responses, collapsed to the distinct patterns of responses and person variables."""

    items: tuple[Item, ...]  # in the file's order
    patterns: Patterns  # in an order that does not depend on the file's
    variables: pd.DataFrame  # one row per pattern; float64 or Categorical columns
    ids: NDArray[Any]  # (persons in the file,) text, or row numbers from 1
    pattern_of: Ints  # (persons in the file,) -1 for no responses or a count of 0
    row_counts: Ints | None  # (persons in the file,) the --count column
    coding: Coding
    digest: str  # of items, responses and counts; the same for any order of rows and columns
    notices: tuple[str, ...] = ()  # every recoding, and everything left out
    codebook: Codebook = field(default_factory=Codebook)
    keyed: tuple[Keyed, ...] = ()
    survey: Survey | None = None
    carried: pd.DataFrame = field(default_factory=pd.DataFrame)  # (persons in the file,) as text

    @property
    def pattern_weight(self) -> Floats | None:
        """(patterns,) The mean sampling weight of the persons who gave each."""
        if not self.survey:
            return None
        totals = np.bincount(self.pattern_of + 1, self.survey.weight, len(self.patterns) + 1)
        return totals[1:] / self.patterns.counts

    def contrasts(self, values: Floats) -> Floats:
        """As the survey gives them, from values by pattern (patterns, columns)."""
        assert self.survey
        return self.survey.contrasts(values[self.pattern_of])
