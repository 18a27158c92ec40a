"""Run the calls that start child processes side by side, and leave none behind."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import TypeVar

from irtfish.errors import InputError
from irtfish.host import kill_children_in, stop_if_asked, uninterrupted
from irtfish.progress import Progress

T = TypeVar("T")
_PROBE = bytes(8192)


@dataclass(frozen=True)
class Workers:
    folder: Path  # private; each child's command names a path in it
    cores: int
    progress: Progress
    stopping: Event = field(default_factory=Event)  # for a job that waits, with no child to kill

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def _check_room(self) -> None:
        """On a full disk, CmdStan cuts its files short and may still report success."""
        with tempfile.TemporaryFile(dir=self.folder) as file:
            file.write(_PROBE)

    def run(
        self, jobs: Sequence[Callable[[], T]], fraction: Callable[[], float] | None = None
    ) -> list[T]:
        """The jobs' results, in order. An error or a signal stops them all."""
        pool, futures = ThreadPoolExecutor(self.cores), list[Future[T]]()
        self.stopping.clear()
        try:
            with uninterrupted():
                futures.extend(pool.submit(job) for job in jobs)
            while True:
                done, running = wait(futures, timeout=1, return_when=FIRST_EXCEPTION)
                stop_if_asked()
                self._check_room()
                for future in done:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
                self.progress.update(fraction() if fraction else None)
        finally:
            with uninterrupted():
                self.stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)
                # A running job may start its child only after one round of killing.
                while busy := [future for future in futures if not future.done()]:
                    kill_children_in(self.folder)
                    wait(busy, timeout=0.05)
                pool.shutdown()


@contextmanager
def workers(cores: int, progress: Progress, parent: Path | None = None) -> Iterator[Workers]:
    """Workers whose folder, under TMPDIR unless `parent` is given, is removed afterwards."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="irtfish-", dir=parent)
        try:
            yield Workers(Path(folder.name), cores, progress)
        finally:
            with uninterrupted():
                folder.cleanup()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"Cannot write temporary files in {parent or tempfile.gettempdir()}: "
            f"{os.strerror(error.errno)}. Make room there, or set TMPDIR to another folder."
        ) from error
