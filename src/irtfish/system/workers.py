"""Run the calls that start child processes side by side, and leave none behind."""

import errno
import os
import resource
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import TypeVar

from irtfish.errors import InputError, cause_of
from irtfish.system.host import kill_children_in, stop_if_asked, uninterrupted
from irtfish.system.progress import Progress

T = TypeVar("T")
WORK_BEGUN = Event()  # From then on, Python mostly waits, and can do other things meanwhile.
_PROBE = bytes(8192)  # A full disk may still have room for an empty file.
_MAKE_ROOM = "Make room there, or set TMPDIR to another folder."
_REMEDIES = {errno.ENOSPC: _MAKE_ROOM, errno.EDQUOT: _MAKE_ROOM, errno.EFBIG: "Raise that limit."}


def _suits_cmdstan(path: Path) -> bool:
    """CmdStan takes a path with a comma for a list of files."""
    return "," not in str(path)


def scratch_folder(suits: Callable[[Path], bool] = _suits_cmdstan) -> Path:
    """TMPDIR, or /tmp if the program that is to work there cannot take TMPDIR's name."""
    folder = Path(tempfile.gettempdir())
    return folder if suits(folder) else Path("/tmp")


@dataclass(frozen=True)
class Workers:
    folder: Path  # private; each child's command names a path in it
    cores: int
    progress: Progress
    stopping: Event = field(default_factory=Event)  # for a job that waits, with no child to kill

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def _check_room(self) -> None:
        """On a full disk, CmdStan cuts its files short and may still report success.

        At the limit on file size it is killed, which would pass for a lack of memory.
        """
        if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            for folder, _, names in os.walk(self.folder):
                for name in names:
                    with suppress(FileNotFoundError):  # A job has cleared up after itself.
                        if Path(folder, name).stat().st_size >= limit:
                            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        with tempfile.TemporaryFile(dir=self.folder) as file:
            file.write(_PROBE)

    def run(
        self, jobs: Sequence[Callable[[], T]], fraction: Callable[[], float] | None = None
    ) -> list[T]:
        """The jobs' results, in order. An error or a signal stops them all."""
        pool, futures = ThreadPoolExecutor(self.cores), list[Future[T]]()
        self.stopping.clear()
        WORK_BEGUN.set()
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
    parent = parent or scratch_folder()
    try:
        folder = tempfile.TemporaryDirectory(prefix="irtfish-", dir=parent)
        try:
            yield Workers(Path(folder.name), cores, progress)
        finally:
            with uninterrupted():
                folder.cleanup()
    except OSError as error:
        if error.errno not in _REMEDIES:
            raise
        raise InputError(
            f"Cannot write temporary files in {parent}: {cause_of(error)}. {_REMEDIES[error.errno]}"
        ) from error
