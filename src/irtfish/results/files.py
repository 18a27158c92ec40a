"""The files of one fit's folder, and the way back from them."""

import codecs
import hashlib
import io
import json
import math
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from irtfish.analysis.checks.result import CHECK_TABLES, Checks, Summary
from irtfish.analysis.criteria import Indices
from irtfish.analysis.ranking import Pointwise
from irtfish.analysis.rating_dependence import RatingDependence
from irtfish.core.arrays import Floats
from irtfish.core.joint import JointPopulation
from irtfish.core.population import Population
from irtfish.core.quadrature import Quadrature
from irtfish.core.structure import TestStructure
from irtfish.core.table import ProbabilityTable
from irtfish.data.coded import Coding, structure_of
from irtfish.data.item_sets import ItemSets
from irtfish.data.regression import LatentRegression, Term
from irtfish.errors import InputError
from irtfish.results import format_1
from irtfish.results.fit import (
    Data,
    Diagnostics,
    Fault,
    Fit,
    LinkingError,
    Run,
    Scale,
    Verdict,
)
from irtfish.system.tables import read_table, write_table
from irtfish.system.writing import FORMAT_VERSION, FilePath

_FIT_TABLES = (
    "parameters",
    "persons",
    "information",
    "thresholds",
    "dif",
    "test_dif",
    "anchors",
    "population",
    "items",
    "options",
    "option_curves",
    "traits",
    "raters",
    "item_predictions",
)
_ARRAYS, _POSTERIOR = "arrays.npz", "posterior.nc"
# What takes long to read, and neither scoring nor ranking uses.
BulkyPart = Literal["persons", "draws", "checks"]
BULKY_PARTS: tuple[BulkyPart, ...] = get_args(BulkyPart)


def _plain(value: Any) -> Any:
    """As strict JSON, which has no NaN and no infinity."""
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_record(record: Mapping[str, Any], path: Path) -> None:
    """Write fit.json or comparison.json, listing what else its folder holds by now."""
    entries = sorted(entry for entry in path.parent.iterdir() if entry != path)
    listing = {
        "files": [entry.name for entry in entries],
        "sha256": {entry.name: _digest(entry) for entry in entries if entry.is_file()},
    }
    whole = _plain({"format_version": FORMAT_VERSION, **record, **listing})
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


def _parts(population: Population) -> dict[str, Floats]:
    """Those of any later trait end in its number."""
    parts = {
        f"{name}{number or ''}": values
        for number, trait in enumerate(population.by_trait)
        for name, values in vars(trait).items()
    }
    if isinstance(population, JointPopulation):
        parts |= {"correlation": population.correlation, "testlet_sd": population.testlet_sd}
    return parts


def write_fit(fit: Fit, folder: Path) -> None:
    """Fill an empty folder with all but the report."""
    frames = {name: getattr(fit, name) for name in _FIT_TABLES}
    frames |= {name: getattr(fit.checks, name, None) for name in CHECK_TABLES}
    for name, frame in frames.items():
        if frame is not None:
            write_table(frame, folder / f"{name}.csv")
    # HDF5 does not survive a full disk, so the file is made in memory.
    (folder / _POSTERIOR).write_bytes(fit.posterior.to_netcdf(engine="h5netcdf"))
    arrays = {
        f"pointwise_{name}": values
        for name, values in vars(fit.pointwise).items()
        if values is not None
    }
    for which in ("table", "curves"):
        table = getattr(fit, which)
        parts = {"points": table.points, "log_prob": table.stored, **_parts(table.population)}
        parts |= {"fill_weight": table.fill_weight, "severity": table.severity}
        arrays |= {f"{which}_{name}": x for name, x in parts.items() if x is not None}
    np.savez(folder / _ARRAYS, **arrays)
    words = ("model", "title", "formula", "method", "trusted", "problems", "findings")
    record = {
        **{name: getattr(fit, name) for name in words},
        "verdict": asdict(fit.verdict),
        "data": vars(fit.data) | {"coding": fit.data.coding.to_json()},
        **{name: asdict(getattr(fit, name)) for name in ("indices", "diagnostics", "scale", "run")},
        "linking": fit.linking and asdict(fit.linking),
        "checks": fit.checks and asdict(fit.checks.summary),
        "checks_by_trait": fit.checks and {k: asdict(x) for k, x in fit.checks.by_trait.items()},
    }
    write_record(record, folder / "fit.json")


def _scale(record: dict[str, Any]) -> Scale:
    design = record["design"]
    terms = tuple(Term(**term) for term in design["terms"])
    levels = {column: tuple(names) for column, names in design["levels"].items()}
    regression = LatentRegression(terms, levels, design["group"])
    record = record | {"design": regression, "falling_items": tuple(record["falling_items"])}
    record["sets"] = ItemSets(**record["sets"])
    record["rating"] = record.get("rating") and RatingDependence(**record["rating"])
    return Scale(**record)


def _verdict(record: dict[str, Any]) -> Verdict:
    faults = tuple(Fault(**fault) for fault in record["faults"])
    return Verdict(record["fits"], record["summary"], faults)


