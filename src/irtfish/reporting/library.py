"""Load Matplotlib silently, also where there is no home folder to keep its font list in."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from irtfish.cmdstan.toolchain import cache_folder

_SETTINGS: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.sans-serif": ["Verdana", "Arial"],
    "path.simplify": False,
    "path.snap": False,
    "text.parse_math": False,
}


def _home_is_writable() -> bool:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111  it never raises
    return home.is_absolute() and os.access(home, os.W_OK)


def _load() -> None:
    if "matplotlib" in sys.modules:
        return
    borrowed = "MPLCONFIGDIR" not in os.environ
    if borrowed and not _home_is_writable():
        # If that cannot be written either, Matplotlib takes a temporary folder.
        os.environ["MPLCONFIGDIR"] = str(cache_folder() / "matplotlib")
    # A backend inherited from a notebook may not be installed here, which would stop the import.
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import_module("matplotlib.font_manager")
    finally:
        if borrowed:
            os.environ.pop("MPLCONFIGDIR", None)
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):
            sys.modules["matplotlib"].rcParams["backend"] = backend


@contextmanager
def drawing() -> Iterator[None]:
    """Within it, Matplotlib says nothing and ignores the user's styles."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _load()
            import matplotlib

            defaults: dict[Any, Any] = dict(dict.items(matplotlib.rcParamsDefault))
            del defaults["backend"]
            with matplotlib.rc_context(defaults | _SETTINGS):
                yield
    finally:
        logger.setLevel(level)
