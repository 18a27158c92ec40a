"""List the models, and compile them ahead of time."""

import os
from collections.abc import Sequence
from pathlib import Path

from irtfish import models
from irtfish.cmdstan.build import executables
from irtfish.models import Model
from irtfish.system.host import granted_cores, stoppable
from irtfish.system.progress import Progress


def list_models() -> tuple[Model, ...]:
    """The built-in models, each with its name, formula and the path of its Stan file."""
    return models.MODELS


def setup(
    model: str | Sequence[str | os.PathLike[str]] = (),
    *,
    portable: bool = False,
    cores: int | None = None,
    quiet: bool = False,
) -> list[Path]:
    """Install CmdStan if it is missing, and compile these models, or all the built-in ones.

    `portable` builds run on processors without AVX2 too. Returns the compiled programs.
    """
    names = [model] if isinstance(model, str) else model
    chosen = [models.find(os.fspath(name))[0] for name in names] or models.MODELS
    with stoppable():
        return executables(chosen, granted_cores(cores), Progress(quiet), portable)
