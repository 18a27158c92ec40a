"""Start irtfish in a process that a test can watch and kill."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import arviz_stats.base  # noqa: F401  loaded here, so that no fork pays for it again
import psutil

import irtfish.api.batch
import irtfish.api.fit  # noqa: F401
from irtfish.cli import main
from irtfish.cmdstan.toolchain import cache_folder, find_toolchain
from irtfish.system.progress import Progress

_PATIENCE = 600  # seconds; only a hang takes so long


def wait_for(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def cache_without_models(folder):
    """The variables for a new cache in this folder, and the CmdStan that is installed already."""
    cmdstan = find_toolchain(Progress(quiet=True)).cmdstan
    if (cache_folder() / "objects").exists():  # CmdStan's main.o takes longer than a model.
        shutil.copytree(cache_folder() / "objects", folder / "objects")
    return {"IRTFISH_CACHE": str(folder), "CMDSTAN": str(cmdstan)}


class Run:
    """The command line in a forked session of its own, which all that it starts belongs to."""

    def __init__(self, arguments, folder, env, before):
        self.scratch, self._log = folder / "tmp", folder / "log"
        self.scratch.mkdir(parents=True, exist_ok=True)
        self._log.write_text("")

        def command():
            os.setsid()
            os.environ.update(env, TMPDIR=str(self.scratch))
            tempfile.tempdir = None
            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.stdout = sys.stderr = self._log.open("a", buffering=1)
            sys.argv = ["irtfish", *map(str, arguments)]
            before()
            main()

        self._process = multiprocessing.get_context("fork").Process(target=command)
        self._process.start()
        self.pid = self._process.pid

    @property
    def log(self):
        return self._log.read_text()

    def others(self):
        """The live processes that it started, orphans included."""
        found = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid != self.pid and os.getsid(pid) == self.pid:
                    process = psutil.Process(pid)
                    if process.status() != psutil.STATUS_ZOMBIE:
                        found.append(process)
        return found

    def running(self, word):
        """Those of them with this word in their command."""
        with suppress(psutil.Error):
            return [process for process in self.others() if word in " ".join(process.cmdline())]
        return []

    def until(self, condition):
        def met():
            alive, found = self._process.is_alive(), condition()
            assert alive or found, self.log
            return found

        return wait_for(met)

    def end(self):
        """Its exit code."""
        wait_for(lambda: not self._process.is_alive())
        assert "Traceback" not in self.log, self.log
        return self._process.exitcode

    def kill(self):
        self._process.kill()
        self._process.join()
        while left := self.others():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()


@contextmanager
def started(*arguments, folder, env=(), before=lambda: None):
    run = Run(arguments, folder, env, before)
    try:
        yield run
    finally:
        run.kill()


def finished(*arguments, folder, **keywords):
    """The exit code and all that was printed."""
    with started(*arguments, folder=folder, **keywords) as run:
        return run.end(), run.log
