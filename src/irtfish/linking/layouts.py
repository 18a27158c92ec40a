"""The layouts in which item values are published, turned into a model's own parameters."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.data.cells import MISSING_MARKS, plain
from irtfish.errors import InputError
from irtfish.models import Model
from irtfish.wording import listed

KNOWN_LAYOUTS = (
    "These layouts are known:\n"
    "  item,a,b,c                      slope, difficulty and guessing; a and c may be left out\n"
    "  item,a,b1,b2,...                slope and thresholds, as in items.csv\n"
    "  item,a,b,d1,d2,...              slope, location and steps, with thresholds b - d\n"
    "  item,a1,d,g or item,a1,d1,...   mirt's slope, intercepts and guessing\n"
    "  parameter,item,category,value   irtfish's own names, as in parameters.csv\n"
    "  item,easiness,slope             the same, with a column for each parameter"
)
_OTHER_NAMES = {
    "a": r"a1|alpha|slope|discrimination|dscrmn",
    "b": r"difficulty|dffclt|location",
    "c": r"g|guess|guessing|gussng|lower.asymptote",
    "u": r"upper",
    r"b\1": r"(?:cb|threshold|extrmt)_?(\d+)",
}
_FIELD_NAME = re.compile(r"[abcdu]|[bd]\d+|ak?\d+")
_LIKE_A_PARAMETER = re.compile(r"^(?!.*(_sd|\bse|error)\b).*(slope|discrim|asymptot|guess)")
Row = tuple[str, str, float, float]  # parameter, item, value and SD


def numbers(column: pd.Series) -> pd.Series:
    """An item's value never needs a thousands separator, so a comma is a decimal one."""
    return pd.to_numeric(
        column.astype(str).str.replace(",", ".").str.replace("−", "-"), errors="coerce"
    )


def unknown_layout(path: str, columns: list[str], why: str = "") -> InputError:
    return InputError(
        f"The layout of {path} is not known{why}. It has the columns {listed(columns, 12)}. "
        f"{KNOWN_LAYOUTS}"
    )


def _field_name(column: str) -> str:
    name, sd = column.removesuffix("_sd"), "_sd" if column.endswith("_sd") else ""
    for usual, others in _OTHER_NAMES.items():
        if found := re.fullmatch(others, name):
            return found.expand(usual) + sd
    return column


def is_published(columns: list[str], model: Model | None) -> bool:
    """Whether the locations go by the field's names, and not by the model's own."""
    native = set(model.parameters if model and model.user_file else ())
    native |= {"parameter", "easiness", "threshold", model.location if model else ""}
    located = any(re.fullmatch(r"[bd]\d*", _field_name(name)) for name in columns)
    return located and (native - {"slope", "guessing"}).isdisjoint(columns)


def _numeric(frame: pd.DataFrame, path: str) -> pd.DataFrame:
    """The columns that have a known meaning, with NaN for an empty cell."""
    known = [name for name in frame if _FIELD_NAME.fullmatch(str(name).removesuffix("_sd"))]
    values = frame[known].apply(numbers)
    faulty = ~np.isfinite(values.to_numpy(float))
    faulty &= ~frame[known].map(plain).isin(MISSING_MARKS).to_numpy()
    for row, column in np.argwhere(faulty):
        raise InputError(
            f"In {path}, {known[column]} of {frame['item'].iloc[row]!r} is no number: "
            f"{frame[known[column]].iloc[row]!r}."
        )
    return values


def _series(row: dict[str, float], letter: str) -> list[str]:
    """The names of an item's numbered values, which must have no gap."""
    found = sorted(int(name[len(letter) :]) for name in row if re.fullmatch(rf"{letter}\d+", name))
    if found and found != list(range(min(found[0], 1), found[-1] + 1)):
        raise ValueError(f"lacks one of the values before {letter}{found[-1]}")
    return [f"{letter}{n}" for n in found]


