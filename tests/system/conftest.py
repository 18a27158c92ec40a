import shutil

import pytest

from helpers import DATA, quick
from processes import cache_without_models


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
    return cache_without_models(tmp_path / "cache")
