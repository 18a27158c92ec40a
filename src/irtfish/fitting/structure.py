"""Which items can be guessed, and which share a rating scale."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats, Ints
from irtfish.core.structure import TestStructure
from irtfish.data.cells import MISSING_MARKS, integer, plain
from irtfish.data.codebook import Codebook
from irtfish.data.coded import Item, structure_of
from irtfish.data.roles import matching
from irtfish.errors import InputError
from irtfish.models import Model
from irtfish.options import MULTIPLE_CHOICE, Modelling
from irtfish.wording import counted, listed

USUAL_OPTIONS = 5  # which gives the prior that is customary where nothing is known, Beta(5, 17)
_OPTIONS_COLUMN = "options"


def _chance_by_codebook(codebook: Codebook, column: str, names: Sequence[str]) -> dict[str, float]:
    found = {}
    for name in names:
        text = codebook.rows.get(name, {}).get(column, "")
        if plain(text) in MISSING_MARKS | {"0"}:
            continue
        options, right = integer(plain(text)) or 0, len(codebook.key.get(name, "").split("|"))
        if options <= right:
            raise InputError(
                f"The codebook has {text} under {column} for {name}. Write its number of options, "
                "which must exceed that of its right answers, or nothing if it cannot be guessed."
            )
        found[name] = right / options
    return found


def _chance(
    items: Sequence[Item], asked: Sequence[str], codebook: Codebook, by_key: dict[str, float]
) -> tuple[Floats, list[str]]:
    """(items,) The chance of a right answer at random, and notices on how it was found."""
    names = [item.name for item in items]
    binary = [item.name for item in items if len(item.codes) == 2]
    columns = codebook.columns
    by_column = len(asked) == 1 and asked[0].lower() in columns and asked[0] not in names
    stated = _chance_by_codebook(
        codebook, asked[0].lower() if by_column else _OPTIONS_COLUMN, names
    )
    known = by_key | stated
    if by_column:
        chosen = list(stated)
    elif tuple(asked) == (MULTIPLE_CHOICE,) and MULTIPLE_CHOICE not in names:
        chosen = list(stated if _OPTIONS_COLUMN in columns else known or binary)
    else:
        if unknown := [pattern for pattern in asked if not matching([pattern], names)]:
            raise InputError(
                f"--guessing names {listed(unknown)}, which is neither an item of the fit nor a "
                "column of the codebook."
            )
        chosen = [name for name in matching(asked, names) if name in binary or name in asked]
    if ordinal := [name for name in chosen if name not in binary]:
        raise InputError(
            f"Only binary items can have guessing, but there are more categories in "
            f"{listed(ordinal)}. Leave those out of --guessing, or score them with --key."
        )
    if not chosen:
        raise InputError(f"--guessing={','.join(asked)} finds no binary item to apply to.")
    chance = pd.Series({name: known.get(name, 1 / USUAL_OPTIONS) for name in chosen})
    sizes = [f"1 in {1 / value:.3g} for {n:,}" for value, n in Counter(chance).most_common()]
    how = listed(sizes) if sizes[1:] else sizes[0].partition(" for")[0]
    notices = [f"{counted(len(chosen), 'item')} can be guessed, with a chance of {how}."]
    if assumed := [name for name in chosen if name not in known]:
        notices.append(
            f"Assumed {USUAL_OPTIONS} options for {listed(assumed, most=4)}. To give their real "
            f"number, add a --codebook with the columns item and {_OPTIONS_COLUMN}."
        )
    return chance.reindex(names, fill_value=0.0).to_numpy(), notices


def _scales(items: Sequence[Item]) -> tuple[Ints, list[str]]:
    """Items are on one scale if they have the same codes, whether or not they are reversed."""
    members: dict[frozenset[str], list[str]] = {}
    for item in items:
        members.setdefault(frozenset(map(plain, item.codes)), []).append(item.name)
    number = {name: n for n, names in enumerate(members.values()) for name in names}
    rated = [f"({listed(names, most=4)})" for codes, names in members.items() if len(codes) > 2]
    notice = (
        f"The items' codes show {len(rated)} rating scales, each with its own shared thresholds: "
        f"{listed(rated, longest=1000)}. If they are one scale, list its codes in --levels."
    )
    return np.array([number[item.name] for item in items]), [notice] if rated[1:] else []


def structure_under(
    model: Model,
    modelling: Modelling,
    items: Sequence[Item],
    codebook: Codebook,
    by_key: dict[str, float],
) -> tuple[TestStructure, list[str]]:
    """With notices. `by_key` has the chance of guessing each keyed item, as its answers show it."""
    structure, notices = structure_of(items), list[str]()
    if modelling.guessing:
        if "guessing" in model.parameters:
            raise InputError(f"{model.name} has a guessing of its own. Drop --guessing.")
        chance, notices = _chance(items, modelling.guessing, codebook, by_key)
        structure = replace(structure, chance=chance)
    if modelling.thresholds == "shared":
        scale, more = _scales(items)
        structure, notices = replace(structure, scale=scale), notices + more
    return structure, notices
