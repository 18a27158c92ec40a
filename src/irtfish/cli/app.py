"""The list of commands."""

from typing import Annotated

import typer

from irtfish.cli import batch, compare, fit, inspection, models, report, score, simulate

app = typer.Typer(
    help="Fast Bayesian item response models. Start with: irtfish fit responses.csv",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        import irtfish

        print(f"irtfish {irtfish.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


app.command()(fit.fit)
app.command()(inspection.inspect)
app.command()(compare.compare)
app.command()(report.report)
app.command()(score.score)
app.command()(simulate.simulate)
app.add_typer(batch.app)
app.command()(models.models)
app.command()(models.setup)
