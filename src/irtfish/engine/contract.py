"""Check that a Stan file keeps the contract of docs/own-models.md."""

import numpy as np

from irtfish.engine.items import ItemModel
from irtfish.engine.program import Mode, StanFailure
from irtfish.errors import InputError
from irtfish.measures.table import Table
from irtfish.models import Model

_INCLUDES = (
    "functions",
    "data",
    "transformed_data",
    "population",
    "trait",
    "likelihood",
    "outputs",
    "emit",
)


def _broken(model: Model, how: str) -> InputError:
    return InputError(f"{model.path} breaks the model contract: {how} See docs/own-models.md.")


def check_source(model: Model) -> None:
    """What can be seen before compiling."""
    if missing := [name for name in _INCLUDES if f"include/{name}.stan" not in model.code]:
        lines = ", ".join(f"`#include include/{name}.stan`" for name in missing)
        raise _broken(model, f"it lacks {lines}.")


def check_table(model: Model, table: Table) -> None:
    totals = table.layout.sum_by_item(np.exp(table.log_prob), axis=2)
    if np.isnan(totals).any():
        raise _broken(model, "log_prob holds NaN. Every category of every item needs a value.")
    worst = np.unravel_index(np.abs(totals - 1).argmax(), totals.shape)
    if abs(totals[worst] - 1) > 1e-5:
        raise _broken(
            model,
            f"each item's probabilities must sum to one, but those of item {worst[2] + 1} sum to "
            f"{totals[worst]:.6g} at trait {table.points[worst[3]]:.3g}.",
        )


def probe(items: ItemModel) -> Table:
    """The checked table at random parameter values."""
    plain = ItemModel.plain(items.program, items.model, items.modelling, items.layout)
    try:
        table, _ = plain.table_at(1.5, np.linspace(-6, 6, 13))
    except StanFailure as error:
        if not items.model.own_file:
            raise
        ordinal = items.layout.n_rows > 2 * items.layout.n_items
        hint = " If it is a model for binary items, make these binary with --split." * ordinal
        raise _broken(items.model, f"it fails on these items. {error}.{hint}") from error
    check_table(items.model, table)
    return table


def check_mode(items: ItemModel, mode: Mode) -> None:
    """The table that results are computed from must be the one that was fitted."""
    fitted = mode.log_density - items.log_prior(mode.values).scalar("lp__")[0]
    if not np.isclose(fitted, mode.values.scalar("irt_log_lik")[0], rtol=1e-8, atol=1e-3):
        raise _broken(
            items.model, "the model block and generated quantities build different tables."
        )
