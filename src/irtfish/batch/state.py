"""Judge a task by what is on disk, so that no scheduler needs to be asked."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irtfish.batch.task import Fingerprints, Task
from irtfish.system.writing import REPORT, TASK_RECORD, new_file

DONE, UNTRUSTED, FAILED, PENDING = STATES = ("done", "untrusted", "failed", "pending")


@dataclass(frozen=True)
class State:
    name: str
    reason: str = ""


def _failure_path(task: Task, out: Path) -> Path:
    return out / "failures" / f"{task.place}.json"


def _write(path: Path, record: Mapping[str, Any]) -> None:
    with new_file(path, overwrite=True) as new:
        new.write_text(json.dumps(record) + "\n")


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def record_result(
    task: Task, out: Path, fingerprint: str, problems: Sequence[str], truth: object
) -> None:
    folder = task.folder(out)
    sizes = {entry.name: entry.stat().st_size for entry in folder.iterdir()}
    sizes.pop(REPORT, None)  # It may be built again, or deleted to save room.
    record = {"fingerprint": fingerprint, "problems": problems, "sizes": sizes, "truth": truth}
    _write(folder / TASK_RECORD, record | {"task": vars(task)})
    _failure_path(task, out).unlink(missing_ok=True)


def record_failure(task: Task, out: Path, fingerprint: str, reason: str) -> None:
    _write(_failure_path(task, out), {"fingerprint": fingerprint, "reason": reason})


def result_record(task: Task, out: Path) -> dict[str, Any]:
    return _read(task.folder(out) / TASK_RECORD)


def _intact(folder: Path, sizes: Mapping[str, int]) -> bool:
    """A node that lost power can leave files empty."""
    with suppress(OSError), os.scandir(folder) as entries:
        return {entry.name: entry.stat().st_size for entry in entries}.items() >= sizes.items()
    return False


def state_of(task: Task, out: Path, fingerprint: str) -> State:
    result = result_record(task, out)
    current = result.get("fingerprint") == fingerprint
    if current and _intact(task.folder(out), result["sizes"]):
        return State(UNTRUSTED, " ".join(result["problems"])) if result["problems"] else State(DONE)
    failure = _read(_failure_path(task, out))
    if failure.get("fingerprint") == fingerprint:
        return State(FAILED, failure["reason"])
    if current:
        return State(PENDING, "Its result files were changed or lost.")
    return State(PENDING, "Its data, options or model have changed." if result else "")


def unfinished(tasks: Sequence[Task], out: Path) -> list[Task]:
    """Failed tasks are among them, as the cause may have been the node's."""
    prints = Fingerprints()
    return [t for t in tasks if state_of(t, out, prints.of(t)).name not in (DONE, UNTRUSTED)]
