"""Turn a plan's [[data]] and [[simulate]] entries into conditions."""

import glob
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product, takewhile
from pathlib import Path
from typing import Any

from irtfish.batch.task import PATH_OPTIONS
from irtfish.errors import InputError
from irtfish.models import Model
from irtfish.options import MULTIPLE_CHOICE, Modelling, non_defaults, refuse_unknown, take
from irtfish.simulation.options import PRIOR, REALISTIC, SIMULATION_MODELLING, Simulating
from irtfish.simulation.recipe import Recipe, recipe_for
from irtfish.system.writing import in_result_folder

MOST_CONDITIONS = 20_000  # of one entry; a few long lists multiply to more than memory holds


@dataclass(frozen=True)
class Condition:
    name: str
    identity: object  # what its seeds derive from; the same wherever the plan is kept
    data: str | None = None
    simulation: dict[str, Any] | None = None
    recipe: Recipe | None = None


def model_argument(model: Model) -> str:
    return str(model.user_file or model.name)


def _is_path(name: str, value: object) -> bool:
    if not isinstance(value, str):
        return False
    if name == "model":
        return value.endswith(".stan")
    return name in PATH_OPTIONS and not (name == "values" and value in (REALISTIC, PRIOR))


def located(settings: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """With underscores in the names, and each path taken from the plan's folder."""
    return {
        name.replace("-", "_"): str(base / os.path.expanduser(value))  # noqa: PTH111  Path.expanduser raises where there is no home
        if _is_path(name, value)
        else value
        for name, value in settings.items()
    }


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _stem(path: str) -> str:
    return str(Path(path.removesuffix(".gz")).with_suffix(""))


def _matches(pattern: str, base: Path) -> Iterator[tuple[str, str]]:
    """Each file's name and path. The name is the part of the path that the pattern leaves open."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    if (base / pattern).is_file():
        yield _stem(Path(pattern).name), pattern
        return
    fixed = list(takewhile(lambda part: not re.search(r"[*?[]", part), Path(pattern).parts))
    found = sorted(glob.glob(pattern, root_dir=base, recursive=True))  # noqa: PTH207
    # A pattern such as **/*.csv must not pick up the plan's own results on its next run.
    files = [p for p in found if (base / p).is_file() and not in_result_folder(base / p)]
    if not files:
        raise InputError(f"There is no file {pattern!r}, counting from {base}.")
    for path in files:
        yield _stem(os.path.relpath(path, Path(*fixed))), path


def data_conditions(settings: dict[str, Any], prefix: str, base: Path) -> list[Condition]:
    patterns = as_list(settings.pop("file", []))
    if settings:
        name = next(iter(settings))
        raise InputError(f"There is no setting {name!r}. Options of `fit` go in `options`.")
    if not patterns or not all(isinstance(pattern, str) and pattern for pattern in patterns):
        raise InputError('It needs a file, such as file = "responses.csv" or "data/*.csv".')
    return [
        Condition(prefix + name, name, str(base / path))
        for pattern in patterns
        for name, path in _matches(pattern, base)
    ]


def _simulated(settings: dict[str, Any], prefix: str) -> Condition:
    model = settings.pop("model", None)
    if not isinstance(model, str | None):
        raise InputError(f"model must be a name or a .stan file, not {model!r}.")
    refuse_unknown(settings.keys() - set(SIMULATION_MODELLING), Simulating)
    simulating = take(Simulating, settings)
    recipe = recipe_for(model, take(Modelling, settings), simulating)
    others = non_defaults(recipe.modelling, simulating)
    words = {k: Path(v).stem if _is_path(k, v) else v for k, v in others.items()}
    if guessing := words.get("guessing"):
        words["guessing"] = guessing in (("*",), (MULTIPLE_CHOICE,)) or "+".join(guessing)
    if effects := words.get("item_effects"):
        words["item_effects"] = "+".join(effects)
    for option, sets in {
        "trait": recipe.joint.sets.traits,
        "testlet": recipe.joint.sets.testlets,
    }.items():
        if option in words:
            words[option] = "+".join(str(len(items)) for items in sets.values())
    # Every setting is in the name, so that no condition is renamed when others are added.
    name = "-".join(
        [recipe.model.name, *(k if v is True else f"{k}={v}" for k, v in words.items())]
    )
    simulation = {"model": model_argument(recipe.model), **others}
    return Condition(prefix + name, [recipe.model.name, words], None, simulation, recipe)


def simulated_conditions(settings: dict[str, Any], prefix: str, base: Path) -> list[Condition]:
    """One for each combination of the settings that are lists."""
    levels = {name: as_list(value) for name, value in settings.items()}
    for name, values in levels.items():
        if not values:
            raise InputError(f"The list of {name} is empty.")
    if (number := math.prod(map(len, levels.values()))) > MOST_CONDITIONS:
        raise InputError(f"It makes {number:,} conditions, and the limit is {MOST_CONDITIONS:,}.")
    return [
        _simulated(located(dict(zip(levels, combination, strict=True)), base), prefix)
        for combination in product(*levels.values())
    ]
