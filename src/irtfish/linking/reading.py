"""Read item values from a result folder or a CSV file, for anchors, banks and simulations."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.core.names import NOT_OF_ITEMS
from irtfish.data.cells import MISSING_MARKS, plain
from irtfish.data.codebook import read_rows
from irtfish.data.coded import Item
from irtfish.data.raw_table import ROW_NAMES
from irtfish.errors import InputError
from irtfish.linking import layouts
from irtfish.linking.anchor_file import ERROR_DRAWS, AnchorFile
from irtfish.linking.layouts import numbers
from irtfish.models import MODELS, Model
from irtfish.models.record import LOCATION, SHARED_THRESHOLD
from irtfish.models.registry import NAMED
from irtfish.options import CURVE_OPTIONS, MULTIPLE_CHOICE
from irtfish.results.files import read_fit
from irtfish.results.fit import coordinate
from irtfish.system.tables import unguarded
from irtfish.wording import listed

if TYPE_CHECKING:
    import xarray as xr

# Other words for an SD, behind a parameter's name or in front of it.
_SD_ENDING = re.compile(r"(^|[ ._])(sd|s\.?e\.?|(std|standard)[ ._]*err(or)?)$")
_SD_START = re.compile(r"^s[de][ ._(]+(\w+)\)?$")
_WITH_LETTER = re.compile(r"^(?!s[de]\b|st).+\(([abc]\d*)\)$")  # such as "Slope (a)"
_ITEM_COLUMNS = ("item", "item_id", "itemid", "item_name", "name", "id", ROW_NAMES)
# The columns of items.csv that hold no item's parameter.
_DESCRIPTIONS = ("persons", "proportion", "item_rest", "codes", "split", "scaling")
_OWN_COLUMNS = {"model", "trait_mean", "trait_sd"}  # which mark an items.csv
_JOINT = ("correlation", "testlet_sd")
_SETTINGS = ("model", "link", "gamma", "trait_mean", "trait_sd")


def _usual_name(column: str) -> str:
    column = _SD_START.sub(r"\1_sd", _WITH_LETTER.sub(r"\1", column.strip().lower()))
    column = re.sub(r"^item[ .-](?=id$|name$)", "item_", column)
    return _SD_ENDING.sub(lambda found: "_sd" if found[1] else "sd", column)


def _parsed(frame: pd.DataFrame, path: str) -> AnchorFile:
    """From the layout of parameters.csv."""
    # With slopes, a weak item's location is skewed, and only the medians describe one curve.
    summary = "q50" if "q50" in frame and (frame["parameter"] == "slope").any() else "mean"
    column = next((name for name in ("value", summary) if name in frame), None)
    if column is None:
        raise InputError(f"{path} needs a column called value or mean.")
    about = frame[frame["parameter"].isin(["trait_sd", "trait_mean", "coefficient"])]
    shape = tuple(numbers(frame[frame["parameter"] == "trait_shape"][column]))
    population = tuple(dict.fromkeys(zip(about["parameter"], numbers(about[column]), strict=True)))
    raters = frame[frame["parameter"] == "severity"]
    severities = tuple(zip(raters["item"], numbers(raters[column]), strict=True))
    is_shared = {"threshold", LOCATION} <= set(frame["parameter"])
    repeated = (LOCATION, SHARED_THRESHOLD) if is_shared else ()
    frame = frame[~frame["parameter"].isin([*NOT_OF_ITEMS, *repeated])]
    values = numbers(frame[column])
    for _, row in frame[~np.isfinite(values)].iterrows():
        raise InputError(
            f"In {path}, the {row['parameter']} of {row['item']!r} is no number: {row[column]!r}."
        )
    written = frame.get("sd", pd.Series("", frame.index))
    for name in frame["parameter"].unique():
        written = written.mask(frame["parameter"] == name, frame.get(f"{name}_sd", written))
    sd = numbers(written).mask(written.astype(str).map(plain).isin(MISSING_MARKS), 0.0)
    for _, row in frame[~(np.isfinite(sd) & (sd >= 0))].iterrows():
        raise InputError(f"In {path}, the SD of {row['item']!r} must be a number, 0 or above.")
    means = numbers(frame["mean"]) if column == "q50" and "mean" in frame else values
    rows = frame[["parameter", "item", "category"]].assign(value=values, sd=sd, mean=means)
    # A slope may be repeated on each of its item's rows.
    slopes = rows["parameter"] == "slope"
    rows = pd.concat([rows[~slopes], rows[slopes].assign(category="").drop_duplicates()])
    return AnchorFile(
        path, rows.reset_index(drop=True), population, severities=severities, trait_shape=shape
    )


def _stated_model(cells: pd.DataFrame, path: str, named: Model | None) -> Model | None:
    """The one that the user named, or else the file's. A binary item suits any ordinal model."""
    words = cells.get("model", pd.Series(dtype=str)).str.lower()
    stated = {NAMED[word].name: NAMED[word] for word in words if word in NAMED}
    if named and named.user_file:
        return named
    if any(model.ordinal for model in [*stated.values(), *filter(None, [named])]):
        stated = {k: m for k, m in stated.items() if m.ordinal or not m.takes("slopes")}
    if len(models := stated | ({named.name: named} if named else {})) > 1:
        raise InputError(
            f"The items in {path} can have only one model, but its column model"
            f"{' and --model name' if named else ' names'} {listed(models)}."
        )
    return next(iter(models.values()), None)


