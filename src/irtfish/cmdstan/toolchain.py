"""Find CmdStan and its compiler, or install conda-forge's build into the cache."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from filelock import SoftFileLease, Timeout
from platformdirs import user_cache_path

from irtfish.cmdstan.conda import install_packages, is_installed
from irtfish.errors import ToolchainError
from irtfish.system.progress import Progress

# Earlier versions read the rows of `log_prob`'s input in the wrong order.
OLDEST_CMDSTAN = (2, 39)
_INSTALLED_CMDSTAN = "2.39"  # the version that irtfish is tested with
# The variables that change what CmdStan's makefiles build. Those that a cluster's modules set for
# any program, such as CXX, are left out, or its nodes would miss what its login node compiled.
_BUILD_VARIABLES = re.compile(
    r"STAN_(THREADS|MPI|OPENCL|CPP_OPTIMS|NO_RANGE_CHECKS)|INTEGRATED_OPENCL|OPENCL_\w+_ID"
    r"|(CXXFLAGS|CPPFLAGS|LDFLAGS|LDLIBS)_\w+"
)
# Longer than a network file system may take to show that a lock was renewed.
_SECONDS_UNTIL_A_LOCK_LAPSES = 120


@dataclass(frozen=True)
class Toolchain:
    cmdstan: Path
    version: str

    def environment(self) -> dict[str, str]:
        """The variables for make. Inherited flags would override CmdStan's optimisation."""
        dropped = {"CXXFLAGS", "CPPFLAGS", "MAKEFLAGS", "MFLAGS", "MAKELEVEL"}
        variables = {name: value for name, value in os.environ.items() if name not in dropped}
        # conda puts CmdStan in the same folder as the compiler that it was built with.
        programs = self.cmdstan.parent
        for compiler in [*programs.glob("*-conda-*-g++"), *programs.glob("*-apple-*-clang++")]:
            variables["CXX"] = str(compiler)
            variables["PATH"] = f"{programs}{os.pathsep}{os.getenv('PATH', os.defpath)}"
        return variables

    def settings(self) -> tuple[bytes, list[tuple[str, str]]]:
        """What the user has told make: the file make/local, and the variables."""
        local = self.cmdstan / "make" / "local"
        variables = [pair for pair in os.environ.items() if _BUILD_VARIABLES.fullmatch(pair[0])]
        return local.read_bytes() if local.exists() else b"", sorted(variables)

    @property
    def is_tested(self) -> bool:
        return self.version.startswith(f"{_INSTALLED_CMDSTAN}.")

    @property
    def plain_main(self) -> Path | None:
        """conda's compiled half of every program, unless a setting calls for another."""
        main, (local, variables) = self.cmdstan / "src" / "cmdstan" / "main.o", self.settings()
        from_conda = (self.cmdstan.parent.parent / "conda-meta").is_dir()
        changed = variables or re.search(rb"^\s*(STAN_|C\w*FLAGS|CXX\b)", local, re.MULTILINE)
        return main if from_conda and not changed and main.exists() else None


def cache_folder() -> Path:
    return Path(os.getenv("IRTFISH_CACHE") or user_cache_path("irtfish")).expanduser().absolute()


def suits_make(path: Path) -> bool:
    """make cannot cope with spaces or shell characters in a path."""
    return re.fullmatch(r"[\w@+./-]+", path.as_posix()) is not None


@contextmanager
def cache_lock(name: str, stopping: Event | None = None) -> Iterator[None]:
    """Be the only process that adds `name` to the cache.

    The lock is a file that its holder keeps renewing, since many clusters' file systems have no
    locks, or only ones that other nodes cannot see. It lapses if its holder dies.

    No signal reaches a worker thread, so `stopping` ends its wait.
    """
    try:
        (cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
        lock = SoftFileLease(
            cache_folder() / "locks" / f"{name}.lease", lease_duration=_SECONDS_UNTIL_A_LOCK_LAPSES
        )
        while not lock.is_locked:
            if stopping and stopping.is_set():
                raise CancelledError
            with suppress(Timeout):
                lock.acquire(timeout=0.25, poll_interval=0.25)
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise ToolchainError(
            f"Cannot add {name} to the cache in {cache_folder()}: {error}. Run `irtfish setup` "
            "where the cache can be written, or set IRTFISH_CACHE to another folder."
        ) from error


def _inspect(cmdstan: Path) -> Toolchain:
    try:
        makefile = (cmdstan / "makefile").read_text(errors="replace")
    except OSError:
        makefile = ""
    version = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)\S*", makefile)
    if not version:
        cause = "holds no CmdStan"
    elif (int(version[1]), int(version[2])) < OLDEST_CMDSTAN:
        cause = "holds CmdStan {}.{}, but {}.{} or later is needed".format(
            *version.groups(), *OLDEST_CMDSTAN
        )
    elif not any((cmdstan / "bin").glob("stanc*")):
        cause = "holds a CmdStan that is not built (run `make build` there)"
    else:
        return Toolchain(cmdstan.resolve(), version[0].split()[-1])
    raise ToolchainError(
        f"{cmdstan} {cause}. Point CMDSTAN at a working one, or unset it to let irtfish install "
        "its own."
    )


def find_toolchain(progress: Progress) -> Toolchain:
    """The CmdStan named by CMDSTAN, else the cache's, else cmdstanpy's, else a new one."""
    if named := os.getenv("CMDSTAN"):
        return _inspect(Path(named).expanduser())
    prefix = cache_folder() / f"cmdstan-{_INSTALLED_CMDSTAN}"
    if not is_installed(prefix):
        for cmdstan in sorted(Path(os.path.expanduser("~/.cmdstan")).glob("cmdstan-*"))[::-1]:  # noqa: PTH111  Path.expanduser raises where there is no home
            with suppress(ToolchainError):
                return _inspect(cmdstan)
        with cache_lock("CmdStan"):
            if not is_installed(prefix):
                progress.notice(
                    f"No CmdStan found. Installing conda-forge's build and its compiler into "
                    f"{prefix} (210 MB to download, 1.1 GB on disk). This happens once."
                )
                _install(prefix)
    return _inspect(prefix / "bin" / "cmdstan")


def _install(prefix: Path) -> None:
    if not suits_make(prefix):
        raise ToolchainError(
            f"CmdStan cannot build under {prefix}, as make fails on spaces and special "
            "characters. Set IRTFISH_CACHE to a folder with a plainer path."
        )
    try:
        install_packages([f"cmdstan={_INSTALLED_CMDSTAN}"], prefix)
    except Exception as error:  # rattler's errors share no base class
        raise ToolchainError(
            f"Could not install CmdStan from conda-forge: {error}\nRun `irtfish setup` on a "
            "machine with a network and the same IRTFISH_CACHE, or set CMDSTAN to an installed one."
        ) from error
