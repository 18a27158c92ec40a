"""The files of one fit's folder, and the way back from them."""

import json
import math
import os
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from irtfish.design import Design, Term
from irtfish.errors import InputError
from irtfish.measures.checks.result import Checks, Summary
from irtfish.measures.criteria import Indices
from irtfish.measures.table import Table
from irtfish.patterns import Layout
from irtfish.responses.coded import Coding
from irtfish.results.fit import Data, Diagnostics, Fit, Pointwise, Run, Scale
from irtfish.results.folder import FORMAT_VERSION
from irtfish.results.tables import read_table, write_table

_FIT_TABLES = ("parameters", "persons", "information", "thresholds", "dif", "anchors")
_CHECK_TABLES = tuple(field.name for field in fields(Checks) if field.name != "summary")
_TABLE_ARRAYS = tuple(field.name for field in fields(Table) if field.name != "layout")
_ARRAYS, _POSTERIOR = "arrays.npz", "posterior.nc"


def _plain(value: Any) -> Any:
    """As strict JSON, which has no NaN and no infinity."""
    if isinstance(value, Mapping):
        return {key: _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(own) for own in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_record(record: Mapping[str, Any], path: Path) -> None:
    """Write fit.json or comparison.json, listing what else its folder holds by now."""
    files = sorted(entry.name for entry in path.parent.iterdir() if entry != path)
    whole = _plain({"format_version": FORMAT_VERSION, **record, "files": files})
    text = json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        version = int(record["format_version"])
    except (FileNotFoundError, NotADirectoryError):
        inner = [str(found.parent) for found in sorted(path.parent.glob(f"*/{path.name}"))]
        hint = f" Choose one of {', '.join(inner[:9])}." if inner else ""
        raise InputError(
            f"{path.parent} is no result folder: it has no {path.name}.{hint}"
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path.parent} was written by a later irtfish. Upgrade to read it.")
    return record


def write_fit(fit: Fit, folder: Path) -> None:
    """Fill an empty folder with all but the report."""
    frames = {name: getattr(fit, name) for name in _FIT_TABLES}
    frames |= {name: getattr(fit.checks, name, None) for name in _CHECK_TABLES}
    for name, frame in frames.items():
        if frame is not None:
            write_table(frame, folder / f"{name}.csv")
    # HDF5 does not survive a full disk, so the file is made in memory.
    (folder / _POSTERIOR).write_bytes(fit.posterior.to_netcdf(engine="h5netcdf"))
    arrays = {f"pointwise_{name}": values for name, values in vars(fit.pointwise).items()}
    for which in ("table", "curves"):
        arrays |= {f"{which}_{name}": getattr(getattr(fit, which), name) for name in _TABLE_ARRAYS}
    np.savez(folder / _ARRAYS, **arrays)
    words = ("model", "title", "formula", "method", "trusted", "problems", "findings")
    record = {
        **{name: getattr(fit, name) for name in words},
        "data": vars(fit.data) | {"coding": fit.data.coding.to_json()},
        **{name: asdict(getattr(fit, name)) for name in ("indices", "diagnostics", "scale", "run")},
        "checks": fit.checks and asdict(fit.checks.summary),
    }
    write_record(record, folder / "fit.json")


def _scale(record: dict[str, Any]) -> Scale:
    design = record["design"]
    terms = tuple(Term(**term) for term in design["terms"])
    levels = {name: tuple(own) for name, own in design["levels"].items()}
    falling = tuple(record["falling_items"])
    return Scale(
        record["ratio"], record["sufficient"], falling, Design(terms, levels, design["group"])
    )


def _numbers(record: dict[str, Any], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    return {k: math.nan if v is None and k not in optional else v for k, v in record.items()}


def read_fit(path: str | os.PathLike[str], light: bool = False) -> Fit:
    """`light` leaves out what scoring and anchoring never use: persons, draws and checks."""
    folder = Path(path).expanduser()
    record = read_record(folder / "fit.json")
    try:
        coding = Coding.from_json(record["data"]["coding"])
        layout = Layout(np.array([len(item.codes) for item in coding.items]))

        def frame(name: str) -> Any:
            if f"{name}.csv" not in record["files"]:
                return None
            return (
                pd.DataFrame()
                if light and name == "persons"
                else read_table(folder / f"{name}.csv")
            )

        with np.load(folder / _ARRAYS) as arrays:
            table, curves = (
                Table(layout, *(arrays[f"{which}_{name}"] for name in _TABLE_ARRAYS))
                for which in ("table", "curves")
            )
            pointwise = Pointwise(arrays["pointwise_elpd"], arrays["pointwise_counts"])
        posterior, checks = xr.DataTree(), None
        if not light:
            with xr.open_datatree(folder / _POSTERIOR, engine="h5netcdf") as tree:
                posterior = tree.load()
            if record["checks"]:
                frames = {name: frame(name) for name in _CHECK_TABLES}
                checks = Checks(**frames, summary=Summary(**record["checks"]))
        data = record["data"] | {"coding": coding, "recodings": tuple(record["data"]["recodings"])}
        optional = ("max_r_hat", "divergences", "pareto_k", "proposals")
        # A record that does not count the proposals has a draw for each.
        weighed = record["diagnostics"]["draws"] if record["method"] == "importance" else None
        diagnostics = {"proposals": weighed} | record["diagnostics"]
        return Fit(
            **{name: record[name] for name in ("model", "title", "formula", "method")},
            problems=tuple(record["problems"]),
            findings=tuple(record["findings"]),
            data=Data(**data),
            indices=Indices(**_numbers(record["indices"])),
            diagnostics=Diagnostics(**_numbers(diagnostics, optional)),
            run=Run(**record["run"]),
            scale=_scale(record["scale"]),
            **{name: frame(name) for name in _FIT_TABLES},
            posterior=posterior,
            table=table,
            curves=curves,
            pointwise=pointwise,
            checks=checks,
        )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The results in {folder} are damaged or incomplete: {error}.") from error
