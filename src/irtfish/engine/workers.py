"""Run the calls that start child processes side by side, and leave none behind."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from irtfish.host import kill_children_in
from irtfish.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    folder: Path  # private; each child's command names a path in it
    cores: int
    progress: Progress

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def run(
        self, jobs: Sequence[Callable[[], T]], fraction: Callable[[], float] | None = None
    ) -> list[T]:
        """The jobs' results, in order. An error or a signal stops them all."""
        with ThreadPoolExecutor(self.cores) as pool:
            futures: list[Future[T]] = []
            try:
                futures.extend(pool.submit(job) for job in jobs)
                while True:
                    done, running = wait(futures, timeout=1, return_when=FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if not running:
                        return [future.result() for future in futures]
                    self.progress.update(fraction() if fraction else None)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                # A running job may start its child only after one round of killing.
                while busy := [future for future in futures if not future.done()]:
                    kill_children_in(self.folder)
                    wait(busy, timeout=0.05)


@contextmanager
def workers(cores: int, progress: Progress, parent: Path | None = None) -> Iterator[Workers]:
    """Workers whose folder, under TMPDIR unless `parent` is given, is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="irtfish-", dir=parent) as folder:
        yield Workers(Path(folder), cores, progress)
