"""Read the columns that describe a sample's design."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.survey import Survey
from irtfish.data.options import Reading
from irtfish.data.roles import matching
from irtfish.data.variables import numbers_in
from irtfish.errors import InputError
from irtfish.wording import counted, listed

_LEAST_FREEDOM = 10  # With fewer degrees of freedom, a standard error is itself off by a quarter.
_MOST_LONE = 0.2  # of the strata. With more lone clusters, the caution would rule the errors.


def design_columns(reading: Reading) -> list[str]:
    """Their names or patterns."""
    single = reading.weight, reading.stratum, reading.cluster
    return [*filter(None, single), *reading.replicate_weights]


def as_numbers(column: pd.Series) -> Floats:
    """Of a categorical column of texts, with NaN for what is no number."""
    return numbers_in(column.cat.categories)[column.cat.codes.to_numpy()]


def _one(carried: pd.DataFrame, name: str) -> pd.Series:
    first, *others = matching([name], list(carried.columns))
    if others:
        raise InputError(f"{name} must be one column, but matches {listed([first, *others])}.")
    return carried[first]


def _refuse_persons(column: pd.Series, wrong: Bools, ids: NDArray[Any], what: str) -> None:
    if wrong.any():
        first = int(wrong.argmax())
        raise InputError(
            f"Column {column.name} has {what} for {counted(int(wrong.sum()), 'person')}, first for "
            f"{ids[first]}. Correct that, or delete their rows."
        )


def _weights(column: pd.Series, responded: Bools, ids: NDArray[Any]) -> Floats:
    values = np.where(responded, as_numbers(column), 0)
    _refuse_persons(column, ~np.isfinite(values), ids, "no number as a weight")
    _refuse_persons(column, values < 0, ids, "a negative weight")
    if not values.any():
        raise InputError(f"Column {column.name} gives everyone a weight of 0.")
    return values


def _clusters(
    carried: pd.DataFrame, reading: Reading, responded: Bools, ids: NDArray[Any], notices: list[str]
) -> tuple[Ints, Ints]:
    """Each person's cluster, and each cluster's stratum."""
    labels, known = (
        [np.zeros(len(ids), dtype=np.int64), np.arange(len(ids))],
        np.ones(len(ids), bool),
    )
    for n, name in enumerate([reading.stratum, reading.cluster]):
        if name:
            column = _one(carried, name)
            _refuse_persons(column, responded & (column == "").to_numpy(), ids, "no value")
            labels[n][:] = column.cat.codes.to_numpy()
            known &= (column != "").to_numpy()
    # A cluster in which nobody responded was drawn all the same.
    known &= responded | bool(reading.cluster)
    cluster = np.zeros(len(ids), dtype=np.intp)
    pairs, cluster[known] = np.unique(
        (labels[0] * len(ids) + labels[1])[known], return_inverse=True
    )
    strata, stratum, sizes = np.unique(pairs // len(ids), return_inverse=True, return_counts=True)
    if reading.stratum and (lone := sizes == 1).any():
        names = listed(_one(carried, reading.stratum).cat.categories[strata[lone]])
        problem = f"A stratum needs two clusters to show its variance, but there is one in {names}."
        if lone.sum() > _MOST_LONE * len(lone):
            raise InputError(f"{problem} Merge each such stratum with a similar one.")
        notices.append(f"{problem} It is set against the whole sample, which is cautious.")
    return cluster, stratum


def _refuse_mixed_options(reading: Reading) -> None:
    if reading.count:
        raise InputError("A sampling design needs a row for each person, so drop --count.")
    if bool(reading.replicate_weights) != (reading.replicate_factor is not None):
        raise InputError(
            "--replicate-weights and --replicate-factor go together. The survey's manual gives the "
            "factor, by which the sum of squared differences is multiplied. PISA's is 0.05."
        )
    if reading.replicate_weights and (reading.stratum or reading.cluster or not reading.weight):
        raise InputError(
            "--replicate-weights needs --weight, and replaces --stratum and --cluster."
        )


def survey_of(
    carried: pd.DataFrame, reading: Reading, responded: Bools, ids: NDArray[Any], notices: list[str]
) -> Survey | None:
    if not design_columns(reading) and reading.replicate_factor is None:
        return None
    _refuse_mixed_options(reading)
    weight, replicates = responded * 1.0, None
    if reading.weight:
        weight = _weights(_one(carried, reading.weight), responded, ids)
    unit = weight[weight > 0].mean()
    if reading.replicate_factor is not None:
        names = matching(reading.replicate_weights, list(carried.columns))
        names = [name for name in names if name != _one(carried, str(reading.weight)).name]
        replicates = np.array([_weights(carried[x], responded, ids) for x in names])
        if not 0.5 < replicates.sum() / max(len(names), 1) / weight.sum() < 2:
            raise InputError(
                f"The replicate weights are not of the size of {reading.weight}. If they are "
                "factors, multiply them by it first."
            )
        replicates = (replicates - weight) * np.sqrt(reading.replicate_factor) / unit
    survey = Survey(
        weight / unit, *_clusters(carried, reading, responded, ids, notices), replicates
    )
    if survey.freedom < _LEAST_FREEDOM:
        parts = "replicates less one" if reading.replicate_weights else "clusters less the strata"
        raise InputError(
            f"There are too few clusters to show the sampling error: the {parts} come to "
            f"{survey.freedom}, and must come to {_LEAST_FREEDOM}. If they are groups that you "
            "chose, give their column to --group instead."
        )
    notices.append(_description(survey, reading))
    return survey


def _description(survey: Survey, reading: Reading) -> str:
    if survey.replicates is not None:
        errors = (
            f"{len(survey.replicates)} replicates, with the factor {reading.replicate_factor:g}"
        )
    else:
        errors = counted(
            len(survey.stratum), "cluster" if reading.cluster else "independent person"
        )
        errors += f" in {survey.stratum.max() + 1:,} strata" if reading.stratum else ""
    weighted = "Persons are not weighted."
    if reading.weight:
        size = survey.weight.sum() ** 2 / (survey.weight @ survey.weight)
        weighted = (
            f"Persons are weighted by {reading.weight}, and so count as {size:,.0f} equal ones."
        )
    return f"{weighted} The sampling errors come from {errors}."
