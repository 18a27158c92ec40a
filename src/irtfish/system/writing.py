"""Make a result appear whole or not at all, and never at the cost of anything else."""

import json
import os
import re
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from irtfish.errors import InputError, cause_of
from irtfish.system.host import stop_if_asked, uninterrupted

FilePath = str | os.PathLike[str]
FORMAT_VERSION = 2  # of the result folders; it rises when an earlier irtfish would misread them
# Either marks a folder as irtfish's, and lists the files that irtfish put there.
_RECORDS = ("fit.json", "comparison.json", "tables.json")
REPORT, TASK_RECORD = "report.html", "task.json"
# The report and a batch's record are added later, and file managers leave the others.
_UNLISTED = (REPORT, TASK_RECORD, ".DS_Store", "Thumbs.db")
_PROBE = bytes(4096)  # A full disk may still have room for an empty file.
# How long a live run may keep the files that it writes, and those that it has moved aside.
_SECONDS_IN_USE = {"new": 86_400, "old": 60}


def in_result_folder(file: Path) -> bool:
    return any(file.with_name(record).exists() for record in _RECORDS)


def _strangers(folder: Path) -> list[Path]:
    """What the folder holds that is no irtfish result."""
    written: list[str] = []
    for name in _RECORDS:
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((folder / name).read_bytes())
            if "format_version" in record:  # Another program may list its files under such a name.
                written = [*record["files"], name, *_UNLISTED]
    found = []
    for entry in sorted(folder.iterdir()):
        if entry.name not in written or entry.is_symlink():
            found.append(entry)
        elif entry.is_dir():
            found += _strangers(entry)
    return found


def _refuse_to_replace(folder: Path, overwrite: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out the name of a folder.")
    if strangers := _strangers(folder):
        raise InputError(
            f"{folder} holds {str(strangers[0].relative_to(folder))!r}, which is no irtfish "
            "result, so it will not be replaced. Give --out a new or empty folder."
        )
    if Path.cwd().is_relative_to(folder) or folder.is_mount():
        raise InputError(
            f"{folder} is in use and cannot be replaced. Give --out a folder inside it."
        )
    if any(folder.iterdir()) and not overwrite:
        raise InputError(f"{folder} holds earlier results. Add --overwrite, or give another --out.")


def _beside(target: Path, role: str) -> Path:
    return target.with_name(f".{target.name}.irtfish-{role}.{socket.gethostname()}.{os.getpid()}")


def _remove(path: Path) -> None:
    with uninterrupted(), suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _abandoned(path: Path, host: str, pid: int, seconds: float) -> bool:
    """Another node's processes cannot be seen, so their files are judged by age."""
    if host == socket.gethostname():
        return pid == os.getpid() or not psutil.pid_exists(pid)  # A container reuses its numbers.
    return time.time() - path.lstat().st_ctime > seconds


def _tidy_after_killed_runs(target: Path) -> None:
    """Drop their unfinished files, and put back a result that one had moved aside."""
    pattern = re.compile(rf"\.{re.escape(target.name)}\.irtfish-(new|old)\.(.+)\.(\d{{1,9}})")
    for found in filter(None, map(pattern.fullmatch, os.listdir(target.parent))):  # noqa: PTH208  only the names are wanted
        role, path = found[1], target.with_name(found[0])
        with suppress(FileNotFoundError):  # Another run is tidying too.
            if _abandoned(path, found[2], int(found[3]), _SECONDS_IN_USE[role]):
                if role == "old":
                    _remove(_beside(target, "new"))
                    path = path.rename(_beside(target, "new") if target.exists() else target)
                if path != target:
                    _remove(path)


def _flush(staging: Path) -> None:
    """A node that loses power must not leave empty files where earlier results were."""
    for path in [staging, *staging.rglob("*")]:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


@contextmanager
def _writing(target: Path) -> Iterator[Path]:
    """A path beside the target to write at, which is gone afterwards."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _tidy_after_killed_runs(target)
        staging = _beside(target, "new")
        _remove(staging)
        try:
            yield staging
        finally:
            _remove(staging)
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {cause_of(error)}. Earlier results are unharmed."
        ) from error


def _resolved(path: FilePath) -> Path:
    target = Path(path).expanduser().resolve()
    if not target.name:
        raise InputError(f"Cannot write to {path}. Give --out a name of its own.")
    return target


def check_writable(path: FilePath, overwrite: bool) -> None:
    """Stop before the work, rather than after it, if a result could not be written there."""
    folder = _resolved(path)
    with _writing(folder) as staging:
        _refuse_to_replace(folder, overwrite)
        staging.mkdir()
        (staging / "probe").write_bytes(_PROBE)


def check_file_writable(path: FilePath, overwrite: bool) -> None:
    with _writing(check_new_file(path, overwrite)) as staging:
        staging.write_bytes(_PROBE)


@contextmanager
def new_folder(path: FilePath, overwrite: bool) -> Iterator[Path]:
    """An empty folder that takes the place of `path` if the block ends well."""
    folder = _resolved(path)
    with _writing(folder) as staging:
        staging.mkdir()
        yield staging
        _refuse_to_replace(folder, overwrite)
        if folder.exists():
            _flush(staging)
        stop_if_asked()
        aside = _beside(folder, "old")
        with uninterrupted():
            try:
                if folder.exists():
                    folder.rename(aside)
                staging.rename(folder)
            finally:
                # It is never deleted under the name that says it is whole and may be put back.
                if aside.exists():
                    _remove(staging)
                    aside.rename(staging if folder.exists() else folder)


def check_new_file(path: FilePath, overwrite: bool) -> Path:
    file = _resolved(path)
    if file.exists() and not file.is_file():
        raise InputError(f"{path} is not a plain file. Give --out the name of one.")
    if file.exists() and not overwrite:
        raise InputError(f"{path} exists. Add --overwrite, or give another --out.")
    return file


@contextmanager
def new_file(path: FilePath, overwrite: bool) -> Iterator[Path]:
    """A path whose file takes the place of `path` if the block ends well."""
    file = check_new_file(path, overwrite)
    with _writing(file) as staging:
        yield staging
        if file.exists():
            _flush(staging)
        stop_if_asked()
        staging.replace(check_new_file(path, overwrite))
