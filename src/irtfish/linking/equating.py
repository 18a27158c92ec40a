"""Equate one form's sum scores to another's, as Kolen and Brennan (2014, chapter 6) describe."""

import numpy as np
import pandas as pd

from irtfish.analysis.sum_scores import HIGHEST_SUM, sum_score_probabilities
from irtfish.core.arrays import Floats
from irtfish.core.names import GUESSING
from irtfish.data.coded import structure_of
from irtfish.linking.bank import Bank
from irtfish.linking.constants import BLOCK_CELLS, Values

# In SDs of the new population, and wide enough for any curve to flatten out.
_SCORES = 2 * np.sinh(np.linspace(-3.7, 3.7, 149))
_POPULATION = np.linspace(-6, 6, 121)


def _true_scores(bank: Bank, values: Values, traits: Floats) -> tuple[Floats, Floats, int]:
    """Their curve (draws, points), the lowest that guessing allows (draws,), and the highest."""
    items = bank.items
    structure, parts = structure_of(items), []
    n_blocks = -(-traits.size * structure.n_rows // BLOCK_CELLS)
    for part in np.array_split(np.arange(len(traits)), min(n_blocks, len(traits))):
        log_prob = bank.log_prob(items, {name: x[part] for name, x in values.items()}, traits[part])
        parts.append(structure.category @ np.exp(log_prob))
    floor = values[GUESSING].sum(axis=1) if GUESSING in values else np.zeros(len(traits))
    return np.concatenate(parts), floor, structure.n_rows - structure.n_items


def _log_odds(score: Floats, floor: float, top: int) -> Floats:
    """On this scale the two forms' true scores lie on a nearly straight line."""
    share = np.clip((score - floor) / (top - floor), 1e-12, 1 - 1e-12)
    return np.asarray(np.log(share / (1 - share)))


def _by_true_score(base: Bank, new: Bank, values: tuple[Values, Values], line: Floats) -> Floats:
    """(draws, sum scores) Below the guessing floors, a straight line joins those to zero."""
    traits = np.tile(new.trait_mean + new.trait_sd * _SCORES, (len(line), 1))
    curves, floors, top = _true_scores(new, values[1], traits)
    targets, lowest, highest = _true_scores(base, values[0], line[:, :1] + line[:, 1:] * traits)
    score, found = np.arange(top + 1.0), []
    for curve, floor, target, low in zip(curves, floors, targets, lowest, strict=True):
        known = _log_odds(curve, floor, top), _log_odds(target, low, highest)
        above = low + (highest - low) / (
            1 + np.exp(-np.interp(_log_odds(score, floor, top), *known))
        )
        found.append(
            np.r_[np.where(score <= floor, score * low / (floor or 1), above)[:-1], highest]
        )
    return np.array(found)


def _by_observed_score(base: Bank, new: Bank, line: Floats) -> Floats | float:
    """(sum scores,) Equipercentile, between the new population's distributions on both."""
    traits, shares = new.trait_mean + new.trait_sd * _POPULATION, []
    weights = np.exp(-(_POPULATION**2) / 2)
    for bank, points in (new, traits), (base, line[0] + line[1] * traits):
        structure = structure_of(bank.items)
        if structure.n_rows - structure.n_items > HIGHEST_SUM:
            return np.nan
        log_prob = bank.log_prob(bank.items, bank.values(bank.items), points)[0]
        shares.append(sum_score_probabilities(log_prob, structure) @ weights / weights.sum())
    ranks, edges = np.cumsum(shares[0]) - shares[0] / 2, np.arange(len(shares[1]) + 1) - 0.5
    return np.asarray(np.interp(ranks, np.r_[0, np.cumsum(shares[1])], edges))


def equated_scores(
    base: Bank, new: Bank, values: tuple[Values, Values], line: Floats
) -> pd.DataFrame:
    """For each sum score on the new form, its equivalents on the base form.

    `values` has draws of all the items of each, and `line` (draws, 2) the link at those draws.
    """
    true = _by_true_score(base, new, values, line)
    lower, upper = np.quantile(true, [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "score": np.arange(true.shape[1]),
            "true_score": true.mean(axis=0),
            "sd": true.std(axis=0),
            "q2.5": lower,
            "q97.5": upper,
            "observed_score": _by_observed_score(base, new, line.mean(axis=0)),
        }
    )
