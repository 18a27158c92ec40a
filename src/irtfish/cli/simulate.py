"""`irtfish simulate`."""

from typing import Annotated, Any

import typer

import irtfish
from irtfish.cli.declare import given, with_options
from irtfish.options import Modelling, Running
from irtfish.simulation.options import SIMULATION_MODELLING, SIMULATION_RUNNING, Simulating
from irtfish.wording import printable

_OPTIONS = {*vars(Simulating()), *SIMULATION_MODELLING, *SIMULATION_RUNNING}


@with_options(Simulating, Modelling, Running, only=_OPTIONS)
def simulate(
    out: Annotated[str, typer.Option(metavar="FILE", help="The CSV file of responses to write.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A model's name or a .stan file. A result folder knows its own."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Draw responses from a model, and write the true values beside them."""
    from irtfish.api.simulate import output_paths

    result = irtfish.simulate(model, out, **given(options))
    rows, columns = result.responses.shape
    is_rated = "severity" in set(result.parameters["parameter"])
    paths, size = (
        output_paths(out, result.items is not None),
        f"{rows:,} × {columns - 1 - is_rated:,}",
    )
    print(printable(f"Wrote {size} responses from {result.model} to {out}."))
    print(printable(f"The true values are in {paths['parameters']} and {paths['persons']}."))
    if is_rated:
        print("Each row holds one rater's ratings of one person, so fit them with --rater=rater.")
    if "items" in paths:
        print(printable(f"The items' properties are in {paths['items']}, which is a codebook."))
