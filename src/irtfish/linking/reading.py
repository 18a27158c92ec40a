"""Read anchors from a result folder or a CSV file."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.core.population import POPULATION
from irtfish.data.cells import MISSING_MARKS, plain
from irtfish.data.codebook import read_rows
from irtfish.errors import InputError
from irtfish.linking.anchor_file import ERROR_DRAWS, AnchorFile
from irtfish.results.files import read_fit
from irtfish.results.fit import coordinate
from irtfish.system.tables import unguarded

if TYPE_CHECKING:
    import xarray as xr

_SD_NAME = re.compile(r"(^|_)(s\.?e\.?|(std|standard)[ ._]*err(or)?)$")  # other words for an SD


def _numbers(column: pd.Series) -> pd.Series:
    """An item's value never needs a thousands separator, so a comma is a decimal one."""
    return pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce")


def _stacked(frame: pd.DataFrame, path: str) -> pd.DataFrame:
    """From a column for each parameter, and perhaps one such as `slope_sd` for its SD."""
    errors = [name for name in frame if re.fullmatch(r"(.+_)?sd", str(name))]
    rows = frame.drop(columns=errors).melt(["item", "category"], var_name="parameter")
    rows["sd"], variables = "", rows["parameter"].unique()
    for name in map(str, errors):
        variable = variables[0] if name == "sd" and len(variables) == 1 else name[:-3]
        if variable not in variables:
            raise InputError(
                f"In {path}, it is not clear what {name} is the SD of. Name such a column after "
                "its parameter, as in easiness_sd."
            )
        rows.loc[rows["parameter"] == variable, "sd"] = frame[name].to_numpy()
    return rows.query("value != ''")


def _parsed(frame: pd.DataFrame, path: str) -> AnchorFile:
    """From the layout of parameters.csv, or from a column for each parameter."""
    frame = frame.rename(columns=lambda name: _SD_NAME.sub(r"\1sd", name.strip().lower()))
    frame = frame.loc[:, frame.columns != ""]
    if "item" not in frame or frame.columns.has_duplicates:
        raise InputError(
            f"{path} needs the columns parameter,item,category,value, or item,easiness."
        )
    if "category" not in frame:
        frame["category"] = ""
    if "parameter" not in frame:
        frame = _stacked(frame, path)
    # With slopes, a weak item's location is skewed, and only the medians describe one curve.
    summary = "q50" if "q50" in frame and (frame["parameter"] == "slope").any() else "mean"
    column = next((name for name in ("value", summary) if name in frame), None)
    if column is None:
        raise InputError(f"{path} needs a column called value or mean.")
    about = frame[frame["parameter"].isin(["trait_sd", "trait_mean", "coefficient"])]
    shape = tuple(_numbers(frame[frame["parameter"] == "trait_shape"][column]))
    population = tuple(dict.fromkeys(zip(about["parameter"], _numbers(about[column]), strict=True)))
    frame = frame[~frame["parameter"].isin(POPULATION)]
    values = _numbers(frame[column])
    for _, row in frame[~np.isfinite(values)].iterrows():
        raise InputError(
            f"In {path}, the {row['parameter']} of {row['item']!r} is no number: {row[column]!r}."
        )
    written = frame.get("sd", pd.Series("", frame.index))
    for name in frame["parameter"].unique():
        written = written.mask(frame["parameter"] == name, frame.get(f"{name}_sd", written))
    sd = _numbers(written).mask(written.astype(str).map(plain).isin(MISSING_MARKS), 0.0)
    for _, row in frame[~(np.isfinite(sd) & (sd >= 0))].iterrows():
        raise InputError(f"In {path}, the SD of {row['item']!r} must be a number, 0 or above.")
    rows = frame[["parameter", "item", "category"]].assign(value=values, sd=sd)
    # A slope may be repeated on each of its item's rows.
    slopes = rows["parameter"] == "slope"
    rows = pd.concat([rows[~slopes], rows[slopes].assign(category="").drop_duplicates()])
    return AnchorFile(path, rows.reset_index(drop=True), population, trait_shape=shape)


def _joint_errors(rows: pd.DataFrame, posterior: "xr.DataTree") -> Floats:
    """(draws, rows) A row that the earlier fit took as exact has none."""
    draws: dict[tuple[str, str], Floats] = {}
    for group in {"posterior", "anchors"} & posterior.children.keys():
        for name, variable in posterior[group].data_vars.items():
            values = variable.to_numpy().reshape(variable.shape[0] * variable.shape[1], -1)
            values = values[:: -(-len(values) // ERROR_DRAWS)]
            labels = variable[variable.dims[2]].to_numpy() if variable.ndim > 2 else [""]
            draws |= {(str(name), x): column for x, column in zip(labels, values.T, strict=True)}
    exact = np.zeros(len(values))
    keys = rows[["parameter", "item", "category"]].to_numpy()
    errors = np.column_stack([draws.get((name, coordinate(*key)), exact) for name, *key in keys])
    return np.asarray(errors - errors.mean(axis=0))


def read_anchors(path: str) -> AnchorFile:
    file = Path(path).expanduser()
    beside_its_fit = file.name == "parameters.csv" and file.with_name("fit.json").exists()
    if not (beside_its_fit or file.is_dir()):
        cells = pd.DataFrame([row for _, row in read_rows(path, "the anchor file")]).map(unguarded)
        found = _parsed(cells, path)
        ambiguous = "q50" in cells or "threshold" in set(found.rows["parameter"])
        return replace(found, needs_model=ambiguous)
    folder = file.parent if beside_its_fit else file
    # A calibration may be shared without its persons, or without its draws.
    has_draws = (folder / "posterior.nc").exists()
    fit = read_fit(folder, ("persons", "checks") if has_draws else ("persons", "checks", "draws"))
    if not (fit.trusted or beside_its_fit):
        raise InputError(
            f"The fit in {path} is not trusted. To use its values all the same, name its "
            "parameters.csv in place of the folder."
        )
    coding, options = fit.data.coding, fit.run.options
    found = _parsed(fit.parameters, path)
    return replace(
        found,
        errors=_joint_errors(found.rows, fit.posterior) if has_draws else None,
        items=coding.items,
        model=options["model"],
        model_digest=fit.run.model_digest,
        options=options,
        coding=coding,
        persons=None if beside_its_fit else fit.data.persons,
    )