def _settings(cells: pd.DataFrame, path: str) -> dict[str, Any]:
    """What the file says of the link, γ and the population."""
    found: dict[str, Any] = {}
    for name in filter(cells.__contains__, _SETTINGS[1:]):
        is_number = name.startswith("trait")
        values = cells[name][cells[name] != ""]
        distinct = (numbers(values) if is_number else values.str.lower()).unique()
        if len(distinct) > 1 or pd.isna(distinct).any():
            raise InputError(f"In {path}, the column {name} must have one value for all the items.")
        if len(distinct):
            found[name] = distinct[0]
    return found


def _scaled(file: AnchorFile, scaling: float) -> AnchorFile:
    rows = file.rows
    if scaling != 1 and "slope" not in set(rows["parameter"]):
        ones = {"parameter": "slope", "category": "", "value": 1.0, "sd": 0.0, "mean": 1.0}
        rows = pd.concat([rows, pd.DataFrame({"item": file.names, **ones})], ignore_index=True)
    factor = np.where(rows["parameter"] == "slope", scaling, 1)
    rows = rows.assign(**{name: rows[name] * factor for name in ("value", "sd", "mean")})
    slopes = bool((rows["value"][rows["parameter"] == "slope"] != 1).any())
    return replace(file, rows=rows, stated={**file.stated, "slopes": slopes}, scaling=scaling)


def _cells(path: str) -> pd.DataFrame:
    return pd.DataFrame([row for _, row in read_rows(path, "the file of item values")])


def is_from_irtfish(path: str) -> bool:
    """A result folder or an items.csv, which know their model, metric and population."""
    return is_fit(path) or set(_cells(path)) >= _OWN_COLUMNS


def _refuse_scaling(path: str, scaling: float) -> None:
    if scaling != 1:
        raise InputError(f"The slopes in {path} are irtfish's own, and need no --scaling.")


def _scaling_of(cells: pd.DataFrame, path: str, given: float) -> float:
    """The file may state its own."""
    if set(cells) >= _OWN_COLUMNS:
        _refuse_scaling(path, given)
    stated = numbers(cells["scaling"]).unique() if "scaling" in cells else np.array([given])
    if len(stated) > 1 or not stated[0] > 0 or given not in (1, stated[0]):
        raise InputError(
            f"In {path}, the column scaling must have one number for all the items, which agrees "
            "with any --scaling."
        )
    return float(stated[0])


def _refuse_several_traits(path: str, has_them: bool) -> None:
    if has_them:
        raise InputError(
            f"The values in {path} are for several traits or for testlets, and cannot serve as "
            "those of one trait. Their result folder can score persons, and anchor a fit."
        )


