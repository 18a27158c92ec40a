"""What the machine grants a job: its cores, and the chance to clean up when it is stopped."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

import psutil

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


def granted_cores(wanted: int | None = None) -> int:
    """The least of the affinity mask, a container's quota, the scheduler's grant and `wanted`."""
    pinned = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [pinned or 1, wanted]
    limits += [int(v) for name in _SCHEDULER_VARIABLES if (v := os.getenv(name, "")).isdecimal()]
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(max(int(quota) // int(period), 1))
    return min(limit for limit in limits if limit)


@contextmanager
def stoppable() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that every clean-up runs."""

    def stop(number: int, frame: FrameType | None) -> None:
        for own in taken:  # A second signal must not cut the clean-up short.
            signal.signal(own, signal.SIG_IGN)
        raise SystemExit(128 + number)

    in_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    taken = [n for n in numbers if in_main and signal.getsignal(n) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def kill_children_in(folder: Path) -> None:
    """Kill the child processes whose command names this folder, and their own children."""
    doomed: list[psutil.Process] = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(str(folder) in word for word in child.cmdline()):
                doomed += [child, *child.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
