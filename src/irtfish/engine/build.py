"""Compile a model once, into a cache that many processes can share."""

import hashlib
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from irtfish.engine.toolchain import (
    Toolchain,
    cache_folder,
    cache_lock,
    find_toolchain,
    suits_make,
)
from irtfish.engine.workers import Workers, workers
from irtfish.errors import InputError, ToolchainError
from irtfish.models import STAN_FOLDER, Model
from irtfish.progress import Progress

# Eigen would align its arrays to 32 bytes under AVX, and then crash against CmdStan's prebuilt
# main.o, which frees them as if aligned to 16.
_AVX2_FLAGS = "-mavx2 -mfma -DEIGEN_MAX_ALIGN_BYTES=16 -DEIGEN_MAX_STATIC_ALIGN_BYTES=16"
# Level 3 takes twice as long to compile. A precompiled header would be written into the install.
_MAKE_OPTIONS = ("O=2", "PRECOMPILED_HEADERS=false")


@cache
def _has_avx2() -> bool:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return {"avx2", "fma"} <= set(next((x for x in lines if x.startswith("flags")), "").split())
    return False


def _flag_choices(toolchain: Toolchain, portable: bool) -> list[str]:
    """The compiler flags whose builds this processor can run, the fastest first."""
    local = toolchain.cmdstan / "make" / "local"
    tuned_by_user = local.exists() and re.search(r"(?m)^[^#\n]*-m(arch|avx)", local.read_text())
    return [_AVX2_FLAGS, ""] if _has_avx2() and not (portable or tuned_by_user) else [""]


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


def _cached_path(model: Model, toolchain: Toolchain, flags: str) -> Path:
    recipe = (toolchain, flags, _MAKE_OPTIONS, platform.machine(), not model.own_file)
    key = hashlib.sha256(repr(recipe).encode())
    for text in _sources(model.path, _include_folders(model), {}).values():
        key.update(text)
    label = "own" if model.own_file else model.name
    return cache_folder() / "models" / f"{label}-{key.hexdigest()[:16]}"


def executables(
    models: Sequence[Model], cores: int, progress: Progress, portable: bool = False
) -> list[Path]:
    """Each model's compiled program. A warm cache is only read, never written."""
    toolchain = find_toolchain(progress)
    choices = _flag_choices(toolchain, portable)
    paths = []
    for model in models:
        options = [_cached_path(model, toolchain, flags) for flags in choices]
        paths.append(next((path for path in options if path.exists()), options[0]))
    missing = {path: model for model, path in zip(models, paths, strict=True) if not path.exists()}
    if missing:
        names = ", ".join(model.name for model in missing.values())
        scratch = next(filter(suits_make, [Path(tempfile.gettempdir())]), Path("/tmp"))
        with (
            progress.stage("compile", f"Compiling {names} (once; about 40 s a model)"),
            workers(cores, progress, scratch) as pool,
        ):
            pool.run(
                [
                    partial(_compile, model, toolchain, choices[0], pool, path)
                    for path, model in missing.items()
                ]
            )
    return paths


def _compile(model: Model, toolchain: Toolchain, flags: str, pool: Workers, target: Path) -> None:
    folder = pool.new_folder()

    def run(*command: str) -> str | None:
        """What the command printed, if it failed."""
        try:
            done = subprocess.run(
                command,
                cwd=toolchain.cmdstan,
                env=toolchain.environment() | {"CXXFLAGS": flags, "TMPDIR": str(folder)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise ToolchainError(
                f"Cannot run {command[0]}, which CmdStan needs: {error}"
            ) from error
        return done.stderr.strip() or f"exit code {done.returncode}" if done.returncode else None

    with cache_lock(target.name, pool.stopping):
        if target.exists():
            return
        built = folder / "model"
        includes = ",".join(map(str, _include_folders(model)))
        stanc = str(toolchain.cmdstan / "bin" / "stanc")
        if failure := run(
            stanc,
            f"--include-paths={includes}",
            "--name=model",
            f"--o={built}.hpp",
            str(model.path),
        ):
            kind = InputError if model.own_file else ToolchainError
            raise kind(f"Stan cannot translate {model.path}:\n{failure}")
        checks = [] if model.own_file else ["STAN_NO_RANGE_CHECKS=true"]
        if failure := run("make", *_MAKE_OPTIONS, *checks, str(built)):
            lines = [line[:300] for line in failure.splitlines()]
            causes = [line for line in lines if re.search("error|cannot|not found|No such", line)]
            raise ToolchainError(
                f"The CmdStan in {toolchain.cmdstan} cannot compile {model.name}:\n"
                + "\n".join(causes[:8] or lines[-8:])
            )
        target.parent.mkdir(exist_ok=True)
        shutil.copy(built, target.with_suffix(".partial"))
        target.with_suffix(".partial").replace(target)
