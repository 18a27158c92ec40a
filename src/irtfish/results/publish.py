"""Write a fit or a comparison into its folder, with its report, and read either back."""

import os
from pathlib import Path

from irtfish.errors import InputError, cause_of
from irtfish.results.comparison import Comparison, rank
from irtfish.results.files import read_fit, read_record, write_fit, write_record
from irtfish.results.fit import Fit
from irtfish.results.tables import write_table
from irtfish.system.progress import Progress
from irtfish.system.writing import new_folder

Result = Fit | Comparison
REPORT, _RECORD, _TABLE = "report.html", "comparison.json", "comparison.csv"


def check_labels(labels: list[str]) -> None:
    """Each label must be able to name a folder of its own, on any file system."""
    taken = {"", ".", "..", REPORT, _RECORD, _TABLE, "fit.json"}
    for label in labels:
        if label.casefold() in taken or set(label) & set("/\\\0"):
            raise InputError(f"{label!r} cannot name a model's folder. Give it another name.")
        taken.add(label.casefold())


def _add_report(result: Result, folder: Path) -> None:
    """Whatever goes wrong here, the numbers are kept. Even a quiet run says so."""
    try:
        from irtfish.reporting.page import page

        (folder / REPORT).write_bytes(page(result))
    except Exception as error:
        (folder / REPORT).unlink(missing_ok=True)
        cause = cause_of(error) if isinstance(error, OSError) else repr(error)
        Progress().notice(
            f"Could not write {REPORT}: {cause}. The other results are complete, and "
            "`irtfish report DIR` tries again."
        )


def _write(result: Result, folder: Path, report: bool) -> None:
    if isinstance(result, Fit):
        write_fit(result, folder)
    else:
        _write_comparison(result, folder, report)
    if report:
        _add_report(result, folder)


def _write_comparison(result: Comparison, folder: Path, report: bool) -> None:
    for label, fit in result.fits.items():
        (folder / label).mkdir()
        _write(fit, folder / label, report)
    write_table(result.table, folder / _TABLE)
    names = ("chosen", "decisive", "contenders", "verdict", "trusted", "failures")
    record = {"models": list(result.fits), **{name: getattr(result, name) for name in names}}
    write_record(record, folder / _RECORD)


def publish(
    result: Result, out: str | os.PathLike[str], overwrite: bool, report: bool, progress: Progress
) -> None:
    """The folder appears whole or not at all."""
    with progress.stage("writing", "Writing the results"), new_folder(out, overwrite) as folder:
        _write(result, folder, report)


def read_result(path: str | os.PathLike[str]) -> Result:
    folder = Path(path).expanduser()
    if not (folder / _RECORD).is_file():
        return read_fit(folder)
    record = read_record(folder / _RECORD)
    labels, failures = record.get("models"), record.get("failures")
    if not (labels and isinstance(labels, list) and isinstance(failures, dict)):
        raise InputError(f"{folder / _RECORD} is damaged: it does not list its models.")
    check_labels(list(map(str, labels)))
    return rank({label: read_fit(folder / label) for label in map(str, labels)}, failures)