def _locations(row: dict[str, float], model: Model | None) -> tuple[Floats, list[str]]:
    """An item's b or thresholds, and the columns that hold them as they are, if any do."""
    thresholds, steps = _series(row, "b"), _series(row, "d")
    if row.get("u", row.get("d", 1) if "b" in row else 1) != 1:
        raise ValueError("has an upper asymptote below 1, which no model here has")
    if any(row[name] for name in _series(row | {"a1": 0}, "a")[1:]):
        raise ValueError("has a slope on a second trait")
    if any(row[name] != n for n, name in enumerate(_series(row, "ak"))):
        raise ValueError("scores its categories other than 0, 1, 2 and so on")
    if "b0" in row or (thresholds and ("b" in row or "d" in row or steps)):
        raise ValueError("has more than one set of locations")
    if thresholds[1:] and row.get("c"):
        raise ValueError(
            "has several thresholds and a c, but only binary items have guessing. If c is its "
            "shift in mirt's rating scale model, give each item's own thresholds in its place"
        )
    if "b" in row and steps:
        return row["b"] - np.array([row[name] for name in steps if name != "d0"]), []
    if names := thresholds or ["b"] * ("b" in row):
        return np.array([row[name] for name in names]), names
    intercepts = np.array([row[name] for name in steps or ["d"] * ("d" in row)])
    if not len(intercepts) or "a" not in row:
        raise ValueError("has no difficulty, thresholds, or slope and intercepts")
    summed = model is not None and model.ordinal and not (model.pools_above or model.user_file)
    if model and len(intercepts) > 1 and summed != ("d0" in row):
        raise ValueError(
            f"has intercepts that are not mirt's for {model.name}. Those of the partial credit "
            "model, and no others, start with d0"
        )
    if "d0" in row:
        intercepts = np.diff(intercepts)
    return -intercepts / (row["a"] or 1), []


def _item_rows(
    item: str, row: dict[str, float], model: Model | None, ordinal: bool
) -> Iterator[Row]:
    locations, names = _locations(row, model)
    sds = [row.get(f"{name}_sd", 0) for name in names] or [0] * len(locations)
    if len(locations) > 1 and not ordinal:
        raise ValueError("has several thresholds, but the model is for binary items")
    for location, sd in zip(locations, sds, strict=True):
        yield ("threshold", item, location, sd) if ordinal else ("easiness", item, -location, sd)
    if "a" in row:
        yield "slope", item, row["a"], row.get("a_sd", 0)
    if row.get("c"):
        yield "guessing", item, row["c"], row.get("c_sd", 0)


def from_published(
    frame: pd.DataFrame, path: str, model: Model | None
) -> tuple[pd.DataFrame, list[str]]:
    """Rows of parameter, item, category, value and sd, and the columns that were not used."""
    given = list(map(str, frame.columns))
    frame = frame.rename(columns=_field_name)
    if frame.columns.has_duplicates:
        raise unknown_layout(path, given, ", as two of its columns seem to hold the same thing")
    if model and not (model.takes("slopes") or model.user_file):
        raise InputError(
            f"{path} has the difficulties of logistic or normal curves, which {model.name} does "
            f"not have. Give it the columns item,{model.location}, or choose another --model."
        )
    values = _numeric(frame, path)
    several = values.filter(regex=r"^[bd]2$").notna().any(axis=None)
    ordinal, rows = model.location == "threshold" if model else bool(several), list[Row]()
    for item, row in zip(frame["item"], values.to_dict("records"), strict=True):
        try:
            filled = {str(name): value for name, value in row.items() if not np.isnan(value)}
            rows += _item_rows(item, filled, model, ordinal)
        except ValueError as error:
            raise InputError(f"In {path}, item {item!r} {error}.") from None
    used = {"item", *values.filter(regex=r"^(?!d\d*_sd)")}
    unused = [old for old, new in zip(given, frame.columns, strict=True) if new not in used]
    if unread := [name for name in unused if _LIKE_A_PARAMETER.search(name)]:
        raise unknown_layout(path, given, f", as {listed(unread)} may hold values that are needed")
    return pd.DataFrame(rows, columns=["parameter", "item", "value", "sd"]).assign(
        category=""
    ), unused


def from_own_columns(frame: pd.DataFrame, path: str, model: Model | None) -> pd.DataFrame:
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
    for variable in model.parameters if model else ():
        if model and model.extent(variable) == "step":  # It may have a column for each step.
            rows["parameter"] = rows["parameter"].str.replace(
                rf"^{variable}\d+$", variable, regex=True
            )
    return rows.query("value != ''")
