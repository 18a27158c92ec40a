import shutil

import pytest

from irtfish.cmdstan.toolchain import cache_folder, find_toolchain
from irtfish.system.progress import Progress

from helpers import DATA, quick


@pytest.fixture(scope="session")
def _result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier") / "out"
    quick(DATA / "lsat7.csv", out=folder, method="importance", seed=99)
    return folder


@pytest.fixture
def earlier(_result, tmp_path):
    """A result folder that a run is about to replace."""
    return shutil.copytree(_result, tmp_path / "results" / "out")


@pytest.fixture
def empty_cache(tmp_path):
    """The variables for a cache with no models, and the CmdStan that is installed already."""
    cmdstan = find_toolchain(Progress(quiet=True)).cmdstan
    if (cache_folder() / "objects").exists():  # CmdStan's main.o takes longer than a model.
        shutil.copytree(cache_folder() / "objects", tmp_path / "cache" / "objects")
    return {"IRTFISH_CACHE": str(tmp_path / "cache"), "CMDSTAN": str(cmdstan)}
