"""`irtfish fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import irtfish
from irtfish.cli.compare import show_comparison
from irtfish.cli.declare import DataArgument, given, with_options
from irtfish.data.options import Reading
from irtfish.errors import UNTRUSTED_EXIT_CODE
from irtfish.options import Modelling, Running

if TYPE_CHECKING:
    from irtfish.fitting.job import Job


@with_options(Reading, Modelling, Running)
def fit(
    data: DataArgument,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A model's name, a .stan file, or `all`. Repeat it to compare models. By default, "
            "fishburn1 for binary data and pcm for ordinal data.",
        ),
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The result folder. By default, results/DATA-MODEL."),
    ] = None,
    **options: Any,
) -> None:
    """Fit a model, or compare several, and write a result folder."""
    from irtfish.cli.preload import preloading

    def default_folder(job: "Job") -> str:
        nonlocal out
        stem = "stdin" if data == "-" else Path(data.removesuffix(".gz")).stem
        out = f"results/{stem}-{job.choices[0].label if len(job.choices) == 1 else 'comparison'}"
        return out

    with preloading(options["cores"], options["report"]):
        result = irtfish.fit(data, model, out or default_folder, **given(options))
    from irtfish.cli.summary import show_fit

    if isinstance(result, irtfish.Fit):
        show_fit(result, str(out))
    else:
        show_comparison(result, str(out))
    if not result.trusted:
        raise typer.Exit(UNTRUSTED_EXIT_CODE)
