"""The folder of a comparison, which holds one for each fit, or that of a single fit."""

from dataclasses import asdict, replace
from pathlib import Path

from irtfish.errors import InputError
from irtfish.results.comparison import Comparison, rank
from irtfish.results.files import StoredFit, read_fit, read_record, write_fit, write_record
from irtfish.results.fit import Fit
from irtfish.system.tables import write_table
from irtfish.system.writing import REPORT, FilePath

Result = Fit | Comparison
_RECORD, _TABLE, _CONTROLS = "comparison.json", "comparison.csv", "controls.csv"


def check_labels(labels: list[str]) -> None:
    """Each label must be able to name a folder of its own, on any file system."""
    taken = {"", ".", "..", REPORT, _RECORD, _TABLE, _CONTROLS, "fit.json"}
    for label in labels:
        if label.casefold() in taken or set(label) & set("/\\\0"):
            raise InputError(f"{label!r} cannot name a model's folder. Give it another name.")
        taken.add(label.casefold())


def by_folder(result: Result, folder: Path) -> dict[Path, Result]:
    """The result, and each model of a comparison, with the folder that belongs to it."""
    fits = result.fits if isinstance(result, Comparison) else {}
    return {folder: result} | {folder / label: fit for label, fit in fits.items()}


def write_result(result: Result, folder: Path) -> None:
    """Fill an empty folder with all but the reports."""
    if isinstance(result, Fit):
        write_fit(result, folder)
        return
    for label, fit in result.fits.items():
        (folder / label).mkdir()
        write_fit(fit, folder / label)
    write_table(result.table, folder / _TABLE)
    if result.controls is not None:
        write_table(result.controls, folder / _CONTROLS)
    names = ("chosen", "decisive", "contenders", "verdict", "trusted", "failures")
    record = {"models": list(result.fits), **{name: getattr(result, name) for name in names}}
    write_record(record | {"conclusion": asdict(result.conclusion)}, folder / _RECORD)


def read_result(path: FilePath) -> Result:
    folder = Path(path).expanduser()
    if not (folder / _RECORD).is_file():
        return read_fit(folder)
    record = read_record(folder / _RECORD)
    labels, failures = record.get("models"), record.get("failures")
    if not (labels and isinstance(labels, list) and isinstance(failures, dict)):
        raise InputError(f"{folder / _RECORD} is damaged: it does not list its models.")
    check_labels(list(map(str, labels)))
    ranked = rank({label: read_fit(folder / label) for label in map(str, labels)}, failures)
    return replace(ranked, controls=StoredFit(folder, record).table("controls"))
