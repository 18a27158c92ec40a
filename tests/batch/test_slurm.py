"""Job scripts, and a real Slurm for the tests marked so: `make test-slurm` starts one."""

import json
import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import irtfish
from irtfish.batch.options import Slurm
from irtfish.batch.slurm import jobs_wanted, read_share

from helpers import DATA, cli
from processes import finished, wait_for

ODD = """a b 'c' "d" $(touch HIT) `touch HIT`; $HOME %j # {{ 1 }}"""
FAST = '[options]\nchecks = false\nreport = false\nmethod = "importance"\n'


@pytest.fixture
def odd_plan(tmp_path):
    """A plan whose folder, data file, ID column and one item have a name full of shell syntax."""

    def write(top="", rest=""):
        folder = tmp_path / ODD
        folder.mkdir(exist_ok=True)
        frame = pd.read_csv(DATA / "lsat7.csv").iloc[:, -5:]
        frame = frame.rename(columns={frame.columns[0]: f"item {ODD}"}).rename_axis(ODD)
        frame.to_csv(folder / f"{ODD}.csv")
        data = f"file = {json.dumps(f'{ODD}.csv')}\noptions = {{ id = {json.dumps(ODD)} }}"
        (folder / f"{ODD}.toml").write_text(f"{top}\n{FAST}\n[[data]]\n{data}\n{rest}")
        return folder / f"{ODD}.toml"

    yield write
    assert not list(tmp_path.rglob("HIT"))


@pytest.fixture
def no_slurm(monkeypatch, tmp_path):
    """Hide any Slurm that the machine has, so that none is asked."""
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tmp_path))
    return path


def test_names_stay_text_in_a_printed_script(odd_plan, no_slurm, tmp_path):
    plan = odd_plan(rest='[slurm]\nsetup = "echo loaded, at last"')
    code, script = finished("batch", "submit", plan, "--print", "--quiet", folder=tmp_path)
    assert code == 0
    env = {"PATH": no_slurm, "SLURM_ARRAY_TASK_ID": "0"}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"loaded, at last\n"), done.stderr
    tables = irtfish.collect_batch(plan, quiet=True)
    assert tables["fits"][["condition", "state"]].iloc[0].tolist() == [ODD, "done"]
    assert tables["parameters"]["item"][0] == f"item {ODD}"
    assert irtfish.submit_batch(plan, quiet=True) is None


def test_a_large_plan_is_packed_into_one_array(write_plan, no_slurm):
    settings = 'partition = "short"\naccount = "psy"\nfits_per_job = 1\nmost_running = 50'
    simulate = '[[simulate]]\nmodel = "rasch"\npersons = 100\nitems = 4'
    plan = write_plan(f"replicates = 2500\n{simulate}\n[slurm]\n{settings}")
    array = irtfish.submit_batch(plan, submit=False, quiet=True)
    for line in ("--array=0-1000%50", "--partition=short", "--account=psy", "--time=1:00:00"):
        assert f"#SBATCH {line}\n" in array.script
    plan.write_text("The queued jobs no longer need the plan.")
    shares = [read_share(array.path.with_name("tasks.jsonl"), job)[0] for job in range(1001)]
    assert {len(share) for share in shares} == {2, 3}
    assert sorted(task.replicate for share in shares for task in share) == list(range(1, 2501))


def test_submitting_without_slurm(odd_plan, no_slurm):
    with pytest.raises(irtfish.InputError, match="Cannot run sbatch"):
        irtfish.submit_batch(odd_plan(), quiet=True)
    with pytest.raises(irtfish.InputError, match="control character"):
        irtfish.submit_batch(odd_plan(top='out = "a\\ntouch HIT"'), submit=False, quiet=True)


@pytest.mark.parametrize(
    ("setting", "requests"),
    [
        ("", ["--mem=4G"]),
        ('memory = "none"', []),
        ('sbatch = ["--mem-per-cpu=2G"]', ["--mem-per-cpu=2G"]),
    ],
)
def test_a_job_makes_at_most_one_request_for_memory(setting, requests, odd_plan, no_slurm):
    array = irtfish.submit_batch(odd_plan(rest=f"[slurm]\n{setting}"), submit=False, quiet=True)
    assert re.findall(r"#SBATCH (--mem.*)", array.script) == requests


@pytest.fixture
def fake_program(no_slurm, tmp_path):
    """Gives a shell script the name of one of Slurm's programs."""

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return write


def test_jobs_are_found_on_another_cluster_in_a_hidden_partition(
    odd_plan, fake_program, monkeypatch
):
    fake_program("sbatch", "echo '77;far'")
    fake_program("scontrol", '[ "$1" = --clusters=far ] && echo "MaxArraySize = 2"')
    fake_program(
        "squeue",
        'case "$SQUEUE_PARTITION$*" in "--clusters=far --all"*)\n'
        "printf 'CLUSTER: far\\n77 0\\n77 1\\n'; esac",
    )
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    plan = odd_plan("replicates = 3", '[slurm]\nfits_per_job = 1\nsbatch = ["--clusters=near,far"]')
    array = irtfish.submit_batch(plan, quiet=True)
    assert (array.job_id, array.jobs) == ("77", 2)
    for text in (plan.read_text(), plan.read_text().partition("[slurm]")[0]):
        plan.write_text(text)
        with pytest.raises(irtfish.InputError, match=r"2 jobs .*`scancel --clusters=far 77`"):
            irtfish.submit_batch(plan, quiet=True)


