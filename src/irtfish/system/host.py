"""What the machine grants a job: its cores, and the chance to clean up when it is stopped.

This module is imported by `irtfish --help`, so it imports nothing heavy.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

# These set the number of threads of each BLAS that NumPy may be built with.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Where Slurm, PBS, Grid Engine and LSF state a job's cores, if they do not pin it to them.
_SCHEDULER_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",
    "PBS_NUM_PPN",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
)
# LSF and Grid Engine announce a time limit with the last two.
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2", "SIGXCPU")


def quota_cores(root: Path = Path("/")) -> list[int]:
    """The CPU quotas of this process's control group and those above it, in either version."""
    folders: set[Path] = set()
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                folders |= {
                    root / "sys/fs/cgroup" / controllers / g for g in (group, *group.parents)
                }
    found = []
    for folder in folders:
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # No quota reads "max" or -1.
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0:
                    found.append(max(quota // period, 1))
    return found


def granted_cores(wanted: int | None = None) -> int:
    """The least of the affinity mask, a container's quota, the scheduler's grant and `wanted`."""
    pinned = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [pinned or 1, wanted, *quota_cores()]
    limits += [int(v) for name in _SCHEDULER_VARIABLES if (v := os.getenv(name, "")).isdecimal()]
    return min(limit for limit in limits if limit)


class _Stop(threading.local):
    """Python runs signal handlers in the main thread, so no other ever finds a signal here."""

    number: int | None = None
    shields = 0


_stop = _Stop()


def stop_if_asked() -> None:
    """Raise for a signal that was held back, or whose exception a finaliser or library dropped."""
    handled = sys.exception()
    while handled and not isinstance(handled, KeyboardInterrupt | SystemExit):
        handled = handled.__context__
    if _stop.number and not _stop.shields and not handled:
        raise KeyboardInterrupt if _stop.number == signal.SIGINT else SystemExit(128 + _stop.number)


def _on_signal(number: int, frame: FrameType | None) -> None:
    _stop.number = _stop.number or number
    stop_if_asked()


@contextmanager
def stoppable() -> Iterator[None]:
    """Let a scheduler's signal unwind the stack as Ctrl-C does, so that every clean-up runs.

    Signals that the caller ignores or handles itself are left alone.
    """
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if in_main and hasattr(signal, name)]
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    taken = {n: signal.signal(n, _on_signal) for n in numbers if signal.getsignal(n) in defaults}
    try:
        yield
        stop_if_asked()
    finally:
        for number, handler in taken.items():
            signal.signal(number, handler)
        if taken:
            _stop.number = None


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Within `stoppable`, hold a signal back until this block has ended."""
    _stop.shields += 1
    try:
        yield
    finally:
        _stop.shields -= 1
        stop_if_asked()


def _kill_tree(process: "psutil.Process") -> None:
    import psutil

    with suppress(psutil.Error):
        process.suspend()  # Or make could start a compiler that is on nobody's list.
        for child in process.children():
            _kill_tree(child)
        process.kill()


def kill_children_in(folder: Path) -> None:
    """Kill the child processes whose command names this folder, and their own children."""
    import psutil

    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(str(folder) in word for word in child.cmdline()):
                _kill_tree(child)
