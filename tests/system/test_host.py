"""Cores and signals."""

import os
import signal
import threading
from contextlib import suppress

import pytest
from threadpoolctl import threadpool_info

from irtfish.system.host import granted_cores, quota_cores, stoppable, uninterrupted
from irtfish.system.workers import Workers

from helpers import DATA
from processes import finished


def pin():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.mark.parametrize(
    ("env", "restrict"), [({"SLURM_CPUS_PER_TASK": "1"}, lambda: None), ({}, pin)]
)
def test_a_fit_keeps_to_the_one_core_that_it_is_granted(env, restrict, tmp_path):
    def watch():
        def run(self, jobs, *arguments):
            def counted(job):
                with busy:
                    blas = max(pool["num_threads"] for pool in threadpool_info())
                    print(f"threads {2 - busy._value} {blas}")
                    return job()

            return real(self, [lambda job=job: counted(job) for job in jobs], *arguments)

        restrict()
        busy, real, Workers.run = threading.Semaphore(2), Workers.run, run

    options = ("--method=importance", "--cores=8", "--no-checks", "--no-report")
    fit = ("fit", DATA / "lsat7.csv", *options, "--out", tmp_path / "out")
    code, log = finished(*fit, folder=tmp_path, env=env, before=watch)
    assert code == 0
    assert {line for line in log.splitlines() if line.startswith("threads")} == {"threads 1 1"}


@pytest.mark.parametrize("name", ["SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS", "LSB_DJOB_NUMPROC"])
def test_each_scheduler_is_heeded(name, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr("irtfish.system.host.quota_cores", list)
    monkeypatch.setenv(name, "3")
    assert (granted_cores(), granted_cores(2), granted_cores(9)) == (3, 2, 3)
    monkeypatch.setenv(name, "72(x2)")
    assert granted_cores() == 64


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"jobs/7/cpu.max": "max 100000", "jobs/cpu.max": "250000 100000"}, [2]),
        ({"cpu.max": "50000 100000"}, [1]),
        ({"cpu,x/a/cpu.cfs_quota_us": "400000", "cpu,x/a/cpu.cfs_period_us": "100000"}, [4]),
        ({"cpu,x/cpu.cfs_quota_us": "-1", "cpu,x/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_control_group_quotas(files, expected, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": "2:cpu,x:/a\n0::/jobs/7"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert quota_cores(tmp_path) == expected


class TestSignals:
    """In the main thread, which is where pytest and its workers run tests."""

    def test_a_second_signal_does_not_cut_the_clean_up_short(self):
        cleaned = []
        with pytest.raises(SystemExit, match="143"), stoppable():
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                signal.raise_signal(signal.SIGTERM)
                cleaned.append(True)
        assert cleaned
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL

    def test_a_signal_waits_for_an_uninterrupted_block(self):
        reached = []
        with pytest.raises(SystemExit), stoppable():
            with uninterrupted():
                signal.raise_signal(signal.SIGTERM)
                reached.append("inside")
            reached.append("after")
        assert reached == ["inside"]

    def test_a_swallowed_signal_still_stops_the_run(self):
        with pytest.raises(SystemExit), stoppable(), suppress(SystemExit):
            signal.raise_signal(signal.SIGTERM)
        with stoppable():  # and is then forgotten
            pass