def test_a_failed_squeue_is_not_an_empty_queue(odd_plan, fake_program, tmp_path):
    fake_program("sbatch", "echo 77")
    fake_program("squeue", "echo Socket timed out >&2; exit 1")
    plan = odd_plan()
    irtfish.submit_batch(plan, quiet=True)
    with pytest.raises(irtfish.InputError, match=r"not known whether .* Socket timed out"):
        irtfish.submit_batch(plan, quiet=True)
    code, printed = finished("batch", "status", plan, folder=tmp_path)
    assert code == 0
    assert re.search(r"(?s)1 pending.*not known whether", printed)


def test_short_fits_share_a_job_and_long_ones_do_not():
    assert jobs_wanted([2000] * 400, Slurm()) == 5
    assert jobs_wanted([2000] * 400, Slurm(time="10")) == 28
    assert jobs_wanted([40_000_000] * 7, Slurm()) == 7
    assert jobs_wanted([2000] * 400, Slurm(fits_per_job=30)) == 14


@pytest.mark.parametrize(
    ("time", "seconds"),
    [("90", 5400), ("2:30", 150), ("2:00:05", 7205), ("1-2", 93_600), ("1-0:30", 88_200)],
)
def test_time_limits(time, seconds):
    assert Slurm(time=time).seconds == seconds


def slurm(*command):
    assert os.getenv("IRTFISH_TEST_SLURM"), "Run `make test-slurm`."
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.slurm
def test_a_plan_that_is_cancelled_and_resumed_gives_the_local_numbers(odd_plan, tmp_path):
    assert not slurm("squeue", "--noheader")
    rest = """
        [[simulate]]
        model = "grm"
        persons = 1000
        items = 3
        categories = 3
        models = ["grm", { model = "pcm", method = "nuts" }]
        [slurm]
        partition = "short"
        account = "psy"
        time = "10"
        memory = "2G"
        fits_per_job = 1
        most_running = 1
        sbatch = ["--comment=it's $(touch HIT)"]
        """
    plan, scratch = odd_plan('out = "cluster"\nreplicates = 4', rest), tmp_path / "scratch"
    scratch.mkdir()
    out, env = plan.with_name("cluster"), {"TMPDIR": str(scratch)}
    submitted = cli("batch", "submit", plan, cwd=tmp_path, env=env)
    assert "12 fits in 4 jobs" in submitted.stdout, submitted.stderr
    job = submitted.stdout.split()[2].rstrip(":")
    asked = slurm("squeue", "--noheader", "--format=%P|%a|%l|%m|%k").splitlines()
    assert set(asked) == {"short|psy|10:00|2G|it's $(touch HIT)"}
    with pytest.raises(irtfish.InputError, match=f"scancel {job}"):
        irtfish.submit_batch(plan, quiet=True)

    # The fifth fit is the second job's second, so that job is stopped in the midst of its third.
    wait_for(lambda: len(list(out.glob("fits/*/*/*/task.json"))) >= 5)
    slurm("scancel", job)
    wait_for(lambda: not slurm("squeue", "--noheader"))
    status = irtfish.batch_status(plan)
    kept = {
        path: Path(path).stat().st_ctime_ns for path in status["folder"][status["state"] == "done"]
    }
    assert set(status["state"]) == {"done", "pending"}
    assert (list(scratch.iterdir()), list(out.rglob(".*"))) == ([], [])
    assert any("CANCELLED" in log.read_text() for log in out.glob("slurm/*/*.log"))

    plan.write_text(plan.read_text().replace("fits_per_job = 1", "cores = 2"))
    assert irtfish.submit_batch(plan, quiet=True).fits == 12 - len(kept)
    wait_for(lambda: not slurm("squeue", "--noheader"))
    assert {path: Path(path).stat().st_ctime_ns for path in kept} == kept
    cluster = irtfish.collect_batch(plan, quiet=True)
    assert set(cluster["fits"]["state"]) == {"done"}

    plan.write_text(plan.read_text().replace('"cluster"', '"local"'))
    irtfish.run_batch(plan, cores=1, quiet=True)
    local = irtfish.collect_batch(plan, quiet=True)
    assert local.keys() == cluster.keys() >= {"parameters", "recovery", "selection"}
    for name, table in local.items():
        numbers = table.columns.drop("seconds", errors="ignore")
        pd.testing.assert_frame_equal(table[numbers], cluster[name][numbers], check_exact=True)


@pytest.mark.slurm
@pytest.mark.parametrize("memory", ['"--mem-per-cpu=1G"]', ']\nmemory = "none"'])
def test_slurm_takes_other_memory_requests_and_shows_a_hidden_partition(memory, odd_plan):
    plan = odd_plan(rest=f'[slurm]\npartition = "hidden"\nsbatch = ["--hold", {memory}')
    job = irtfish.submit_batch(plan, quiet=True).job_id
    try:
        with pytest.raises(irtfish.InputError, match=f"1 job of .*scancel {job}"):
            irtfish.submit_batch(plan, quiet=True)
    finally:
        slurm("scancel", job)


@pytest.mark.slurm
def test_slurm_s_own_refusal_is_passed_on(odd_plan):
    slurm("sinfo")
    with pytest.raises(irtfish.InputError, match=r"(?i)sbatch refused.*invalid partition"):
        irtfish.submit_batch(odd_plan(rest='[slurm]\npartition = "none"'), quiet=True)
