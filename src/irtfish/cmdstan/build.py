"""Compile a model once, into a cache that many processes can share."""

import hashlib
import json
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
from subprocess import CompletedProcess

from irtfish.cmdstan.echo import ECHO_FILE, echo_statements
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
# No built-in model solves differential equations or the like. With these headers' guards defined,
# the compiler passes over them, which saves a seventh of its time.
_UNUSED_HEADERS = (
    "REV_FUNCTOR",
    *(f"PRIM_FUNCTOR_{name}" for name in ("HCUBATURE", "INTEGRATE_1D", "INTEGRATE_ODE_RK45")),
    *(f"PRIM_FUNCTOR_ODE_{name}" for name in ("RK45", "CKRK")),
    *(f"PRIM_PROB_WIENER{name}_LPDF" for name in ("", "5", "_FULL")),
    *(f"PRIM_PROB_WIENER{n}_L{name}_UNNORM" for n in ("4", "_FULL") for name in ("CDF", "CCDF")),
)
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


def _complaint(done: CompletedProcess[str]) -> str:
    return done.stderr.strip() or f"exit code {done.returncode}"


@dataclass(frozen=True)
class _Builder:
    toolchain: Toolchain
    flags: str
    stopgap: bool = False  # Its programs serve small fits, until faster ones have been compiled.

    def _key(self, *more: object) -> str:
        settings = self.toolchain.settings(), self.flags, _MAKE_OPTIONS
        recipe = (self.toolchain, *settings, platform.machine(), *more)
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def _model_flags(self, model: Model) -> str:
        """Those that only the model's half of the program is compiled with."""
        if model.user_file:
            return ""
        unused = _UNUSED_HEADERS if self.toolchain.is_tested else ()
        guards = (f"-DSTAN_MATH_{name}_HPP" for name in unused)
        return " ".join(["-DSTAN_NO_RANGE_CHECKS -DEIGEN_NO_DEBUG", *guards])

    def path(self, model: Model) -> Path:
        label = "own" if model.user_file else model.name
        key = self._key(label, source_digest(model), self._model_flags(model), self.stopgap)
        return cache_folder() / "models" / f"{label}-{key}"

    def _run(self, folder: Path, *command: str, flags: str = "") -> CompletedProcess[str]:
        variables = {"CXXFLAGS": f"{self.flags} {flags}", "TMPDIR": str(folder)}
        try:
            return subprocess.run(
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

    def _make(self, goal: Path, *options: str, flags: str = "") -> None:
        done = self._run(goal.parent, "make", *_MAKE_OPTIONS, *options, str(goal), flags=flags)
        if done.returncode:
            lines = [line[:300] for line in _complaint(done).splitlines()]
            causes = [line for line in lines if re.search("error|cannot|not found|No such", line)]
            raise ToolchainError(
                f"The CmdStan in {self.toolchain.cmdstan} cannot compile:\n"
                + "\n".join(causes[:8] or lines[-8:])
            )

    @property
    def main_path(self) -> Path:
        """CmdStan's half of each program, which takes twice as long to compile as a model does.

        Eigen allocates memory differently under AVX, so halves that were compiled with different
        flags corrupt the heap.
        """
        if self.toolchain.plain_main and not self.flags:
            return self.toolchain.plain_main
        compiler = self.toolchain.environment().get("CXX")
        return cache_folder() / "objects" / f"main-{self._key(compiler)}.o"

    def main_object(self, pool: Workers) -> Path:
        if (target := self.main_path).exists():
            return target
        with cache_lock(target.name, pool.stopping):
            if not target.exists():
                built = pool.new_folder() / "main.o"
                self._make(built, f"CMDSTAN_MAIN_O={built}")
                _publish(built, target)
        return target

    def translate(self, model: Model, pool: Workers) -> Path:
        """The path that make can build the model's program at, beside its C++ source."""
        built = pool.new_folder() / "model"
        includes = ",".join(map(str, [built.parent, *_include_folders(model)]))

        def stanc(*options: str) -> str:
            program = str(self.toolchain.cmdstan / "bin" / "stanc")
            done = self._run(
                built.parent, program, f"--include-paths={includes}", *options, str(model.path)
            )
            if done.returncode:
                kind = InputError if model.user_file else ToolchainError
                raise kind(f"Stan cannot translate {model.path}:\n{_complaint(done)}")
            return done.stdout

        statements = echo_statements(json.loads(stanc("--info")))
        (built.parent / ECHO_FILE).parent.mkdir(parents=True)
        (built.parent / ECHO_FILE).write_text(statements)
        stanc("--name=model", f"--o={built}.hpp")
        return built

    def compile(self, model: Model, target: Path, pool: Workers) -> None:
        with cache_lock(target.name, pool.stopping):
            if target.exists():
                return
            built = self.translate(model, pool)
            # As a variable of make, this would have CmdStan build another main.o in its own folder.
            self._make(built.with_suffix(".o"), flags=self._model_flags(model))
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
    models: Sequence[Model],
    cores: int,
    progress: Progress,
    portable: bool = False,
    small: bool = False,
) -> list[Path]:
    """Each model's compiled program. A warm cache is only read, never written.

    A `small` fit gains less from AVX than compiling CmdStan's half for it would take.
    """
    toolchain = find_toolchain(progress)
    builders = [_Builder(toolchain, flags) for flags in _flag_choices(portable)]
    best, stopgap = builders[0], _Builder(toolchain, "", stopgap=True)
    if small and toolchain.plain_main:
        builders.append(stopgap)
        best = best if best.main_path.exists() else stopgap
    paths = []
    for model in models:
        options = (builder.path(model) for builder in builders)
        paths.append(next((path for path in options if path.exists()), best.path(model)))
    missing = {path: model for model, path in zip(models, paths, strict=True) if not path.exists()}
    if missing:
        names = ", ".join(model.name for model in missing.values())
        with (
            progress.stage("compile", f"Compiling {names} (once; a minute or two)"),
            workers(cores, progress, scratch_folder(suits_make)) as pool,
        ):
            jobs: list[Callable[[], object]] = [
                partial(best.compile, model, path, pool) for path, model in missing.items()
            ]
            # Second in line, so that on one core a faulty model fails before the long wait.
            jobs.insert(1, partial(best.main_object, pool))
            pool.run(jobs)
    return paths
