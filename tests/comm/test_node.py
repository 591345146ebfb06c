"""The ranks on a node share its cores, whatever started them."""

import json
import os
import sys

import pytest

from parablocks import installation, launch
from parablocks.base.node import share_of_cores
from support.programs import succeed

CORES = sorted(os.sched_getaffinity(0))
UNSET = {"NUMBA_NUM_THREADS": "", "OMP_NUM_THREADS": ""}


def cores(first, count):
    return set(range(first, first + count))


@pytest.mark.parametrize(
    ("allowed", "shares"),
    [
        pytest.param([cores(0, 128)] * 16, [8] * 16, id="unbound"),
        pytest.param([cores(40, 8)] * 8, [1] * 8, id="cpuset"),
        pytest.param([cores(0, 4), cores(4, 4)], [4, 4], id="bound to cores"),
        pytest.param([cores(0, 12)] * 3 + [cores(12, 12)], [4, 4, 4, 12], id="bound to sockets"),
        pytest.param([cores(0, 2)] * 5, [1] * 5, id="oversubscribed"),
    ],
)
def test_each_allowed_core_gets_one_thread(allowed, shares):
    assert [share_of_cores(allowed, rank) for rank in range(len(allowed))] == shares


UNDER_AN_UNKNOWN_LAUNCHER = """
import json, os
from mpi4py import MPI
from parablocks.worklets.threads import thread_count
from parablocks.comm import Group
from parablocks.base.node import node_share

for name in [name for name in os.environ if "LOCAL" in name]:
    del os.environ[name]
before = thread_count()
with Group(MPI.COMM_WORLD) as group:
    seen = group.gather([before, thread_count(), node_share().rank])
if seen:
    print(json.dumps(seen))
"""


@pytest.mark.mpi
@pytest.mark.both_builds
def test_mpi_tells_who_shares_the_node_where_the_launcher_does_not(tmp_path):
    (tmp_path / "run.py").write_text(UNDER_AN_UNKNOWN_LAUNCHER)
    said = succeed(launch.python(["run.py"], 2), tmp_path, **installation.mpi_settings(), **UNSET)
    half = max(1, len(CORES) // 2)
    assert json.loads(said) == [[len(CORES), half, 0], [len(CORES), half, 1]]


@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"SLURM_STEP_TASKS_PER_NODE": f"{len(CORES)}(x2),1"}, 1),
        ({"SLURM_STEP_TASKS_PER_NODE": f"{len(CORES)}(x2),1", "SLURM_NODEID": "1"}, 1),
        ({"SLURM_STEP_TASKS_PER_NODE": f"{len(CORES)}(x2),1", "SLURM_NODEID": "2"}, len(CORES)),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": 4096}, 1),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": 4096, "NUMBA_NUM_THREADS": 5}, 5),
        ({}, len(CORES)),
        ({"SLURM_NTASKS": len(CORES), "SLURM_CPUS_ON_NODE": len(CORES)}, len(CORES)),
        ({"SLURM_CPUS_ON_NODE": 1}, 1),
    ],
)
def test_a_rank_that_works_alone_goes_by_its_launcher(variables, threads):
    code = "from parablocks.worklets.threads import thread_count; print(thread_count())"
    assert int(succeed([sys.executable, "-c", code], **UNSET | variables)) == threads
