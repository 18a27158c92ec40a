"""`irtfish report`."""

from typing import Annotated

import typer

import irtfish
from irtfish.wording import counted, printable


def report(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A result folder.")],
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the page here instead of into DIR.")
    ] = None,
    figures: Annotated[
        str | None, typer.Option(metavar="DIR", help="Export each figure to this folder too.")
    ] = None,
    format: Annotated[str, typer.Option(metavar="svg|png", help="The figures' format.")] = "svg",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier figures, or the --out file.")
    ] = False,
) -> None:
    """Build report.html from a result folder, and export its figures."""
    page, *others = irtfish.report(folder, out, figures, format, overwrite)
    print(printable(f"Wrote {page}."))
    if figures is not None:
        exported = sum(path.suffix == f".{format}" for path in others)
        print(printable(f"Wrote {counted(exported, 'figure')} to {figures}."))
