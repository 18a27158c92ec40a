"""Check all that a simulation needs, before anything is compiled."""

from dataclasses import dataclass, replace
from pathlib import Path

from irtfish import models
from irtfish.core.names import GUESSING
from irtfish.core.structure import TestStructure
from irtfish.data import limits
from irtfish.data.codebook import Codebook
from irtfish.data.coded import Item, structure_of
from irtfish.errors import InputError
from irtfish.fitting.job import ALL, named_choices
from irtfish.fitting.structure import structure_under
from irtfish.linking.reading import is_fit, read_anchors
from irtfish.models import Model
from irtfish.options import Modelling
from irtfish.results.files import BULKY_PARTS, read_fit
from irtfish.simulation.given import Given
from irtfish.simulation.item_effects import ItemEffects, effects_for
from irtfish.simulation.joint import Joint, joint_for
from irtfish.simulation.options import PRIOR, REALISTIC, Simulating
from irtfish.simulation.raters import RATER, RaterPanel, panel_for

ID = "id"
MOST_CELLS = 200_000_000  # The responses are held in memory, and written as text.
MOST_TRAIT_SD = 50  # Far beyond any real test, yet exp(trait) stays finite.
_ORDINAL_CATEGORIES = 5  # as on the commonest rating scale


@dataclass(frozen=True)
class Recipe:
    model: Model
    modelling: Modelling
    simulating: Simulating
    persons: int
    items: tuple[Item, ...]  # coded from 0
    trait_sd: float | None  # None if it is drawn from the prior
    given: Given | None
    joint: Joint
    panel: RaterPanel | None = None
    effects: ItemEffects | None = None

    @property
    def structure(self) -> TestStructure:
        """Given values hold their own guessing, and their thresholds need not be shared."""
        if self.given:
            return replace(structure_of(self.items), chance=self.given.values.get(GUESSING))
        return structure_under(self.model, self.modelling, self.items, Codebook(), {})[0]


def _refuse_above(limit: int, number: float | None, what: str) -> None:
    if number is not None and not number <= limit:
        raise InputError(f"{what} is {number:,}, and the limit is {limit:,}.")


def _sizes(model: Model, simulating: Simulating, given: Given | None) -> dict[str, int]:
    """Each item's name and number of categories."""
    if given:
        sizes = {item.name: len(item.codes) for item in given.items}
        if ID in sizes:
            raise InputError(
                f"In {simulating.values}, rename the item {ID!r}: persons need that name."
            )
        if simulating.items not in (None, len(sizes)):
            raise InputError(f"{simulating.values} gives {len(sizes)} items. Drop --items.")
        if simulating.categories and set(sizes.values()) != {simulating.categories}:
            raise InputError(f"{simulating.values} settles the categories. Drop --categories.")
        _refuse_above(limits.CATEGORIES, max(sizes.values()), "The number of categories")
        return sizes
    if simulating.items is None:
        raise InputError("Give the number of --items, or a file or folder of --values.")
    categories = simulating.categories or (_ORDINAL_CATEGORIES if "n_steps" in model.code else 2)
    if categories > 2 and not model.ordinal:
        others = ", ".join(other.name for other in models.suitable(ordinal=True))
        raise InputError(
            f"{model.name} is for binary items. Drop --categories, or choose from {others}."
        )
    return {f"i{n + 1}": categories for n in range(simulating.items)}


def _trait_sd(modelling: Modelling, simulating: Simulating, given: Given | None) -> float | None:
    if simulating.values == PRIOR and not modelling.slopes:
        if modelling.priors == "paper":
            raise InputError(
                "Nearly every trait_sd from the paper's prior rounds to 0, so nothing can be "
                "learnt from such draws. Drop --priors, or add --slopes."
            )
        return simulating.trait_sd
    if simulating.trait_sd is not None:
        return simulating.trait_sd
    return given.trait_sd() if given else 1.0


def recipe_for(name: str | None, modelling: Modelling, simulating: Simulating) -> Recipe:
    _refuse_above(limits.PERSONS, simulating.persons, "--persons")
    _refuse_above(limits.ITEMS, simulating.items, "--items")
    _refuse_above(limits.CATEGORIES, simulating.categories, "--categories")
    if simulating.missing_rate >= 1:
        raise InputError("--missing-rate must be below 1: write 0.2 for 20%.")
    given = fit = None
    if simulating.values not in (REALISTIC, PRIOR):
        if not Path(simulating.values).expanduser().exists():
            raise InputError(
                f"--values takes {REALISTIC}, {PRIOR}, a CSV file or a result folder, and there "
                f"is no {simulating.values!r}."
            )
        named = models.find(name)[0] if name and name.lower() != ALL else None
        given = Given(read_anchors(simulating.values, named, one_trait=False))
        if is_fit(simulating.values):
            fit = read_fit(simulating.values.removesuffix("parameters.csv") or ".", BULKY_PARTS)
        if given.file.model and name is None:
            name, modelling = given.file.model, given.file.completing(modelling)
    if name is None or name.lower() == ALL:
        raise InputError("Name one --model to simulate from. `irtfish models` lists them.")
    choice = named_choices([name], modelling)[0]
    model, modelling = choice.model, choice.modelling
    if given:
        given = given.for_model(model, modelling, simulating.categories)
        if modelling.guessing and GUESSING not in given.values:
            raise InputError(f"{simulating.values} gives no guessing. Add a column c, or drop it.")
        modelling = replace(modelling, population="flexible" if given.trait_shape() else "normal")
    sizes = _sizes(model, simulating, given)
    persons = simulating.persons or (given and given.file.persons)
    if not persons:
        raise InputError("Give the number of --persons.")
    panel = panel_for(simulating, dict(given.file.severities if given else ()))
    n_cells = persons * len(sizes) * (panel.per_person if panel else 1)
    _refuse_above(MOST_CELLS, n_cells, "The number of ratings" if panel else "Persons × items")
    _refuse_above(MOST_TRAIT_SD, simulating.severity_sd, "--severity-sd")
    if panel and RATER in sizes:
        raise InputError(f"In {simulating.values}, rename the item {RATER!r}.")
    trait_sd = _trait_sd(modelling, simulating, given)
    if modelling.slopes and trait_sd != 1:
        raise InputError("With --slopes, the trait's SD is 1 by definition. Give --trait-sd=1.")
    _refuse_above(MOST_TRAIT_SD, trait_sd, "The trait's SD")
    items = tuple(Item(item, tuple(map(str, range(n)))) for item, n in sizes.items())
    if simulating.values != PRIOR:  # --priors then changes nothing, and must not name a condition.
        modelling = replace(modelling, priors=Modelling.priors)
    joint = joint_for(modelling, simulating, items, Joint.of_fit(fit) if fit else None)
    if panel and (joint.sets.description or simulating.values == PRIOR):
        raise InputError("--raters cannot be combined with --trait, --testlet or --values prior.")
    effects = effects_for(simulating, list(sizes))
    _refuse_above(MOST_TRAIT_SD, simulating.testlet_sd, "--testlet-sd")
    recipe = Recipe(
        model, modelling, simulating, persons, items, trait_sd, given, joint, panel, effects
    )
    _ = recipe.structure  # Refuses guessing for items that cannot have it.
    return recipe
