"""Random item values: from the model's prior, or such as real tests have."""

from dataclasses import replace

import numpy as np

from irtfish.cmdstan.density import ChainSettings
from irtfish.cmdstan.program import StanFailure
from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.draws import Draws
from irtfish.core.names import GUESSING
from irtfish.core.table import ProbabilityTable
from irtfish.errors import InputError
from irtfish.inference.item_model import ItemModel
from irtfish.models.record import LOCATION, LOCATIONS

# Without responses a gradient is nearly free, so the chain can be long and careful.
_PRIOR_CHAIN = ChainSettings(200, warm_up=300, learns_covariance=True, acceptance=0.95)
_GUESSING = 0.1, 0.3  # as on items with five options, whose distractors differ in their appeal
_POINTS = np.linspace(-2.5, 2.5, 21)  # where 99% of the persons are, and a curve must rise
_MOST_ROUNDS = 30  # A user's model may have no usable items at all.


def prior_draws(items: ItemModel) -> Draws:
    """Draws of every parameter, from the model's own program run on no responses."""
    return items.prior.chains([_PRIOR_CHAIN])[0].draws.parameters().take(slice(None, None, 10))


def _candidates(name: str, item: Ints, stepped: bool, rng: np.random.Generator) -> Floats:
    """One variable's values on the additive scale. `item` (values,) says whose each one is."""
    if name == "slope":
        return rng.normal(0.1, 0.25, len(item))
    if not stepped:
        return rng.uniform(-2, 2, len(item)) / (2 if name == LOCATION else 1)
    steps = np.bincount(item)[item]
    place = np.arange(len(item)) - np.searchsorted(item, item) + 0.5
    # Each step keeps to its own stretch of the range, so the steps are in order.
    within = 4 * (place + rng.uniform(-0.3, 0.3, len(item))) / steps - 2
    return np.asarray(within + rng.uniform(-1, 1, item[-1] + 1)[item])


def _usable(table: ProbabilityTable) -> Bools:
    """(items,) Whether the curve rises, and the mean score is neither near 0 nor near the top."""
    share = table.expected_scores()[0, 0] / (table.structure.n_categories[:, None] - 1)
    mean = np.average(share, axis=1, weights=np.exp(-(table.points**2) / 2))
    return np.asarray((np.diff(share) > -1e-9).all(axis=1) & (np.abs(mean - 0.5) < 0.4))


def realistic_values(
    items: ItemModel, rng: np.random.Generator, centres: Floats | None = None
) -> Draws:
    """One draw. Locations and slopes are like real ones; any other parameter is from its prior.

    An item that no test would use is drawn again, as judged by the model's own table. But with
    `centres` (items,), each has that mean location, however it turns out.
    """
    independent = replace(items, modelling=replace(items.modelling, priors="wide"))
    prior, structure, model = prior_draws(independent), items.structure, items.model
    step_item = structure.item[structure.category > 0]
    locations: tuple[str, ...] = LOCATIONS
    start = prior.as_start(-1)
    if structure.scale is not None:
        locations, n_steps = (LOCATION,), structure.n_categories[structure.scale_leaders] - 1
        gaps = 3 / np.repeat(n_steps, n_steps - 1)
        start["raw_spacing"] = gaps * rng.uniform(0.7, 1.3, len(gaps))
    if len(structure.guessed):
        start[GUESSING] = rng.uniform(*_GUESSING, len(structure.guessed))
    item_of = {
        name: step_item if extent == "step" else np.arange(structure.n_items)
        for name in (*locations, "slope")
        if name in prior.columns and (extent := model.extent(name))
    }
    values = {name: np.zeros(len(item)) for name, item in item_of.items()}
    usable = np.zeros(structure.n_items, dtype=bool)
    for _ in range(_MOST_ROUNDS):
        for name, item in item_of.items():
            new = _candidates(name, item, model.extent(name) == "step", rng)
            if centres is not None and name != "slope":
                new += (centres - np.bincount(item, new) / np.bincount(item))[item]
            positive = model.is_positive(name)
            values[name] = np.where(usable[item], values[name], np.exp(new) if positive else new)
        lists = {name: array.tolist() for name, array in values.items()}
        sizes = structure.n_categories.tolist()
        sampled = model.to_sampled(lists, sizes) if structure.scale is None else lists
        try:
            table, chosen = items.table_at({**start, **sampled}, _POINTS)
        except StanFailure as error:
            raise InputError(
                f"{model.name} does not accept the usual item values. {error}\nGive --values a "
                "file of your own, or `prior`."
            ) from error
        usable = _usable(table)
        if usable.all() or centres is not None:
            break
    return chosen
