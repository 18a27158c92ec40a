"""Installing CmdStan, from a mirror that the test makes. Its package is CmdStan only in name."""

import io
import json
import os
import tarfile
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from irtfish.cmdstan import conda
from irtfish.cmdstan.toolchain import find_toolchain
from irtfish.errors import ToolchainError
from irtfish.system.progress import Progress

from processes import contents


def cmdstan_files(version):
    return {"makefile": f"CMDSTAN_VERSION := {version}\n", "bin/stanc": ""}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def mirror(tmp_path):
    """The address of a server on this machine that holds the channel `conda-forge`."""
    index = {"name": "cmdstan", "version": "2.39.7", "build": "0", "build_number": 0}
    index |= {"subdir": "noarch", "noarch": "generic", "depends": []}
    files = {f"bin/cmdstan/{name}": text for name, text in cmdstan_files("2.39.7").items()}
    files |= {"info/index.json": json.dumps(index), "info/files": "\n".join(files)}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    name, folder = "cmdstan-2.39.7-0.tar.bz2", tmp_path / "mirror" / "conda-forge" / "noarch"
    listed = index | {"sha256": sha256(packed.getvalue()).hexdigest()}
    write(folder, {"repodata.json": json.dumps({"packages": {name: listed}})})
    (folder / name).write_bytes(packed.getvalue())
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """A new user, with no CmdStan and no settings."""
    for name in list(os.environ):
        if name.startswith(("CONDA", "MAMBA", "PIXI", "XDG", "CMDSTAN")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("IRTFISH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return tmp_path / "cache"


def installed_version():
    assert conda.channel().startswith(("http://127.0.0.1:", "file:"))
    return find_toolchain(Progress(quiet=True)).version


@pytest.mark.parametrize(
    ("place", "setting"),
    [
        (".condarc", "channel_alias: {0}/"),
        (".condarc", "channel_alias: {1}"),
        (".conda/condarc.d/site.yaml", "custom_channels:\n  conda-forge: {0}"),
        (".config/conda/condarc", "channels:\n  - defaults\n  - {0}/conda-forge/"),
        (
            ".mambarc",
            "channel_alias: {0}/none\nmirrored_channels:\n  conda-forge: [{0}/conda-forge]",
        ),
    ],
)
def test_conda_s_mirror_is_used(place, setting, mirror, tmp_path):
    write(tmp_path, {place: setting.format(mirror, (tmp_path / "mirror").as_uri())})
    assert installed_version() == "2.39.7"


def test_pixi_s_mirror_is_used(mirror, tmp_path):
    mirrors = f'[mirrors]\n"{mirror}/none/conda-forge" = ["{mirror}/conda-forge"]'
    write(tmp_path, {".condarc": f"channel_alias: {mirror}/none", ".pixi/config.toml": mirrors})
    assert installed_version() == "2.39.7"


def test_a_variable_overrides_the_files(mirror, tmp_path, monkeypatch):
    write(tmp_path, {".condarc": f"channel_alias: {mirror}/none"})
    with pytest.raises(ToolchainError, match="Could not install"):
        installed_version()
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", mirror)
    assert installed_version() == "2.39.7"


def test_unreadable_settings_are_named(tmp_path):
    write(tmp_path, {".condarc": "channels: ["})
    with pytest.raises(ToolchainError, match=r"conda's settings in .*\.condarc"):
        conda.channel()


def test_installing_removes_only_what_irtfish_made(mirror, cache, monkeypatch):
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", mirror)
    write(cache, {"downloads/thesis.pdf": "mine", "cmdstan-2.39/makefile": "mine"})
    before = contents(cache)
    with pytest.raises(ToolchainError, match="will not remove"):
        installed_version()
    assert contents(cache) == before

    (cache / "cmdstan-2.39").rename(cache / "moved")
    write(cache / "cmdstan-2.39", {"irtfish-is-installing": "", "half/done": ""})
    assert installed_version() == "2.39.7"
    assert (cache / "downloads" / "thesis.pdf").read_text() == "mine"
    assert not (cache / "cmdstan-2.39" / "half").exists()


def test_cmdstan_before_2_39_is_not_used(mirror, tmp_path, monkeypatch):
    old = tmp_path / ".cmdstan" / "cmdstan-2.38.0"
    write(old, cmdstan_files("2.38.0"))
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", mirror)
    assert installed_version() == "2.39.7"
    monkeypatch.setenv("CMDSTAN", str(old))
    with pytest.raises(ToolchainError, match=r"holds CmdStan 2\.38, but 2\.39 or later"):
        installed_version()
