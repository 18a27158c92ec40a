"""Share array work among the granted cores. NumPy and pandas let threads run side by side."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from irtfish.system.host import THREAD_VARIABLES, granted_cores

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")

# A new thread starts at the default, so work that is already spread is not spread again.
_cores = ContextVar("cores", default=1)


def limit_libraries() -> None:
    """For a process that has not imported NumPy yet.

    BLAS would start a thread for each of the machine's cores, whatever the scheduler granted.
    """
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    _cores.set(1)


@contextmanager
def using_cores(wanted: int | None = None) -> Iterator[int]:
    """Within it, `spread` uses the granted cores, whose number it yields.

    BLAS gets only one, as it would add up in another order for each number of threads.
    """
    from threadpoolctl import threadpool_limits

    cores = granted_cores(wanted)
    limited = _cores.get(None) is not None  # Finding the libraries takes a while.
    before = _cores.set(cores)
    try:
        with nullcontext() if limited else threadpool_limits(1):
            yield cores
    finally:
        _cores.reset(before)


def spread(work: Callable[[Part], Outcome], parts: Iterable[Part], most: int = 8) -> list[Outcome]:
    """The results in order. A signal waits for the running parts, so keep them short.

    Beyond `most` threads, they would only queue for Python's lock between their array operations.
    """
    parts = list(parts)
    threads = min(_cores.get(), len(parts), most)
    if threads < 2:
        return list(map(work, parts))
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, parts))
    finally:
        pool.shutdown(cancel_futures=True)
