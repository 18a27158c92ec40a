"""Start one compiled Stan program, and find the real cause when it fails."""

import errno
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import cmdstanpy
import numpy as np

from irtfish.errors import ToolchainError
from irtfish.system.workers import Workers

T = TypeVar("T")
_FEWEST_FREE_BYTES = 2**20  # With less, a failure is put down to a full disk.


class StanFailure(ToolchainError):
    """CmdStan started, but the program failed on these data or values."""


class Program:
    """Every seed comes from `rng`, so that the results follow from the fit's one seed."""

    def __init__(self, executable: Path, workers: Workers, seed: int) -> None:
        self.workers = workers
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self._executable = executable
        try:
            with cmdstanpy.disable_logging():
                self.model = cmdstanpy.CmdStanModel(exe_file=executable)
                self.model.exe_info()
        except (OSError, RuntimeError, ValueError) as error:
            raise ToolchainError(
                f"The compiled model {executable} does not run: {error}\nDelete it, and irtfish "
                "will compile it again."
            ) from error

    def new_seed(self) -> int:
        return int(self.rng.integers(2**31 - 1))

    def run(
        self, jobs: Sequence[Callable[[], T]], fraction: Callable[[], float] | None = None
    ) -> list[T]:
        """The results of jobs that each start the program, side by side on the granted cores."""
        try:
            with cmdstanpy.disable_logging():
                return self.workers.run(jobs, fraction)
        except ToolchainError:
            raise
        except (RuntimeError, ValueError, StopIteration) as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> Exception:
        """What to raise for a run that failed."""
        if shutil.disk_usage(self.workers.folder).free < _FEWEST_FREE_BYTES:
            return OSError(errno.ENOSPC, "No space left in TMPDIR", str(self.workers.folder.parent))
        if ended := re.search(r"(?:retcodes=\[|ended with code )-(\d+)", str(error)):
            name = signal.strsignal(int(ended[1]))
            return ToolchainError(
                f"CmdStan was ended by a signal: {name}. It may have run out of memory."
            )
        causes = re.findall(r"Exception: (?:Exception: )*(.*)", str(error))
        cause = causes[0] if causes else str(error).split("Command and output files")[0]
        return StanFailure(f"CmdStan failed: {cause.strip()}")

    def command(self, *arguments: str, data: Path, output: Path, digits: int) -> None:
        """Start it directly. The arguments end with the `output` group, which this completes."""
        ending = [f"file={output}", f"sig_figs={digits}", "refresh=0", "data", f"file={data}"]
        done = subprocess.run(
            [str(self._executable), *arguments, *ending],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise RuntimeError(f"it ended with code {done.returncode}. {done.stderr}")
