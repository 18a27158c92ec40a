"""The options of a simulation. Imports nothing heavy."""

from dataclasses import dataclass

from irtfish.options import FORM_OPTIONS, Names, Options, option

REALISTIC, PRIOR = "realistic", "prior"
# Those of Modelling and of Running that bear on a simulation.
SIMULATION_MODELLING = (*FORM_OPTIONS, "priors", "trait", "testlet")
SIMULATION_RUNNING = ("seed", "overwrite", "quiet")


@dataclass(frozen=True)
class Simulating(Options):
    """What is simulated, apart from the model and its options."""

    persons: int | None = option(None, "Number of persons.", "N", least=1)
    items: int | None = option(None, "Number of items.", "I", least=1)
    categories: int | None = option(
        None, "Categories of each item. By default 2, or 5 for an ordinal model.", "K", least=2
    )
    values: str = option(
        REALISTIC,
        "Item values: realistic (random), prior (random), a CSV file or a result folder.",
        "SOURCE",
    )
    values_seed: int | None = option(
        None, "A seed of their own for random item values, to hold them fixed.", "N", least=0
    )
    trait_sd: float | None = option(
        None, "The trait's SD. By default, the one that comes with --values, or 1.", "SD", least=0
    )
    correlation: float | None = option(
        None, "Between any two of several traits. By default, 0.6.", "R", least=-1
    )
    testlet_sd: float | None = option(
        None, "The SD of each testlet's effect. By default, 0.7.", "SD", least=0
    )
    raters: int | None = option(None, "Have the responses given by so many raters.", "N", least=2)
    ratings: int | None = option(None, "Raters for each person. By default, 2.", "N", least=1)
    severity_sd: float | None = option(
        None, "The SD of the raters' severities. By default, 0.5.", "SD", least=0
    )
    item_effects: Names = option(
        (),
        "Give the items a property of 0 or 1 for each of these effects on their locations.",
        "LIST",
    )
    item_sd: float | None = option(
        None, "The SD of what those effects leave. By default, 0.4.", "SD", least=0
    )
    missing_rate: float = option(0.0, "The chance that a response is missing.", "P", least=0)
