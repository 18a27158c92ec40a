"""`irtfish batch`."""

import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

import irtfish
from irtfish.cli.declare import StrictCommand
from irtfish.errors import UNTRUSTED_EXIT_CODE, InputError
from irtfish.wording import counted, printable

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    name="batch",
    help="Run, resume and collect many fits, locally or on Slurm.",
    no_args_is_help=True,
)

PlanArgument = Annotated[str, typer.Argument(metavar="PLAN", help="A TOML file.")]
Cores = Annotated[int | None, typer.Option(metavar="N", help="Most cores to use.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress and no notices.")]
_MOST_REASONS = 10  # for each state, so that the counts stay on the screen


def _show_status(status: "pd.DataFrame") -> None:
    from irtfish.batch.state import FAILED, PENDING, STATES, UNTRUSTED
    from irtfish.batch.status import state_counts
    from irtfish.cli.console import print_table, say

    counts = state_counts(status)
    print_table([name.title() for name in counts.columns], counts.astype(str).to_numpy(), n_text=2)
    for state in (FAILED, UNTRUSTED, PENDING):
        explained = status[(status["state"] == state) & (status["reason"] != "")]
        for _, row in explained[:_MOST_REASONS].iterrows():
            which = f"{row['condition']}, replicate {row['replicate']}, {row['model']}"
            say(f"Task {row['index']} ({which}): {state}. {row['reason']}")
        if len(explained) > _MOST_REASONS:
            say(f"{len(explained) - _MOST_REASONS:,} more {state}: `status --all` lists them.")
    totals = ", ".join(f"{counts[state].sum():,} {state}" for state in STATES)
    say(f"Fits: {len(status):,} in all, {totals}.")


def _end(status: "pd.DataFrame") -> None:
    from irtfish.batch.state import DONE

    _show_status(status)
    if (status["state"] != DONE).any():
        raise typer.Exit(UNTRUSTED_EXIT_CODE)


@app.command(cls=StrictCommand)
def run(plan: PlanArgument, cores: Cores = None, quiet: Quiet = False) -> None:
    """Do the unfinished fits on this machine."""
    _end(irtfish.run_batch(plan, cores=cores, quiet=quiet))


@app.command(cls=StrictCommand)
def submit(
    plan: PlanArgument,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the job script, and submit nothing.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """Submit the unfinished fits as a Slurm job array."""
    array = irtfish.submit_batch(plan, submit=not only_print, quiet=quiet)
    if array is None:
        print("Every fit is finished, so there is nothing to submit.", file=sys.stderr)
    elif only_print:
        print(array.script, end="")
    else:
        size = f"{counted(array.fits, 'fit')} in {counted(array.jobs, 'job')}"
        print(printable(f"Submitted array {array.job_id}: {size}. Logs: {array.path.parent}"))


@app.command(cls=StrictCommand)
def task(
    plan: PlanArgument,
    index: Annotated[str, typer.Argument(metavar="INDEX", help="Such as 7 or 1-50, from 1.")],
    cores: Cores = None,
    quiet: Quiet = False,
) -> None:
    """Do one fit or a range of them, for use with other schedulers."""
    ends = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", index)
    indices = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
    if not indices:
        raise InputError(f"INDEX must be a number or a range such as 1-50, not {index!r}.")
    _end(irtfish.run_batch(plan, indices, cores, quiet))


@app.command(cls=StrictCommand, hidden=True)
def share(orders: str, job: int) -> None:
    """What each job of a submitted array runs."""
    from irtfish.api.batch import run_share

    run_share(orders, job)


@app.command(cls=StrictCommand)
def status(
    plan: PlanArgument,
    every: Annotated[bool, typer.Option("--all", help="List every task, with its index.")] = False,
) -> None:
    """Show which fits are done, untrusted, failed or pending."""
    from irtfish.batch.plan import read_plan
    from irtfish.batch.slurm import queued_jobs
    from irtfish.cli.console import print_table

    parsed = read_plan(plan)
    table = irtfish.batch_status(parsed)
    if every:
        columns = ["index", "condition", "replicate", "model", "state", "reason"]
        print_table([name.title() for name in columns], table[columns].astype(str).to_numpy(), 6)
    _show_status(table)
    try:
        if queued := queued_jobs(parsed):
            print(f"Jobs waiting or running in Slurm: {len(queued):,}.")
    except InputError as error:  # The states above need no Slurm.
        print(printable(str(error)))


@app.command(cls=StrictCommand)
def collect(plan: PlanArgument, quiet: Quiet = False) -> None:
    """Gather the results into tidy tables."""
    from irtfish.api.batch import tables_folder
    from irtfish.batch.plan import read_plan

    parsed = read_plan(plan)
    tables = irtfish.collect_batch(parsed, quiet)
    _show_status(tables["fits"])
    print(printable(f"Wrote to {tables_folder(parsed)}: {', '.join(f'{x}.csv' for x in tables)}."))
