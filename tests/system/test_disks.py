"""Read-only and full disks. They are real mounts, since file modes do not bind root."""

import os
import re
import shlex
import subprocess
import sys

import pytest

import irtfish
from irtfish.cmdstan.toolchain import cache_folder, find_toolchain
from irtfish.system.progress import Progress

from helpers import DATA, ROOT, executable
from processes import contents

UNSHARE = ["unshare", "--mount"] if os.geteuid() == 0 else ["unshare", "--mount", "--map-root-user"]
FIT = [sys.executable, "-m", "irtfish", "fit", DATA / "lsat7.csv", "--method=importance"]
BARE = [*FIT, "--no-checks", "--no-report"]


@pytest.fixture(autouse=True)
def _needs_mounts(tmp_path):
    executable("fishburn1")
    probe = shlex.join([*UNSHARE, "mount", "-t", "tmpfs", "none", str(tmp_path)])
    if subprocess.run(probe, shell=True, capture_output=True).returncode and not os.getenv("CI"):
        pytest.skip("needs a private mount namespace")


def with_mounts(before, command, after=(), env=None):
    """Run commands with mounts that no other process sees. The exit code is the middle one's."""

    def lines(commands):
        return [shlex.join(map(str, words)) for words in commands]

    script = ["set -e", *lines(before), "set +e", *lines([command]), "code=$?", *lines(after)]
    done = subprocess.run(
        [*UNSHARE, "sh", "-c", "\n".join([*script, "exit $code"])],
        env=env,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def read_only(*folders):
    return [["mount", "--bind", "-o", "ro", folder, folder] for folder in folders]


def small_disk(folder, kilobytes):
    folder.mkdir()
    return [["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "none", folder]]


def test_a_read_only_install_and_cache_and_no_home(tmp_path):
    cmdstan, scratch = find_toolchain(Progress(quiet=True)).cmdstan, tmp_path / "scratch space"
    scratch.mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": "/nonexistent", "TMPDIR": str(scratch)}
    env |= {"IRTFISH_CACHE": str(cache_folder()), "CMDSTAN": str(cmdstan)}
    mounts = read_only(ROOT / "src", ROOT / "stan", sys.prefix, cache_folder(), cmdstan)
    had_home = os.path.lexists("/nonexistent")
    done = with_mounts(mounts, [*FIT, "--out", tmp_path / "out"], env=env)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out" / "report.html").exists()
    assert list(scratch.iterdir()) == []
    assert os.path.lexists("/nonexistent") == had_home
    lines = done.stderr.splitlines()
    assert len(lines) > 5
    assert all(
        re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [^\x00-\x1f]+", line) for line in lines
    )


def test_an_unwritable_folder_is_refused_before_any_sampling(tmp_path):
    done = with_mounts(read_only(tmp_path), [*BARE, "--out", tmp_path / "out"])
    assert done.returncode == 2
    assert "Read-only file system" in done.stderr
    assert "mode" not in done.stderr.replace(str(tmp_path), "")


def test_a_full_disk_harms_no_earlier_result(earlier, tmp_path):
    before, disk, kept = contents(earlier), tmp_path / "disk", tmp_path / "kept"
    room = sum(len(data) // 1024 + 4 for data in before.values()) + 40
    done = with_mounts(
        [*small_disk(disk, room), ["cp", "-r", earlier, disk]],
        [*BARE, "--out", disk / "out", "--overwrite"],
        [["cp", "-r", disk, kept]],
    )
    assert done.returncode == 2
    assert "Writing the results" in done.stderr
    assert "No space left on device. Earlier results are unharmed." in done.stderr
    assert [path.name for path in kept.iterdir()] == ["out"]
    assert contents(kept / "out") == before
    assert irtfish.load(kept / "out").trusted


def test_a_full_tmpdir_is_named(tmp_path):
    disk = tmp_path / "disk"
    done = with_mounts(
        small_disk(disk, 300),
        [*BARE, "--out", tmp_path / "out"],
        [["ls", "-A", disk]],
        env=os.environ | {"TMPDIR": str(disk)},
    )
    assert done.returncode == 2
    assert f"Cannot write temporary files in {disk}: No space left on device" in done.stderr
    assert done.stdout == ""
    assert not (tmp_path / "out").exists()
