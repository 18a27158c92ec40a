"""Write and read CSV tables, so that no cell is a live spreadsheet formula."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtfish.core.arrays import Floats
from irtfish.system.threads import spread

# Columns of names, which are read back as text even where they look like numbers.
TEXT_COLUMNS = [
    "id",
    "item",
    "item_a",
    "item_b",
    "category",
    "parameter",
    "reason",
    "condition",
    "split",
    "model",
    "level",
    "reference",
    "problem",
    "option",
    "codes",
    "trait_name",
    "other_trait",
    "testlet",
    "rater",
]

# A spreadsheet evaluates such text, unless it is a plain number. An apostrophe in front stops it.
_FORMULA = re.compile(r"'*[\s]*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
# For cells joined by null characters: one search shows whether any needs quotes or an apostrophe.
_MAY_NEED_ESCAPING = re.compile(r"""[",\r\n]|\x00['\s=+\-@]""")
_ROWS_AT_ONCE = 200_000  # so that the whole file is never in memory as one string


def _is_live(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def unguarded(text: str) -> str:
    """Without the apostrophe that was put in front of it."""
    return text[1:] if text.startswith("'") and _is_live(text[1:]) else text


def _escaped(text: str) -> str:
    """Python's CSV writer would leave a carriage return unquoted, and so start a new row."""
    text = f"'{text}" if _is_live(text) else text
    return '"' + text.replace('"', '""') + '"' if re.search('[",\r\n]', text) else text


def rounded(values: Floats, digits: int) -> Floats:
    """To this many significant digits."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        scale = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.abs(values))), -300, 300)
        return np.where(np.isfinite(values), np.rint(values * scale) / scale, values)


def tidied(frame: Any) -> Any:
    """A table, or None, without the digits that are only noise."""
    if frame is None:
        return None
    numbers = frame.select_dtypes("floating")
    return frame.assign(
        **{name: rounded(numbers[name].to_numpy(float), 6) + 0.0 for name in numbers}
    )


def _cells(column: pd.Series) -> NDArray[Any]:
    """A column's text. Each distinct value is formatted once, which pandas' writer does not do."""
    codes, distinct = pd.factorize(column)
    values = distinct.tolist()
    if pd.api.types.is_bool_dtype(column):
        texts = ["true" if value else "false" for value in values]
    elif pd.api.types.is_float_dtype(column):
        texts = [format(value, ".12g") for value in values]
    elif pd.api.types.is_numeric_dtype(column):
        texts = list(map(str, values))
    else:
        texts = list(map(str, values))
        if _MAY_NEED_ESCAPING.search("\0" + "\0".join(texts)):  # A million plain IDs need none.
            texts = list(map(_escaped, texts))
    return np.array([*texts, ""], dtype=object)[codes]


def write_table(frame: pd.DataFrame, path: Path) -> None:
    columns = spread(_cells, [frame[name] for name in frame])
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(",".join(map(_escaped, frame.columns)) + "\n")
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            parts = [column[start : start + _ROWS_AT_ONCE].tolist() for column in columns]
            file.write("\n".join(map(",".join, zip(*parts, strict=True))) + "\n")


def read_table(source: Path | BinaryIO) -> pd.DataFrame:
    """Names and IDs come back as the text they were, "NA" and "007" too."""
    frame = pd.read_csv(
        source, dtype=dict.fromkeys(TEXT_COLUMNS, str), keep_default_na=False, na_values=[""]
    )
    for name in frame:
        if name in TEXT_COLUMNS:
            texts = frame[name].fillna("")
            guarded = texts.str.startswith("'")
            texts[guarded] = list(map(unguarded, texts[guarded]))
            frame[name] = texts
        elif pd.api.types.infer_dtype(frame[name]) == "boolean" and frame[name].isna().any():
            frame[name] = frame[name].astype("boolean")
    return frame
