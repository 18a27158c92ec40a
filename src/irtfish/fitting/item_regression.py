"""What --item-covariates shows: the locations that the items' properties predict."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from irtfish.core import names
from irtfish.core.draws import Draws
from irtfish.data.item_properties import ItemProperties
from irtfish.fitting.estimates import LabelledDraws
from irtfish.inference.item_model import ItemModel

_AT_ONCE = 500  # items, to bound memory


def prediction_table(
    properties: ItemProperties | None, model: ItemModel, draws: Draws
) -> pd.DataFrame | None:
    """item_predictions.csv. Each prediction is for a new item with those properties."""
    if not properties:
        return None
    reported = model.reported(draws)
    variable = model.model.explained_variable(reported.columns)
    natural = np.exp if model.model.is_positive(variable) else np.asarray
    parts = []
    for start in range(0, len(properties.names), _AT_ONCE):
        predictors = properties.predictors[start : start + _AT_ONCE]
        centre = reported[names.ITEM_INTERCEPT] + reported[names.ITEM_COEFFICIENT] @ predictors.T
        # Opposite residuals keep an item's own noise out of its predicted centre.
        residual = reported[names.ITEM_SD] * model.program.rng.standard_normal((len(centre), 1))
        values = natural(np.vstack([centre + residual, centre - residual]))
        parts.append([*np.quantile(values, [0.5, 0.025, 0.975], axis=0), values.std(axis=0)])
    median, lower, upper, sd = np.hstack(parts)
    estimates = natural(np.median(model.locations(reported), axis=0))
    return pd.DataFrame(
        {
            "item": properties.names,
            "parameter": variable,
            "predicted": median,
            "sd": sd,
            "q2.5": lower,
            "q97.5": upper,
            "given": np.arange(len(median)) < properties.n_given,
            "estimate": pd.Series(estimates).reindex(range(len(median))),
        }
    )


def regression_findings(variables: Mapping[str, LabelledDraws]) -> list[str]:
    if not (explained := variables.get(names.ITEM_EXPLAINED)):
        return []
    share, lower, upper = np.quantile(explained.draws, [0.5, 0.025, 0.975]).clip(0)
    return [
        f"The items' properties explain {share:.0%} of the variance in their locations (95% "
        f"interval {lower:.0%} to {upper:.0%}), and leave a residual SD of "
        f"{np.median(variables[names.ITEM_SD].draws):.2f}. These are posterior medians."
    ]
