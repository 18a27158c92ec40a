"""What many tests need."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import irtfish

ROOT = Path(__file__).parents[1]
DATA = ROOT / "data"


def quick(data, model=None, **options):
    """A fit on one core, with no checks unless they are asked for."""
    return irtfish.fit(data, model, **{"cores": 1, "quiet": True, "checks": False} | options)


@cache
def fitted(name, model=None, **options):
    """A fit of a data set in data/, made once for each test process."""
    return quick(DATA / f"{name}.csv", model, **options)


def rows(fit, parameter):
    return fit.parameters[fit.parameters["parameter"] == parameter]


def cli(*arguments, cwd, env=None, **keywords):
    """Run the real command line. It must never show a traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "irtfish", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        **keywords,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done
