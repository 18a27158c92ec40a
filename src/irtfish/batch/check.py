"""Find all that would make a plan's fits fail, before any of them starts."""

from collections.abc import Sequence

from irtfish import models
from irtfish.batch.plan import Plan
from irtfish.batch.task import Task
from irtfish.batch.work import job_for
from irtfish.cmdstan.build import executables
from irtfish.errors import InputError
from irtfish.system.progress import Progress
from irtfish.system.writing import check_writable
from irtfish.wording import counted

_MOST_SHOWN = 10  # problems; one mistake may recur in thousands of files


def check_tasks(plan: Plan, tasks: Sequence[Task], progress: Progress) -> dict[str, int]:
    """Read the data as each fit will. Returns each condition's number of responses."""
    distinct = {(task.condition, task.label): task for task in tasks}
    sizes: dict[str, int] = {}
    problems: dict[tuple[str, str], str] = {}
    with progress.stage("checking", "Checking the plan"):
        for n, task in enumerate(distinct.values()):
            progress.update(n / len(distinct))
            recipe = plan.conditions[task.condition].recipe
            try:
                job = job_for([task.model], task.options, task.data, recipe)
            except InputError as error:
                cause = str(error).partition("\n\n")[0]  # Without the command, which names a model.
                problems.setdefault(
                    (task.condition, cause), f"{task.condition}, {task.label}: {error}"
                )
                continue
            cells = (
                recipe.persons * len(recipe.items) if recipe else job.dataset.patterns.totals.sum()
            )
            sizes[task.condition] = int(cells)
    if problems:
        shown = list(problems.values())[:_MOST_SHOWN]
        raise InputError(
            f"The plan has {counted(len(problems), 'problem')}, so nothing was started. An option "
            'such as --missing=99 is written missing = "99" under `options`.\n\n'
            + "\n\n".join(shown)
        )
    return sizes


def get_ready(plan: Plan, tasks: Sequence[Task], cores: int, progress: Progress) -> None:
    """Make sure that results can be written, and compile here what every node will need."""
    if not tasks:
        return
    check_writable(tasks[0].folder(plan.out), overwrite=True)
    names = {task.model for task in tasks}
    names |= {task.simulation["model"] for task in tasks if task.simulation}
    executables([models.find(name)[0] for name in sorted(names)], cores, progress)
