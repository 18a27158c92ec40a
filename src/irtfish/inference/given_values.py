"""Set a model's item parameters to values that were given, as an anchor or a simulation needs."""

from collections.abc import Callable, Mapping

import numpy as np

from irtfish.cmdstan.density import Start
from irtfish.core.arrays import Floats
from irtfish.core.draws import Draws
from irtfish.core.names import POPULATION
from irtfish.core.structure import TestStructure
from irtfish.errors import InputError
from irtfish.models import Model

_ROUNDING = 1e-4  # of values that were written to a file
_PROJECTIONS: dict[str, Callable[[Floats], Floats]] = {
    "sum_to_zero_vector": lambda x: x - x.mean(axis=-1, keepdims=True),
    "simplex": lambda x: x / x.sum(axis=-1, keepdims=True),
    "unit_vector": lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
}


def _exact(name: str, values: Floats, model: Model) -> Floats:
    """Values that were rounded for a file, put back on the constraint that Stan checks."""
    stan_type = model.parameters[name].stan_type if name in model.parameters else ""
    exact = _PROJECTIONS.get(stan_type, np.asarray)(values)
    if not np.allclose(exact, values, rtol=_ROUNDING, atol=_ROUNDING):
        raise InputError(f"The given values of {name} are no {stan_type}.")
    return exact


def start_from(
    values: Mapping[str, Floats], declared: Draws, model: Model, structure: TestStructure
) -> Start:
    """`declared` is any one draw of the program. It supplies the shapes, and the population."""
    lists = {name: np.asarray(x, dtype=float).tolist() for name, x in values.items()}
    for name, columns in declared.reported().columns.items():
        needed = columns.stop - columns.start
        if name not in POPULATION and len(lists.get(name, ())) != needed:
            raise InputError(
                f"{model.name} needs {needed} values of {name} for these items, but "
                f"{len(lists.get(name, ()))} were given."
            )
    given = model.to_sampled(lists, structure.n_categories.tolist())
    return {
        name: _exact(name, np.reshape(given[name], random.shape, order="F"), model)
        if name in given
        else random
        for name, random in declared.as_start().items()
    }


def check_taken(values: Mapping[str, Floats], taken: Draws, model: Model) -> None:
    """Refuse a model that came to other values from that start."""
    for name in taken.reported().columns.keys() - POPULATION:
        if not np.allclose(taken[name][0], values[name], rtol=_ROUNDING, atol=_ROUNDING):
            raise InputError(
                f"{model.name} derives {name} from other parameters, so it cannot be "
                "fixed at given values. Declare it in the parameters block."
            )
