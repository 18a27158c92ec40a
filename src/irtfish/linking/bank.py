"""Items whose values are known, with their curves. Nothing here needs Stan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from irtfish import models
from irtfish.core.arrays import Floats
from irtfish.core.names import GUESSING
from irtfish.data.coded import Item, structure_of
from irtfish.errors import InputError
from irtfish.linking.anchor_file import AnchorFile
from irtfish.linking.reading import read_anchors
from irtfish.models import Model
from irtfish.models.curves import has_curves, log_probabilities
from irtfish.options import Banking, Modelling, flag, non_defaults
from irtfish.wording import listed

_CODES = (
    "If some of an item's categories were merged, merge them with --recode, and list its codes in "
    "a column codes of the item values, as in 1|2|3|4."
)
_LEAST_SLOPE, _MOST_GUESSING = 0.02, 0.99  # for a value that its normal error has carried too far
# Over so many SDs on each side, any real test's expected score moves by this share of its top.
_REACH, _LEAST_RANGE = 4, 0.1


@dataclass(frozen=True)
class Bank:
    file: AnchorFile
    model: Model
    modelling: Modelling
    trait_mean: float  # of its normal population
    trait_sd: float

    @property
    def description(self) -> str:
        guessing = ("*",) if "guessing" in set(self.file.rows["parameter"]) else ()
        modelling = replace(self.modelling, guessing=guessing, thresholds="free")
        return f"the {self.model.titled(modelling)}, {models.formula(self.model, modelling)}"

    @property
    def notices(self) -> list[str]:
        """How its file was understood."""
        scaled = f", with the slopes times {x:g}" if (x := self.file.scaling) != 1 else ""
        return [
            f"Took the values in {self.file.path} as those of {self.description}{scaled}.",
            f"The population is normal, with mean {self.trait_mean:.4g} and SD "
            f"{self.trait_sd:.4g}.",
            *self.file.unused_notice(),
        ]

    def refuse_doubtful_codes(self, items: Sequence[Item]) -> None:
        """An item with fewer categories than its scale may lack its lowest only by chance."""
        stated, scales = {item.name for item in self.file.items}, {item.codes for item in items}
        for item in (item for item in items if item.name not in stated):
            if any(set(item.codes) < set(x) and item.codes[0] not in (x[0], x[-1]) for x in scales):
                raise InputError(
                    f"{item.name} has {len(item.codes)} categories in {self.file.path}, and the "
                    f"codes {listed(item.codes)} in the data, but other items start lower. {_CODES}"
                )

    @property
    def items(self) -> tuple[Item, ...]:
        """Where the file has no codes, they count from 0."""
        known = {item.name: item for item in self.file.items}
        return tuple(
            known.get(name) or Item(name, tuple(map(str, range(max(len(steps), 1) + 1))))
            for name, steps in self.file.step_codes.items()
        )

    def values(self, items: Sequence[Item]) -> dict[str, Floats]:
        """By variable, one draw (1, values) that holds the stated values."""
        sizes = {item.name: len(item.codes) for item in self.items}
        if unlike := [item for item in items if len(item.codes) != sizes[item.name]]:
            raise InputError(
                f"{self.file.path} gives {unlike[0].name} {sizes[unlike[0].name]} categories, but "
                f"the data have the codes {listed(unlike[0].codes)}. List the scale's codes in "
                "--levels, score raw answers with --key, or name missing codes in --missing. "
                f"{_CODES}"
            )
        found = self.file.for_items(self.model, self.modelling, items)
        return {name: values[None] for name, values in found.values.items()}

    def draws(self, items: Sequence[Item], n: int) -> dict[str, Floats]:
        """By variable, `n` draws (n, values) of what the values may really be."""
        centred = replace(self.file, rows=self.file.rows.assign(value=self.file.rows["mean"]))
        found = centred.for_items(self.model, self.modelling, items)
        draws = {}
        for name, values in found.values.items():
            errors = found.errors.get(name, 0 * values[None])
            draws[name] = values + errors[np.linspace(0, len(errors) - 1, n).astype(int)]
        for name, limits in ("slope", (_LEAST_SLOPE, None)), (GUESSING, (0, _MOST_GUESSING)):
            if name in draws:
                draws[name] = draws[name].clip(*limits)
        return draws

    def log_prob(
        self, items: Sequence[Item], values: Mapping[str, Floats], traits: Floats
    ) -> Floats:
        """(draws, rows, points) At these values, and traits (points,) or (draws, points)."""
        n_draws = max(len(values[self.model.location]), len(np.atleast_2d(traits)))
        traits = np.broadcast_to(traits, (n_draws, traits.shape[-1]))
        return log_probabilities(self.model, self.modelling, structure_of(items), values, traits)


def _population(file: AnchorFile, banking: Banking) -> tuple[float, float]:
    stated = dict(file.population)
    mean, sd = file.moments or (stated.get("trait_mean", 0.0), stated.get("trait_sd", 1.0))
    is_simple = file.moments or not (file.trait_shape or "coefficient" in stated)
    if not (is_simple and sd > 0) and banking.trait_sd is None:
        raise InputError(
            f"{file.path} does not describe one normal population. Give its result folder "
            "instead, or state a population with --trait-mean and --trait-sd."
        )
    return mean if banking.trait_mean is None else banking.trait_mean, banking.trait_sd or sd


def _refuse_far_population(bank: Bank) -> None:
    """A bank on a reporting scale, such as that of T scores, is nowhere near a mean of 0."""
    traits = bank.trait_mean + bank.trait_sd * np.array([-_REACH, _REACH])
    structure, log_prob = (
        structure_of(bank.items),
        bank.log_prob(bank.items, bank.values(bank.items), traits),
    )
    low, high = structure.category @ np.exp(log_prob[0]) / (structure.n_rows - structure.n_items)
    if abs(high - low) < _LEAST_RANGE and not bank.model.curves_may_fall:
        raise InputError(
            f"The items in {bank.file.path} hardly tell persons apart in a population with mean "
            f"{bank.trait_mean:g} and SD {bank.trait_sd:g}, so their values are on another scale. "
            "Give that scale's population with --trait-mean and --trait-sd."
        )


def refuse_banking(path: str, banking: Banking) -> None:
    for name in non_defaults(banking):
        raise InputError(
            f"{flag(name)} describes a file of item values, but {path} knows its own model "
            "and population. Drop the option."
        )


def read_bank(path: str, banking: Banking) -> Bank:
    """From a CSV file, which `banking` describes, or from a result folder."""
    given = {name: x for name in ("link", "gamma") if (x := getattr(banking, name))}
    named, modelling = None, Modelling(**given)
    if banking.model:
        named, modelling = models.find(banking.model, modelling)
    file = read_anchors(path, named, banking.scaling)
    if file.needs_model:
        raise InputError(
            f"{path} does not say which model its values are for, and the same thresholds mean "
            "different things in grm, pcm and sequential. Add --model."
        )
    guesses = "guessing" in set(file.rows["parameter"])
    if modelling.guessing and not guesses:
        raise InputError(f"{path} has no guessing, which {banking.model} needs in a column c.")
    is_users = file.model is not None and file.model.endswith(".stan")
    model = named or (
        models.find(file.model)[0] if file.model and not is_users else models.default(False)
    )
    if is_users or not has_curves(model):
        raise InputError(
            f"The curves of {file.model or model.name} are known only to its Stan file. Score "
            "with the result folder of its fit, and link with `irtfish fit --anchor`."
        )
    modelling = replace(file.completing(modelling), **given)
    models.refuse_unheeded(model, modelling)
    file.refuse_other_units(model)
    bank = Bank(file, model, modelling, *_population(file, banking))
    bank.values(bank.items)  # Refuses values that do not suit the model.
    if not (file.moments or file.population) and banking.trait_mean is banking.trait_sd is None:
        _refuse_far_population(bank)
    return bank
