"""`irtfish compare`, and the summary of a comparison that the terminal shows."""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

import irtfish
from irtfish.cli.declare import with_options
from irtfish.errors import UNTRUSTED_EXIT_CODE
from irtfish.options import Running
from irtfish.wording import counted

if TYPE_CHECKING:
    from irtfish.results.comparison import Comparison


def show_comparison(comparison: "Comparison", folder: str | None) -> None:
    from irtfish.cli.console import figure, paragraph, print_table, say
    from irtfish.cli.summary import show_verdict

    data = next(iter(comparison.fits.values())).data
    size = f"{counted(data.persons, 'person')}, {counted(data.items, 'item')}."
    say(textwrap.fill(" ".join([size, *data.recodings]), 100))
    rows = [
        [
            row["model"],
            comparison.standing(row["model"]),
            *(figure(row[name], 1) for name in ("elpd_loo", "elpd_diff", "elpd_diff_se")),
            figure(row["weight"]),
        ]
        for row in comparison.table.to_dict("records")
    ]
    print_table(("Model", "", "elpd_loo", "Difference", "SE", "Weight"), rows, n_text=2)
    for label, problem in comparison.table[["model", "problem"]].to_numpy():
        if problem:
            say(textwrap.fill(f"{label}: {problem}", 100, subsequent_indent="  "))
    conclusion = comparison.conclusion
    paragraph("Ranking", comparison.verdict)
    if comparison.chosen:
        show_verdict(comparison.fits[comparison.chosen].verdict, f"{comparison.chosen}: ")
    for outcome in conclusion.outcomes:
        paragraph(outcome.control.capitalize(), f"{outcome.outcome.capitalize()}. {outcome.reason}")
    paragraph("Conclusion", conclusion.statement)
    if folder:
        say(f"{'Results':<12}{folder}")


@with_options(Running, only={"report", "overwrite", "quiet"})
def compare(
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="Result folders of the same data.")
    ],
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write the comparison and its report here.")
    ] = None,
    **options: Any,
) -> None:
    """Rank finished fits of the same data."""
    comparison = irtfish.compare(*folders, out=out, **options)
    show_comparison(comparison, out)
    if not comparison.trusted:
        raise typer.Exit(UNTRUSTED_EXIT_CODE)
