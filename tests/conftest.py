import os

import pytest

# The test processes already fill the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"


@pytest.fixture(scope="session", autouse=True)
def _shared_fits(tmp_path_factory):
    """Each worker's temporary folder lies in one that belongs to the whole run."""
    from helpers import SHARED_FITS

    folder = tmp_path_factory.getbasetemp()
    os.environ[SHARED_FITS] = str(folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder)
