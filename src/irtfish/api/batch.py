"""Run, watch and collect the many fits of a plan."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from irtfish.batch import slurm
from irtfish.batch.check import check_tasks, get_ready
from irtfish.batch.collect import Tables, collect
from irtfish.batch.plan import Plan, read_plan
from irtfish.batch.pool import run_tasks
from irtfish.batch.state import unfinished
from irtfish.batch.status import status_table
from irtfish.batch.task import Task
from irtfish.errors import InputError
from irtfish.options import Running
from irtfish.results.files import write_record
from irtfish.system.host import granted_cores, stoppable
from irtfish.system.progress import Progress
from irtfish.system.tables import write_table
from irtfish.system.writing import FilePath, check_writable, new_folder
from irtfish.wording import counted


def _read(plan: FilePath | Plan) -> Plan:
    return plan if isinstance(plan, Plan) else read_plan(plan)


def _checked(
    plan: Plan, tasks: Sequence[Task], cores: int, progress: Progress
) -> tuple[list[Task], dict[str, int]]:
    """The tasks still to do, and their conditions' sizes, with all made ready for them."""
    left = unfinished(tasks, plan.out)
    sizes = check_tasks(plan, left, progress)
    get_ready(plan, left, cores, progress)
    return left, sizes


def run_batch(
    plan: FilePath | Plan,
    indices: Iterable[int] | None = None,
    cores: int | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Do a plan's unfinished tasks on this machine, and return the tasks' status.

    `indices` picks some of the tasks by the `index` of `batch_status`, which counts from 1.
    """
    cores = granted_cores(Running(cores=cores).cores)
    with stoppable():
        plan, progress, chosen = _read(plan), Progress(quiet), {}
        for index in range(1, len(plan.tasks) + 1) if indices is None else indices:
            if not 1 <= index <= len(plan.tasks):
                raise InputError(f"There is no task {index}. They run from 1 to {len(plan.tasks)}.")
            chosen[index] = plan.tasks[index - 1]
        left, _ = _checked(plan, list(chosen.values()), cores, progress)
        run_tasks(left, plan.out, cores, progress)
    return status_table(plan, list(chosen))


def submit_batch(
    plan: FilePath | Plan, submit: bool = True, quiet: bool = False
) -> slurm.Submission | None:
    """Submit a plan's unfinished tasks as a Slurm job array. None if there are none.

    With `submit=False` the job script is written and returned, for you to submit.
    """
    with stoppable():
        plan, progress = _read(plan), Progress(quiet)
        left, sizes = _checked(plan, plan.tasks, granted_cores(), progress)
        if not left:
            return None
        if submit and (queued := slurm.queued_jobs(plan)):
            raise InputError(
                f"Slurm still has {counted(len(queued), 'job')} of this plan. Let them end, or "
                f"stop them with `{slurm.cancel_command(queued)}`, and then submit again."
            )
        array = slurm.write_array(plan, left, sizes, progress)
        return replace(array, job_id=slurm.submit(array.path)) if submit else array


def run_share(orders: FilePath, job: int) -> None:
    """Do one job's part of a submitted array."""
    with stoppable():
        tasks, out = slurm.read_share(Path(orders), job)
        run_tasks(unfinished(tasks, out), out, granted_cores(), Progress())


def batch_status(plan: FilePath | Plan) -> pd.DataFrame:
    """A row for each task, whose `state` is done, untrusted, failed or pending."""
    return status_table(_read(plan))


def tables_folder(plan: Plan) -> Path:
    return plan.out / "tables"


def collect_batch(plan: FilePath | Plan, quiet: bool = False) -> Tables:
    """Tidy tables over all the fits, by name. They also replace those in the `tables` folder."""
    with stoppable():
        plan, progress = _read(plan), Progress(quiet)
        check_writable(tables_folder(plan), overwrite=True)
        with progress.stage("collecting", "Collecting the results"):
            tables = collect(plan, progress)
        with new_folder(tables_folder(plan), overwrite=True) as new:
            for name, table in tables.items():
                write_table(table, new / f"{name}.csv")
            write_record({"plan": plan.path.name}, new / "tables.json")
    return tables
