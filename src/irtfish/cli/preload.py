"""Import the libraries that the end of a fit needs while CmdStan is at work.

Only the command line does this, since importing changes settings that the whole process shares.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from irtfish.system.host import granted_cores
from irtfish.system.workers import WORK_BEGUN


@contextmanager
def preloading(cores: int | None, report: bool) -> Iterator[None]:
    """A failed import is left for the code that needs the library to meet again."""
    # Two threads must not work through one package at once, so the fit's own imports come first.
    import_module("irtfish.api.fit")
    pool = ThreadPoolExecutor(1)
    if granted_cores(cores) > 1:
        sys.setswitchinterval(0.0002)  # Or the fit would wait 5 ms for each of its turns.
        pool.submit(WORK_BEGUN.wait)
        for name in ("xarray", "h5netcdf", "irtfish.cli.summary"):
            pool.submit(import_module, name)
        if report:
            pool.submit(lambda: import_module("irtfish.reporting.page").compile_templates())
    try:
        yield
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        WORK_BEGUN.set()
        pool.shutdown()
