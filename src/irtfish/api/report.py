"""Build the report of a finished result, and export its figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jinja2 import UndefinedError
from threadpoolctl import threadpool_limits

from irtfish.errors import InputError, IrtfishError, cause_of
from irtfish.reporting import page
from irtfish.results.comparison import Comparison
from irtfish.results.fit import Fit
from irtfish.results.folders import Result, by_folder, read_result
from irtfish.system.host import stoppable
from irtfish.system.writing import REPORT, FilePath, check_new_file, in_result_folder, new_file

_FORMATS = ("svg", "png")


def _check_page(out: FilePath, overwrite: bool) -> None:
    file = check_new_file(out, overwrite)
    if in_result_folder(file) and file.exists() and file.name != REPORT:
        raise InputError(f"{out} is in a result folder, and stays as it is. Give another --out.")


@contextmanager
def _naming_damage() -> Iterator[None]:
    """A table that was edited, say in a spreadsheet, is read well enough and fails only here."""
    try:
        yield
    except IrtfishError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError, UndefinedError) as error:
        raise InputError(
            f"Cannot draw these results: {error!r}. If any of their files was edited, restore it "
            "or fit again."
        ) from error


def _export(result: Result, folder: Path, format: str, overwrite: bool) -> list[Path]:
    """Every figure is drawn, and every name checked, before the first file is written."""
    files = {
        place / name: content
        for place, part in by_folder(result, folder).items()
        for name, content in page.figures(part, format).items()
    }
    for path in files:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Add --overwrite, or give another --figures.")
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write the figures to {folder}: {cause_of(error)}.") from error
    return list(files)


def report(
    result: Result | FilePath,
    out: FilePath | None = None,
    figures: FilePath | None = None,
    format: str = "svg",
    overwrite: bool = False,
) -> list[Path]:
    """Build the report of a result folder, a Fit or a Comparison. Returns the files written.

    A folder's report.html is built anew, with those of a comparison's models, unless `out` names
    another file. `figures` names a folder to export each figure to, as "svg" or "png".
    """
    if format not in _FORMATS:
        raise InputError(f"--format must be one of {', '.join(_FORMATS)}, not {format!r}.")
    pages: dict[Path, Result] = {}
    if out is not None:
        _check_page(out, overwrite)
    with stoppable(), threadpool_limits(1), _naming_damage():
        if not isinstance(result, Fit | Comparison):
            folder, result = Path(result).expanduser(), read_result(result)
            pages = {place / REPORT: part for place, part in by_folder(result, folder).items()}
        elif out is None and figures is None:
            raise InputError("This result has no folder. Give `out`, `figures` or both.")
        if out is not None:
            pages = {Path(out).expanduser(): result}
        exported = []
        if figures is not None:
            exported = _export(result, Path(figures).expanduser(), format, overwrite)
        for path, part in pages.items():
            content = page.page(part, linked=out is None)
            with new_file(path, overwrite or out is None) as new:
                new.write_bytes(content)
    return [*pages, *exported]
