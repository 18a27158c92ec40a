"""Draw item values, traits and responses."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

from irtfish.analysis.replicates import draw_categories, draw_responses, exceedance
from irtfish.cmdstan.build import executables
from irtfish.cmdstan.program import Program
from irtfish.core.arrays import Floats, Ints
from irtfish.core.draws import Draws
from irtfish.core.names import GUESSING
from irtfish.core.population import Moments
from irtfish.core.table import ProbabilityTable
from irtfish.data.item_sets import ItemSets
from irtfish.data.regression import LatentRegression
from irtfish.fitting.estimates import variables
from irtfish.inference import contract
from irtfish.inference.convergence import Precision
from irtfish.inference.item_model import ItemModel
from irtfish.inference.trust import PosteriorDraws
from irtfish.scoring.posteriors import prior_quantiles
from irtfish.simulation.options import PRIOR
from irtfish.simulation.raters import RATER
from irtfish.simulation.recipe import ID, Recipe
from irtfish.simulation.values import prior_draws, realistic_values
from irtfish.system.progress import Progress
from irtfish.system.workers import workers

_POINTS = 201  # of a table; enough to interpolate ordinary curves without halving the range
_MOST_ERROR = 1e-5  # in an interpolated probability; billions of responses would not show it
TableAt = Callable[[Floats], ProbabilityTable]


@dataclass(frozen=True, eq=False)
class Simulation:
    """Responses and the truth behind them, labelled and scaled as a fit's results are."""

    model: str
    responses: pd.DataFrame  # id, any rater, and then a column for each item, with codes from 0
    parameters: pd.DataFrame  # parameter, item, category, value
    persons: pd.DataFrame  # id, trait
    items: pd.DataFrame | None = None  # a codebook, with --item-effects


def respond(table_at: TableAt, trait: Floats, rng: np.random.Generator) -> Ints:
    """(persons, items) The categories, counted from 0.

    Where a curve is too steep to interpolate, each half of the range gets a table of its own.
    """
    distinct, place = np.unique(trait, return_inverse=True)
    if len(distinct) <= _POINTS:
        table = table_at(np.append(distinct, distinct[-1] + 1))  # Stan wants two or more.
        above = exceedance(table.log_prob[0, 0], table.structure)
        return np.column_stack(
            [draw_categories(item[:, place], rng) for item in above.swapaxes(0, 1)]
        )
    table = table_at(np.linspace(distinct[0], distinct[-1], _POINTS))
    # A cubic through four points is off by at most a 24th of the fourth difference.
    error = np.abs(np.diff(exceedance(table.log_prob[0, 0], table.structure), 4)).max() / 24
    if error < _MOST_ERROR:
        return draw_responses(table, trait, rng)
    low = trait <= (distinct[0] + distinct[-1]) / 2
    responses = np.empty((len(trait), table.structure.n_items), dtype=np.int16)
    for half in (low, ~low):
        responses[half] = respond(table_at, trait[half], rng)
    return responses


def _responses(recipe: Recipe, table_at: TableAt, traits: Floats, rng: np.random.Generator) -> Ints:
    """(persons, items) From traits (traits, persons), and a fresh effect for each testlet."""
    structure = recipe.joint.sets.applied(recipe.structure, recipe.items)
    testlets = np.full(structure.n_items, -1) if structure.testlet is None else structure.testlet
    responses = np.empty((traits.shape[1], structure.n_items), dtype=np.int16)
    for trait, testlet in np.unique([structure.traits, testlets], axis=1).T:
        items, seen = (
            np.flatnonzero((structure.traits == trait) & (testlets == testlet)),
            traits[trait],
        )
        if testlet >= 0:
            seen = seen + rng.normal(0, recipe.joint.testlet_sd[testlet], len(seen))
        responses[:, items] = respond(partial(_of_items, table_at, items), seen, rng)
    return responses


def _of_items(table_at: TableAt, items: Ints, points: Floats) -> ProbabilityTable:
    return table_at(points).take_items(items)


def _item_values(recipe: Recipe, items: ItemModel) -> tuple[Draws, TableAt]:
    """One draw of the reported parameters, and the way to its table."""
    if recipe.given:
        given = recipe.given.values
        items.table_given(given, np.arange(2.0))  # Refuses values that do not suit the model.
        values = items.table_at(0.5, np.arange(2.0))[1].reported()
        for name in values.columns.keys() & given.keys():
            values[name][0] = given[name][items.structure.guessed if name == GUESSING else ...]
        values["trait_shape"][0] = recipe.given.trait_shape()
        return values, partial(items.table_given, given)
    if recipe.simulating.values == PRIOR:
        values = prior_draws(items).take([-1])
    else:
        centres = recipe.effects.locations(items.program.rng) if recipe.effects else None
        values = realistic_values(items, items.program.rng, centres)
    return values.reported(), partial(items.table, values, precise=True)


