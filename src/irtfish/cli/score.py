"""`irtfish score`."""

from typing import Annotated, Any

import typer

import irtfish
from irtfish.cli.declare import DataArgument, given, with_options
from irtfish.data.options import SCORING_READING, Reading
from irtfish.errors import UNTRUSTED_EXIT_CODE
from irtfish.options import Scoring
from irtfish.wording import counted, printable


@with_options(Reading, Scoring, only={*SCORING_READING, *vars(Scoring())})
def score(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A result folder.")],
    data: DataArgument,
    out: Annotated[str, typer.Option(metavar="FILE", help="The CSV file to write.")],
    **options: Any,
) -> None:
    """Score new persons from a finished fit, without Stan."""
    from irtfish.api.score import table_path

    scores = irtfish.score(folder, data, out, **given(options))
    scored = int(scores.persons["mean"].notna().sum())
    print(printable(f"Wrote the scores of {counted(scored, 'person')} to {out}."))
    if scores.table is not None:
        print(printable(f"Wrote the score-to-measure table to {table_path(out)}."))
    if not scores.trusted:
        raise typer.Exit(UNTRUSTED_EXIT_CODE)
