"""Run tasks in worker processes. A worker that dies costs only the task that it was doing.

The pools of loky and concurrent.futures fail every task when one worker dies, and leave workers
and their CmdStan processes running when the parent is killed.
"""

import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from irtfish.batch.state import record_failure, state_of
from irtfish.batch.task import Fingerprints, Task
from irtfish.system.host import THREAD_VARIABLES, uninterrupted
from irtfish.system.progress import Progress
from irtfish.system.workers import scratch_folder
from irtfish.wording import counted

_SECONDS_TO_CLEAN_UP = 10  # within the 30 s that Slurm leaves between SIGTERM and SIGKILL
# A scheduler signals a job's processes one by one, so a worker may die just before this one does.
_SECONDS_OF_DOUBT = 0.2


class _Worker:
    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(
            prefix="irtfish-", dir=scratch_folder(), ignore_cleanup_errors=True
        )
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "irtfish.batch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"TMPDIR": self._scratch.name},
            process_group=0,  # So that its CmdStan processes can be found after it has died.
        )
        assert self._process.stdin and self._process.stdout
        self._orders, self.answers = self._process.stdin, self._process.stdout
        self.closed = False

    def order(self, task: Task, out: Path, fingerprint: str, cores: int) -> None:
        with suppress(BrokenPipeError):  # The missing answer will show it.
            self._orders.write(
                json.dumps([vars(task), str(out), fingerprint, cores]).encode() + b"\n"
            )
            self._orders.flush()

    def failure(self) -> str | None:
        """Why the task failed, if it did."""
        if (line := self.answers.readline()).endswith(b"\n"):
            answer: str | None = json.loads(line)
            return answer
        self.close()
        code = self._process.returncode
        if code == -signal.SIGKILL:
            return "Its process was killed, most likely for lack of memory."
        return (
            f"Its process ended early: {signal.strsignal(-code) if code < 0 else f'code {code}'}."
        )

    def dismiss(self) -> None:
        with suppress(BrokenPipeError):
            self._orders.close()

    @uninterrupted()
    def close(self) -> None:
        if self.closed:
            return
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_CLEAN_UP)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.answers.close()
        self._scratch.cleanup()
        self.closed = True


@contextmanager
def _team() -> Iterator[list[_Worker]]:
    """A list for the workers, which all stop together when the block ends."""
    started: list[_Worker] = []
    try:
        yield started
    finally:
        with uninterrupted():
            for worker in started:
                worker.dismiss()
            for worker in started:
                worker.close()


def run_tasks(tasks: Sequence[Task], out: Path, cores: int, progress: Progress) -> None:
    """Do the tasks, as many at a time as the cores allow."""
    fingerprints = Fingerprints()
    waiting = deque(tasks)
    if not waiting:
        return
    total, ended, free = len(waiting), 0, cores
    share = max(cores // total, 1)
    progress.notice(f"Running {counted(total, 'fit')} on {counted(cores, 'core')}.")

    def cores_for(task: Task) -> int:
        return min(int(task.options.get("cores", share)), cores)

    idle: list[_Worker] = []
    with _team() as started, selectors.DefaultSelector() as busy:
        while ended < total:
            while waiting and cores_for(waiting[0]) <= free:
                task = waiting.popleft()
                if not idle:
                    with uninterrupted():
                        idle.append(_Worker())
                        started.append(idle[0])
                worker = idle.pop()
                worker.order(task, out, fingerprints.of(task), cores_for(task))
                busy.register(worker.answers, selectors.EVENT_READ, (worker, task))
                free -= cores_for(task)
            for ready, _ in busy.select():
                worker, task = busy.unregister(ready.fileobj).data
                if (reason := worker.failure()) is not None:
                    time.sleep(_SECONDS_OF_DOUBT)
                    record_failure(task, out, fingerprints.of(task), reason)
                if not worker.closed:
                    idle.append(worker)
                free, ended = free + cores_for(task), ended + 1
                state = state_of(task, out, fingerprints.of(task))
                progress.notice(f"{ended}/{total} {task}: {state.name}. {state.reason}".strip())
