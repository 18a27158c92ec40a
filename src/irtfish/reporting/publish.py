"""Put a result in its place, with its reports."""

from pathlib import Path

from irtfish.errors import cause_of
from irtfish.results.folders import Result, by_folder, write_result
from irtfish.system.progress import Progress
from irtfish.system.writing import REPORT, FilePath, new_folder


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


def publish(
    result: Result, out: FilePath, overwrite: bool, report: bool, progress: Progress
) -> None:
    """The folder appears whole or not at all."""
    with progress.stage("writing", "Writing the results"), new_folder(out, overwrite) as folder:
        write_result(result, folder)
        if report:
            for place, part in by_folder(result, folder).items():
                _add_report(part, place)
