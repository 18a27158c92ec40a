"""Compile a model once, into a cache that many processes can share."""

import hashlib
import platform
import re
import shutil
import subprocess
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from irtfish.cmdstan.toolchain import (
    Toolchain,
    cache_folder,
    cache_lock,
    find_toolchain,
    suits_make,
)
from irtfish.errors import InputError, ToolchainError
from irtfish.models import STAN_FOLDER, Model
from irtfish.system.progress import Progress
from irtfish.system.workers import Workers, scratch_folder, workers

# Unlike -march=native, these give a program that runs on all but a cluster's oldest nodes.
_AVX2_FLAGS = "-mavx2 -mfma"
# Level 3 takes twice as long to compile. A precompiled header would be written into the install.
_MAKE_OPTIONS = ("O=2", "PRECOMPILED_HEADERS=false")


@cache
def _has_avx2() -> bool:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return {"avx2", "fma"} <= set(next((x for x in lines if x.startswith("flags")), "").split())
    return False


def _flag_choices(portable: bool) -> list[str]:
    """The compiler flags whose builds this processor can run, the fastest first."""
    return [_AVX2_FLAGS, ""] if _has_avx2() and not portable else [""]


def _sources(path: Path, folders: Sequence[Path], seen: dict[Path, bytes]) -> dict[Path, bytes]:
    """A Stan file and all that it includes."""
    seen[path] = path.read_bytes()
    for name in re.findall(r'#include\s+["<]?([^\s">]+)', seen[path].decode(errors="replace")):
        found = next((folder / name for folder in folders if (folder / name).is_file()), None)
        if found and found not in seen:
            _sources(found, folders, seen)
    return seen


def _include_folders(model: Model) -> list[Path]:
    return [STAN_FOLDER, model.path.parent]


def source_digest(model: Model) -> str:
    """Changes whenever the model's file or anything that it includes does."""
    texts = _sources(model.path, _include_folders(model), {}).values()
    return hashlib.sha256(b"".join(texts)).hexdigest()


@dataclass(frozen=True)
class _Builder:
    toolchain: Toolchain
    flags: str

    def _key(self, *more: object) -> str:
        settings = self.toolchain.settings(), self.flags, _MAKE_OPTIONS
        recipe = (self.toolchain, *settings, platform.machine(), *more)
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def path(self, model: Model) -> Path:
        label = "own" if model.user_file else model.name
        return cache_folder() / "models" / f"{label}-{self._key(label, source_digest(model))}"

    def _run(self, folder: Path, *command: str, flags: str = "") -> str | None:
        """What the command printed, if it failed."""
        variables = {"CXXFLAGS": f"{self.flags} {flags}", "TMPDIR": str(folder)}
        try:
            done = subprocess.run(
                command,
                cwd=self.toolchain.cmdstan,
                env=self.toolchain.environment() | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise ToolchainError(
                f"Cannot run {command[0]}, which CmdStan needs: {error}"
            ) from error
        if done.returncode == 0:
            return None
        return done.stderr.strip() or f"exit code {done.returncode}"

    def _make(self, goal: Path, *options: str, flags: str = "") -> None:
        if failure := self._run(
            goal.parent, "make", *_MAKE_OPTIONS, *options, str(goal), flags=flags
        ):
            lines = [line[:300] for line in failure.splitlines()]
            causes = [line for line in lines if re.search("error|cannot|not found|No such", line)]
            raise ToolchainError(
                f"The CmdStan in {self.toolchain.cmdstan} cannot compile:\n"
                + "\n".join(causes[:8] or lines[-8:])
            )

    def main_object(self, pool: Workers) -> Path:
        """CmdStan's half of each program. The one that it comes with may have other settings.

        Eigen allocates memory differently under AVX, so halves that were compiled with different
        flags corrupt the heap.
        """
        compiler = self.toolchain.environment().get("CXX")
        target = cache_folder() / "objects" / f"main-{self._key(compiler)}.o"
        with cache_lock(target.name, pool.stopping):
            if not target.exists():
                built = pool.new_folder() / "main.o"
                self._make(built, f"CMDSTAN_MAIN_O={built}")
                _publish(built, target)
        return target

    def translate(self, model: Model, pool: Workers) -> Path:
        """The path that make can build the model's program at, beside its C++ source."""
        built = pool.new_folder() / "model"
        includes = ",".join(map(str, _include_folders(model)))
        stanc = str(self.toolchain.cmdstan / "bin" / "stanc")
        options = f"--include-paths={includes}", "--name=model", f"--o={built}.hpp"
        if failure := self._run(built.parent, stanc, *options, str(model.path)):
            kind = InputError if model.user_file else ToolchainError
            raise kind(f"Stan cannot translate {model.path}:\n{failure}")
        return built

    def compile(self, model: Model, target: Path, pool: Workers) -> None:
        with cache_lock(target.name, pool.stopping):
            if target.exists():
                return
            built = self.translate(model, pool)
            # As a variable of make, this would have CmdStan build another main.o in its own folder.
            self._make(
                built.with_suffix(".o"), flags="" if model.user_file else "-DSTAN_NO_RANGE_CHECKS"
            )
            main = shutil.copy(self.main_object(pool), built.parent / "main.o")
            self._make(built, f"CMDSTAN_MAIN_O={main}", f"--old-file={main}")
            _publish(built, target)


def _publish(built: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    # A process that was suspended until its lock lapsed may be doing the same.
    unfinished = target.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        shutil.copy(built, unfinished)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def executables(
    models: Sequence[Model], cores: int, progress: Progress, portable: bool = False
) -> list[Path]:
    """Each model's compiled program. A warm cache is only read, never written."""
    toolchain = find_toolchain(progress)
    builders = [_Builder(toolchain, flags) for flags in _flag_choices(portable)]
    paths = []
    for model in models:
        options = [builder.path(model) for builder in builders]
        paths.append(next((path for path in options if path.exists()), options[0]))
    missing = {path: model for model, path in zip(models, paths, strict=True) if not path.exists()}
    if missing:
        names = ", ".join(model.name for model in missing.values())
        with (
            progress.stage("compile", f"Compiling {names} (once; a minute or two)"),
            workers(cores, progress, scratch_folder(suits_make)) as pool,
        ):
            best = builders[0]
            jobs: list[Callable[[], object]] = [
                partial(best.compile, model, path, pool) for path, model in missing.items()
            ]
            # Second in line, so that on one core a faulty model fails before the long wait.
            jobs.insert(1, partial(best.main_object, pool))
            pool.run(jobs)
    return paths
