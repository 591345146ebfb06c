import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from parablocks import installation
from support import HAS_MPI, RANK_COUNTS
from support.ranks import Ranks

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("PARABLOCKS_EXAMPLES", "40")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support.cells", "support.lines", "support.programs")


def pytest_runtest_setup(item):
    if item.get_closest_marker("mpi") and not HAS_MPI:
        pytest.skip("It needs MPI.")
    if item.get_closest_marker("paraview"):
        try:
            installation.paraview_program("pvbatch")
        except installation.SetupError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def ranks():
    if not HAS_MPI:
        pytest.skip("It needs MPI.")
    pool = Ranks()
    yield pool
    pool.stop()


@pytest.fixture(params=RANK_COUNTS, ids="{}ranks".format)
def size(request):
    return request.param


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    if not os.environ.get("PARABLOCKS_DATA"):
        pytest.skip("PARABLOCKS_DATA does not name the folder of real files.")
    return Path(os.environ["PARABLOCKS_DATA"]).resolve()