def _from_file(path: str, named: Model | None, scaling: float) -> AnchorFile:
    cells = _cells(path)
    given = list(map(str, cells.columns))
    cells = cells.map(unguarded).rename(columns=_usual_name)
    item = next((name for name in _ITEM_COLUMNS if name in cells), None)
    if item is None or cells.columns.has_duplicates:
        raise layouts.unknown_layout(path, given, ": it needs one column with the items' names")
    cells = cells.rename(columns={item: "item"})
    if "d" in cells and "b" in cells and numbers(cells["d"]).between(1.6, 1.8).all():
        cells = cells.rename(columns={"d": "scaling"})  # the constant D
    by_trait = "trait_sd" in cells and not {"trait", "testlet"}.isdisjoint(cells)
    kinds = set(cells.get("parameter", ()))
    _refuse_several_traits(path, by_trait or not kinds.isdisjoint(_JOINT))
    scaling = _scaling_of(cells, path, scaling)
    model, settings = _stated_model(cells, path, named), _settings(cells, path)
    native = [name for one in ([model] if model else MODELS) for name in one.curve_variables]
    frame = cells.drop(
        columns=[
            x for x in (ROW_NAMES, *_DESCRIPTIONS, *_SETTINGS) if x in cells and x not in native
        ]
    )
    columns, unused = list(map(str, frame.columns)), list[str]()
    if layouts.is_published(columns, model):
        if (twice := frame["item"][frame["item"].duplicated()]).size:
            raise InputError(f"{path} has more than one row for {listed(twice.unique())}.")
        frame, unused = layouts.from_published(frame, path, model)
    elif "parameter" not in frame:
        locations = {*native, "easiness", "threshold"} - {"slope"}
        if locations.isdisjoint([*columns, *(name.rstrip("0123456789") for name in columns)]):
            raise layouts.unknown_layout(path, given)
        frame = layouts.from_own_columns(
            frame.assign(category=frame.get("category", "")), path, model
        )
    found = _parsed(frame.assign(category=frame.get("category", "")), path)
    population = tuple((name, settings.pop(name)) for name in _SETTINGS[3:] if name in settings)
    coded = cells[cells.get("codes", pd.Series("", cells.index)) != ""]
    located = found.rows[found.rows["parameter"].isin(["easiness", "threshold"])]["item"]
    guessed = set(found.rows["item"][found.rows["parameter"] == "guessing"])
    if model and guessed and guessed == set(located.drop_duplicates(keep=False)):
        settings["guessing"] = (MULTIPLE_CHOICE,)  # All the binary items have it, so new ones do.
    file = replace(
        found,
        split=next(iter(cells.get("split", ())), None),
        population=found.population or tuple(x for x in population if x != ("trait_mean", 0)),
        items=tuple(Item(x["item"], tuple(x["codes"].split("|"))) for _, x in coded.iterrows()),
        model=model.name if model and not named else None,
        stated=settings,
        needs_model=not model and ("q50" in cells or "threshold" in set(found.rows["parameter"])),
        unused=tuple(unused),
    )
    return _scaled(file, scaling)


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


def is_fit(path: str) -> bool:
    file = Path(path).expanduser()
    return file.is_dir() or (file.name == "parameters.csv" and file.with_name("fit.json").exists())


def read_anchors(
    path: str, model: Model | None = None, scaling: float = 1, one_trait: bool = True
) -> AnchorFile:
    """`model` is the one that the user named, and `scaling` what a file's slopes need.

    Without `one_trait`, a result folder may have several traits or testlets.
    """
    if not is_fit(path):
        return _from_file(path, model, scaling)
    _refuse_scaling(path, scaling)
    file = Path(path).expanduser()
    folder = file if file.is_dir() else file.parent
    # A calibration may be shared without its persons, or without its draws.
    has_draws = (folder / "posterior.nc").exists()
    fit = read_fit(folder, ("persons", "checks") if has_draws else ("persons", "checks", "draws"))
    if not fit.trusted and folder == file:
        raise InputError(
            f"The fit in {path} is not trusted. To use its values all the same, name its "
            "parameters.csv in place of the folder."
        )
    _refuse_several_traits(path, one_trait and bool(fit.scale.sets.description))
    coding, options = fit.data.coding, fit.run.options
    stated = {name: options[name] for name in (*CURVE_OPTIONS, "thresholds")}
    if options["guessing"] in (["*"], [MULTIPLE_CHOICE]):  # A list was for that fit's items.
        stated["guessing"] = options["guessing"]
    found, population = _parsed(fit.parameters, path), fit.table.population
    if coding.conditioning:  # Its coefficients have no rows, but trait_sd is what they leave.
        found = replace(found, population=(*found.population, ("coefficient", 0.0)))
    moments = float(population.trait_mean.mean()), float(population.trait_sd[:, 0].mean())
    if fit.scale.design.has_covariates and fit.items is not None:
        moments = float(fit.items["trait_mean"][0]), float(fit.items["trait_sd"][0])
    return replace(
        found,
        errors=_joint_errors(found.rows, fit.posterior) if has_draws else None,
        items=coding.items,
        model=options["model"],
        model_digest=fit.run.model_digest,
        stated=stated,
        coding=coding,
        split=coding.split,
        sets=fit.scale.sets,
        persons=fit.data.persons if folder == file else None,
        moments=moments,
    )
