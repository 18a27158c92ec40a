"""Hand a plan's unfinished tasks to Slurm, as one job array."""

import json
import math
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from irtfish.batch.options import Slurm
from irtfish.batch.plan import Plan
from irtfish.batch.task import Task, digest
from irtfish.cmdstan.toolchain import cache_folder, find_toolchain
from irtfish.errors import InputError
from irtfish.system.progress import Progress
from irtfish.system.writing import new_folder

_DEFAULT_ARRAY_SIZE = 1001  # Slurm's MaxArraySize, where the cluster cannot be asked
# A cautious guess at a fit's time, and how much of that one job is given.
_SECONDS_A_FIT, _RESPONSES_A_SECOND = 10, 5000
_SECONDS_A_JOB, _SHARE_OF_LIMIT = 900, 0.25
_SECONDS_FOR_SLURM = 120  # A busy controller answers slowly, and a dead one never.
# Beside a submitted script, this file names the cluster that Slurm gave it to.
_CLUSTER = "cluster"


@dataclass(frozen=True)
class Submission:
    script: str
    path: Path  # of the script, with the jobs' logs beside it
    fits: int
    jobs: int
    job_id: str | None = None  # None if it was not submitted


@dataclass(frozen=True)
class QueuedJob:
    array: str  # the ID of its array
    cluster: str


def _ask(*command: str) -> str:
    # A user's defaults for squeue, such as SQUEUE_PARTITION, would hide jobs.
    variables = {name: text for name, text in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        done = subprocess.run(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS_FOR_SLURM,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(
            f"Cannot run {command[0]}: {error}. Use a login node of a Slurm cluster, or "
            "`irtfish batch run` without one."
        ) from error
    if done.returncode:
        raise InputError(f"Slurm's {command[0]} refused: {done.stderr.strip()}")
    return done.stdout


def _job_name(plan: Plan) -> str:
    return f"irtfish-{digest(str(plan.out.resolve()))[:8]}"


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def queued_jobs(plan: Plan) -> list[QueuedJob]:
    """The plan's jobs that are waiting or running."""
    if not (plan.out / "slurm").exists():
        return []
    # The plan may have named another cluster when it was last submitted.
    used = [file.read_text() for file in sorted(plan.out.glob(f"slurm/*/{_CLUSTER}"))[-1:]]
    query = "--all", "--noheader", "--array", f"--name={_job_name(plan)}", "--format=%F %K"
    jobs: dict[tuple[str, str], QueuedJob] = {}
    for cluster in dict.fromkeys([*used, *plan.slurm.clusters]):
        try:
            listing = _ask("squeue", *_on(cluster), *query)
        except InputError as error:
            raise InputError(
                f"It is not known whether Slurm still has jobs of this plan. {error}"
            ) from error
        # With --clusters, the listing may have a heading even so.
        for array, index in re.findall(r"(?m)^(\d+) (\S+)", listing):
            jobs.setdefault((array, index), QueuedJob(array, cluster))
    return list(jobs.values())


def cancel_command(jobs: Sequence[QueuedJob]) -> str:
    arrays = dict.fromkeys(jobs)
    return "; ".join(shlex.join(["scancel", *_on(job.cluster), job.array]) for job in arrays)


def array_limit(slurm: Slurm) -> int:
    config = ""
    for cluster in slurm.clusters:
        with suppress(InputError):  # The script may be meant for another machine.
            config += _ask("scontrol", *_on(cluster), "show", "config")
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", config)
    return max(min(map(int, limits), default=_DEFAULT_ARRAY_SIZE), 1)


def jobs_wanted(sizes: Sequence[int], slurm: Slurm) -> int:
    """For fits with these numbers of responses."""
    if slurm.fits_per_job:
        return math.ceil(len(sizes) / slurm.fits_per_job)
    room = min(_SECONDS_A_JOB, _SHARE_OF_LIMIT * slurm.seconds or math.inf)
    seconds = sum(min(_SECONDS_A_FIT + size / _RESPONSES_A_SECOND, room) for size in sizes)
    return min(math.ceil(seconds / room), len(sizes))


def _script(plan: Plan, folder: Path, jobs: int, progress: Progress) -> str:
    slurm = plan.slurm
    if "\\" in str(folder) or not str(folder).isprintable():
        raise InputError(
            f"Slurm cannot write logs under {str(plan.out)!r}, whose name holds a backslash or a "
            "control character. Set another `out` in the plan."
        )
    directives = {
        "job-name": _job_name(plan),
        "array": f"0-{jobs - 1}" + (f"%{slurm.most_running}" if slurm.most_running else ""),
        "output": f"{str(folder).replace('%', '%%')}/%a.log",
        "partition": slurm.partition,
        "account": slurm.account,
        "time": slurm.time,
        "mem": slurm.memory_request,
        "ntasks": 1,
        "cpus-per-task": slurm.cores,
    }
    pages = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    pages.filters["quote"] = lambda text: shlex.quote(str(text))
    return pages.from_string(Path(__file__).with_name("job.sh.j2").read_text()).render(
        directives=[*(f"--{k}={v}" for k, v in directives.items() if v), *slurm.sbatch],
        setup=slurm.setup,
        # The nodes must find the models that were compiled here, even without a home folder.
        variables={"IRTFISH_CACHE": cache_folder(), "CMDSTAN": find_toolchain(progress).cmdstan},
        python=sys.executable,
        orders=folder / "tasks.jsonl",
    )


def write_array(
    plan: Plan, tasks: Sequence[Task], sizes: Mapping[str, int], progress: Progress
) -> Submission:
    """The tasks are written out, so that editing the plan cannot disturb jobs in the queue."""
    wanted = jobs_wanted([sizes[task.condition] for task in tasks], plan.slurm)
    jobs = min(wanted, array_limit(plan.slurm), plan.slurm.most_jobs or wanted)
    if jobs < wanted:
        progress.notice(
            f"An array may hold {jobs:,} jobs, so each gets up to {math.ceil(len(tasks) / jobs):,} "
            "fits. If they run out of time, submit again."
        )
    folder = plan.out / "slurm" / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
    script = _script(plan, folder, jobs, progress)
    # Dealt out like cards, the largest first, they give every job much the same work.
    dealt = sorted(tasks, key=lambda task: (-sizes[task.condition], task.label))
    lines = [{"out": str(plan.out), "jobs": jobs}, *map(vars, dealt)]
    with new_folder(folder, overwrite=False) as new:
        (new / "tasks.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        (new / "job.sh").write_text(script, encoding="utf-8")
    return Submission(script, folder / "job.sh", len(tasks), jobs)


def submit(script: Path) -> str:
    job_id, _, cluster = _ask("sbatch", "--parsable", str(script)).strip().partition(";")
    script.with_name(_CLUSTER).write_text(cluster)
    return job_id


def read_share(path: Path, job: int) -> tuple[list[Task], Path]:
    """One job's tasks, and the plan's result folder."""
    try:
        with path.open("rb") as lines:
            head = json.loads(next(lines))
            if not 0 <= job < head["jobs"]:
                raise ValueError(f"it has no job {job}")
            share = islice(lines, job, None, head["jobs"])
            return [Task(**json.loads(line)) for line in share], Path(head["out"])
    except (OSError, ValueError, KeyError, TypeError, StopIteration) as error:
        raise InputError(f"Cannot use {path}: {error}. Submit the plan again.") from error
