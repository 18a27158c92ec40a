"""Simulate responses, and write the true values beside them."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from irtfish.errors import InputError
from irtfish.options import Modelling, Running, refuse_unknown, take
from irtfish.simulation.draw import Simulation, draw
from irtfish.simulation.options import SIMULATION_MODELLING, SIMULATION_RUNNING, Simulating
from irtfish.simulation.recipe import recipe_for
from irtfish.system.host import stoppable, uninterrupted
from irtfish.system.progress import Progress
from irtfish.system.tables import write_table
from irtfish.system.writing import (
    FilePath,
    check_file_writable,
    check_new_file,
    in_result_folder,
    new_file,
)


def output_paths(out: FilePath, with_items: bool) -> dict[str, Path]:
    """Where each table of a Simulation goes."""
    path = Path(out)
    if path.suffix.lower() != ".csv":
        raise InputError("Simulated data are written as CSV. Give --out a name that ends in .csv.")
    names = ["parameters", "persons", *["items"] * with_items]
    beside = {name: path.with_stem(f"{path.stem}_{name}") for name in names}
    return {"responses": path, **beside}


def simulate(
    model: FilePath | None = None,
    out: FilePath | None = None,
    **options: Any,
) -> Simulation:
    """Draw responses from a model, which is a name or the path of a Stan file.

    `model` may be left out if `values` names a result folder. Files are written only if `out`
    names one. `options` are those of `irtfish simulate`.
    """
    refuse_unknown(options.keys() - {*SIMULATION_MODELLING, *SIMULATION_RUNNING}, Simulating)
    running, simulating = take(Running, options), take(Simulating, options)
    named = None if model is None else os.fspath(model)
    recipe = recipe_for(named, take(Modelling, options), simulating)
    paths = {} if out is None else output_paths(out, bool(recipe.effects))
    for path in paths.values():
        file = check_new_file(path, running.overwrite)
        if in_result_folder(file):
            raise InputError(f"{path} is in a result folder. Give another --out.")
        if recipe.given and file == Path(simulating.values).expanduser().resolve():
            raise InputError(f"The true values would overwrite {path}. Give another --out.")
        check_file_writable(path, running.overwrite)
    with stoppable():
        result = draw(recipe, running.seed, Progress(running.quiet))
        # No file takes its place until all are written, and then they all do.
        with ExitStack() as stack:
            for name, path in paths.items():
                new = stack.enter_context(new_file(path, running.overwrite))
                write_table(getattr(result, name), new)
            with uninterrupted():
                stack.close()
    return result
