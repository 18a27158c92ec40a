"""Read a plan, and list its tasks."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from irtfish import models
from irtfish.batch.conditions import (
    Condition,
    as_list,
    data_conditions,
    located,
    model_argument,
    simulated_conditions,
)
from irtfish.batch.options import Slurm, Study
from irtfish.batch.task import Task, seed_from
from irtfish.batch.work import job_for
from irtfish.data.options import Reading
from irtfish.errors import InputError
from irtfish.fitting.job import ALL, Choice, named_choices
from irtfish.options import Modelling, Running, non_defaults, refuse_unknown, take
from irtfish.simulation.options import SIMULATION_MODELLING

MOST_TASKS = 500_000  # Every command lists them all, and each gets a folder.
_MOST_BYTES = 10_000_000  # A larger file is data, given in the plan's place by mistake.
_ENTRIES = {"data": data_conditions, "simulate": simulated_conditions}


@dataclass(frozen=True)
class Plan:
    path: Path
    out: Path
    slurm: Slurm
    conditions: dict[str, Condition]
    tasks: tuple[Task, ...]  # every condition's first replicate, then every second one, and so on


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where in the plan a refusal comes from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {place}: {error}") from error


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table of name = value pairs, not {value!r}.")
    for key in value:
        if "-" in key and key.replace("-", "_") in value:
            raise InputError(f"{name} has both {key} and {key.replace('-', '_')}. Choose one.")
    return {key.replace("-", "_"): entry for key, entry in value.items()}


def _fit_options(value: Any, base: Path) -> dict[str, Any]:
    options = located(_table(value, "options"), base)
    refuse_unknown(options, Reading, Modelling, Running)
    if options.get("overwrite"):
        raise InputError("A batch replaces just the results whose inputs changed. Drop overwrite.")
    if options.get("controls"):
        raise InputError(
            "A batch fits each model by itself, and so has no controls. Drop controls, and list "
            "the models that you want with slopes or a flexible population."
        )
    for group in (Reading, Modelling, Running):
        take(group, options)
    return options


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {value!r}.")
    return value


def _choices(name: str, options: dict[str, Any], condition: Condition, alone: bool) -> list[Choice]:
    modelling = take(Modelling, options)
    if not name or name.lower() == ALL:  # The data decide.
        return list(
            job_for([name] if name else [], options, condition.data, condition.recipe).choices
        )
    if not alone and not models.find(name)[0].takes("gamma"):
        modelling = replace(modelling, gamma="softplus")
    return named_choices([name], modelling)


def _first_replicates(
    condition: Condition, wanted: list[Any], options: dict[str, Any], base: Path
) -> Iterator[Task]:
    """A task for each model, as yet without seeds."""
    if not wanted and condition.simulation:
        kept = ("model", *SIMULATION_MODELLING)
        wanted = [{k: v for k, v in condition.simulation.items() if k in kept and k not in options}]
        if condition.recipe and condition.recipe.effects and "item_covariates" not in options:
            wanted[0]["item_covariates"] = condition.recipe.effects.names
    for entry in wanted or [""]:
        settings = located(
            _table({"model": entry} if isinstance(entry, str) else entry, "A model"), base
        )
        label, name = (
            _text(settings.pop("name", ""), "name"),
            _text(settings.pop("model", ""), "model"),
        )
        merged = options | _fit_options(settings, base)
        for choice in _choices(name, merged, condition, len(wanted) == 1 or "gamma" in settings):
            settled = non_defaults(take(Reading, merged), choice.modelling, take(Running, merged))
            settled |= {name: merged[name] for name in ("seed", "quiet") if name in merged}
            yield Task(
                condition=condition.name,
                replicate=1,
                label=label or choice.label,
                model=model_argument(choice.model),
                options=settled,
                seed=0,
                data=condition.data,
                simulation=condition.simulation,
            )


def _seeded(task: Task, replicate: int, condition: Condition, seed: int) -> Task:
    """All the models of one replicate get the same simulated data."""
    options, data = dict(task.options), (seed, condition.identity, replicate)
    fixed = options.pop("seed", None)
    return replace(
        task,
        replicate=replicate,
        options=options,
        seed=seed_from(*data, Path(task.model).name) if fixed is None else fixed + replicate - 1,
        data_seed=seed_from(*data) if task.simulation else None,
    )


def _refuse_twins(tasks: list[tuple[Task, int]]) -> None:
    seen = set()
    for task, _ in tasks:
        if (place := task.place.as_posix().lower()) in seen:
            raise InputError(
                f"Two models of {task.condition} are called {task.label}. Name one, as in "
                f'{{ name = "other", model = "{Path(task.model).name}" }}.'
            )
        seen.add(place)


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(_MOST_BYTES + 1)
        if len(text) > _MOST_BYTES:
            raise ValueError(f"it is larger than the limit of {_MOST_BYTES:,} bytes")
        if re.search(rb"\\(u0000|U00000000)", text):
            raise ValueError("it holds a null character")
        return tomllib.loads(text.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"The plan {path} is not usable TOML: {error}.") from error


def _plan(path: Path, top: dict[str, Any]) -> Plan:
    base, entries = path.parent, {kind: as_list(top.pop(kind, [])) for kind in _ENTRIES}
    with within("[options]"):
        options = _fit_options(top.pop("options", {}), base)
    with within("[slurm]"):
        requests = _table(top.pop("slurm", {}), "slurm")
        refuse_unknown(requests, Slurm)
        slurm = Slurm(**requests)
    wanted = as_list(top.pop("models", []))
    with within("the top lines (which take models, too)"):
        refuse_unknown(top, Study)
        study = take(Study, top)

    conditions: dict[str, Condition] = {}
    firsts: list[tuple[Task, int]] = []
    for kind, number, entry in [(k, n, e) for k in entries for n, e in enumerate(entries[k], 1)]:
        with within(f"[[{kind}]] number {number}"):
            settings = _table(entry, kind)
            name = _text(settings.pop("name", ""), "name")
            replicates = Study(replicates=settings.pop("replicates", study.replicates)).replicates
            entry_models = as_list(settings.pop("models", wanted))
            merged = options | _fit_options(settings.pop("options", {}), base)
            for condition in _ENTRIES[kind](settings, name and f"{name}-", base):
                if conditions.setdefault(condition.name, condition) is not condition:
                    raise InputError(
                        f"Two conditions are called {condition.name}. If they are meant to differ, "
                        "put them in separate entries, and give one a name."
                    )
                tasks = _first_replicates(condition, entry_models, merged, base)
                firsts += [(task, replicates) for task in tasks]
    if not firsts:
        raise InputError("There is nothing to fit. Add a [[data]] or a [[simulate]] entry.")
    _refuse_twins(firsts)
    if (total := sum(n for _, n in firsts)) > MOST_TASKS:
        raise InputError(f"There are {total:,} fits, and the limit is {MOST_TASKS:,}. Split it.")
    every = [
        _seeded(task, replicate, conditions[task.condition], study.seed)
        for task, replicates in firsts
        for replicate in range(1, replicates + 1)
    ]
    out = base / os.path.expanduser(study.out or f"{path.stem}-results")  # noqa: PTH111
    return Plan(path, out, slurm, conditions, tuple(sorted(every, key=lambda t: t.replicate)))


def read_plan(path: str | os.PathLike[str]) -> Plan:
    """Checks every setting. Data files are read only where they decide the models."""
    file = Path(path).expanduser().absolute()
    top = _parsed(file)
    try:
        return _plan(file, top)
    except InputError as error:
        raise InputError(f"The plan {path} cannot be run. {error}") from error
