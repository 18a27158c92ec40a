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
    persons, columns = result.responses.shape
    paths = output_paths(out)
    print(printable(f"Wrote {persons:,} × {columns - 1:,} responses from {result.model} to {out}."))
    print(printable(f"The true values are in {paths['parameters']} and {paths['persons']}."))