def _standard_traits(
    items: ItemModel, shape: Floats, n_persons: int, rng: np.random.Generator
) -> Floats:
    """(persons,) From the population that the model's program emits, at an SD of 1."""
    start = {"trait_sd": [] if items.modelling.slopes else [1.0], "trait_shape": shape}
    table = items.table_at(start, np.linspace(-7, 7, _POINTS))[0]
    return prior_quantiles(table, ndtr(rng.standard_normal(n_persons)))


def _labelled(
    values: Draws, sds: Floats, severities: Floats, items: ItemModel, recipe: Recipe
) -> pd.DataFrame:
    """With the rows that parameters.csv has, from the code that makes them there."""
    unknown = Precision(*np.full((len(fields(Precision)), len(values.names)), np.nan))
    one = PosteriorDraws("given", values, np.zeros(1), 1, unknown)
    rows = [
        (variable.name, *label, value)
        for variable in variables(one, items, recipe.items, LatentRegression(), ItemSets()).values()
        for label, value in zip(variable.labels, variable.draws[0], strict=True)
    ]
    if recipe.joint.sets.description:
        of_items = [row for row in rows if row[0] != "trait_sd"]
        rows = of_items + recipe.joint.rows(sds, with_sds=len(of_items) < len(rows))
    rows += recipe.panel.rows(severities) if recipe.panel else []
    rows += recipe.effects.rows() if recipe.effects else []
    return pd.DataFrame(rows, columns=["parameter", "item", "category", "value"])


def draw(recipe: Recipe, seed: int, progress: Progress) -> Simulation:
    executable = executables([recipe.model], 1, progress, small=True)[0]
    values_seed = recipe.simulating.values_seed
    rng = np.random.default_rng([seed, 1])  # Another stream than that of the item values.
    with (
        progress.stage("simulating", "Simulating"),
        threadpool_limits(1),
        workers(1, progress) as pool,
    ):
        program = Program(executable, pool, seed if values_seed is None else values_seed)
        items = ItemModel.plain(program, recipe.model, recipe.modelling, recipe.structure)
        if recipe.model.user_file:
            contract.probe(items)
        values, table_at = _item_values(recipe, items)
        if recipe.trait_sd is not None:
            values["trait_sd"][:] = recipe.trait_sd
        joint, shape = recipe.joint, values["trait_shape"][0]
        sds = np.full(len(joint.correlation), Moments.of(values).trait_sd[0, 0])
        if joint.trait_sds is not None and recipe.simulating.trait_sd is None:
            sds = joint.trait_sds
        standard = _standard_traits(items, shape, len(sds) * recipe.persons, rng)
        traits = (
            sds[:, None] * np.linalg.cholesky(joint.correlation) @ standard.reshape(len(sds), -1)
        )
        ids, seen = np.arange(1, recipe.persons + 1), traits
        severities: Floats = np.zeros(0)
        labels: dict[str, Any] = {ID: ids}
        if panel := recipe.panel:
            severities, raters = panel.severities(program.rng), panel.assigned(len(ids), rng)
            seen = (traits.T - severities[raters]).reshape(1, -1)
            labels = {
                ID: ids.repeat(panel.per_person),
                RATER: np.array(panel.names)[raters.ravel()],
            }
        responses = _responses(recipe, table_at, seen, rng)

    rate = recipe.simulating.missing_rate
    columns = {
        item.name: pd.arrays.IntegerArray(codes.astype(np.int8), rng.random(len(codes)) < rate)
        for item, codes in zip(recipe.items, responses.T, strict=True)
    }
    return Simulation(
        recipe.model.name,
        pd.DataFrame(labels | columns),
        _labelled(values, sds, severities, items, recipe),
        pd.DataFrame(
            {ID: ids}
            | {
                f"trait{suffix}": np.exp(x) if recipe.model.ratio_scale else x
                for suffix, x in zip(joint.sets.suffixes, traits, strict=True)
            }
        ),
        recipe.effects.table() if recipe.effects else None,
    )