def _numbers(record: dict[str, Any], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    """With NaN where JSON has null, unless the number is one that may not apply."""
    return {k: math.nan if v is None and k not in optional else v for k, v in record.items()}


def _table(arrays: Mapping[str, Any], which: str, structure: TestStructure) -> ProbabilityTable:
    traits = [
        Population(*(arrays[f"{which}_{part.name}{number or ''}"] for part in fields(Population)))
        for number in range(structure.n_traits)
    ]
    ties = (arrays.get(f"{which}_{name}", np.zeros(0)) for name in ("correlation", "testlet_sd"))
    population = JointPopulation.joining(traits, *ties)
    quadrature = Quadrature(arrays[f"{which}_points"])
    optional = (arrays.get(f"{which}_{name}") for name in ("fill_weight", "severity"))
    return ProbabilityTable(
        structure, quadrature, arrays[f"{which}_log_prob"], population, *optional
    )


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The results in {folder} are damaged or incomplete: {error}.") from error


def _changed(name: str) -> ValueError:
    return ValueError(
        f"{name} is not the file that this fit wrote. It was cut short, edited, saved again by a "
        "program such as a spreadsheet, or taken from another fit. Put the original back, or "
        "delete the folder and fit again. To edit a table, use a copy outside the folder"
    )


@dataclass(frozen=True)
class StoredFit:
    """A fit's folder, whose files are checked against its record as they are read."""

    folder: Path
    record: dict[str, Any]

    @classmethod
    def at(cls, path: FilePath) -> "StoredFit":
        folder = Path(path).expanduser()
        record = read_record(folder / "fit.json")
        if record["format_version"] == 1:
            with _naming_damage(folder):
                record = format_1.migrated_record(record)
        return cls(folder, record)

    def content(self, name: str) -> io.BytesIO:
        """In memory, where HDF5 needs no lock from the file system."""
        data, digests = (self.folder / name).read_bytes(), self.record["sha256"]
        if digests is not None and hashlib.sha256(data).hexdigest() != digests[name]:
            # Windows' line ends and byte order mark, which a transfer may add, change no value.
            data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
            if hashlib.sha256(data).hexdigest() != digests[name]:
                raise _changed(name)
        return io.BytesIO(data)

    def table(self, name: str) -> pd.DataFrame | None:
        with _naming_damage(self.folder):
            listed = f"{name}.csv" in self.record["files"]
            return read_table(self.content(f"{name}.csv")) if listed else None


def read_fit(path: FilePath, without: Collection[BulkyPart] = ()) -> Fit:
    """The parts named in `without` are left empty, and their files need not exist."""
    import xarray as xr  # slow to import, and a fit needs it only at its end

    stored = StoredFit.at(path)
    record = stored.record
    names = [name for name in _FIT_TABLES if name not in without]
    frames: dict[str, Any] = {"persons": pd.DataFrame()} | {n: stored.table(n) for n in names}
    check_names = () if "checks" in without else CHECK_TABLES
    check_frames: dict[str, Any] = {name: stored.table(name) for name in check_names}
    with _naming_damage(stored.folder):
        is_format_1 = record["format_version"] == 1
        coding = Coding.from_json(record["data"]["coding"])
        scale = _scale(record["scale"])
        structure = scale.sets.applied(structure_of(coding.items), coding.items)
        with np.load(stored.content(_ARRAYS)) as file:
            arrays = format_1.migrated_arrays(file) if is_format_1 else dict(file)
        table, curves = (_table(arrays, which, structure) for which in ("table", "curves"))
        pointwise = Pointwise(
            arrays["pointwise_elpd"],
            arrays["pointwise_counts"],
            arrays.get("pointwise_weight"),
            arrays.get("pointwise_contrasts"),
        )
        posterior, checks = xr.DataTree(), None
        # Format 1 has no digests, so only the draws can vouch for the parameters.
        if "draws" not in without or (is_format_1 and (stored.folder / _POSTERIOR).exists()):
            with xr.open_datatree(stored.content(_POSTERIOR), engine="h5netcdf") as tree:
                posterior = tree.load()
        if record["checks"] and check_frames:
            by_trait = {name: Summary(**x) for name, x in record["checks_by_trait"].items()}
            checks = Checks(**check_frames, summary=Summary(**record["checks"]), by_trait=by_trait)
        data = record["data"] | {"coding": coding, "recodings": tuple(record["data"]["recodings"])}
        optional = ("max_r_hat", "divergences", "pareto_k", "proposals", "integral_shift")
        fit = Fit(
            **{name: record[name] for name in ("model", "title", "formula", "method")},
            problems=tuple(record["problems"]),
            findings=tuple(record["findings"]),
            verdict=_verdict(record["verdict"]),
            data=Data(**data),
            indices=Indices(**_numbers(record["indices"])),
            diagnostics=Diagnostics(**_numbers(record["diagnostics"], optional)),
            run=Run(**record["run"]),
            scale=scale,
            **frames,
            posterior=posterior,
            table=table,
            curves=curves,
            pointwise=pointwise,
            checks=checks,
            linking=LinkingError(**record["linking"]) if record["linking"] else None,
        )
        if is_format_1 and (name := next(format_1.disagreeing_files(fit), None)):
            raise _changed(name)
        return fit
