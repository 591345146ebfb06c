"""Ranks use the cores that Slurm has given them, and jobs share their compiled kernels."""

import json
import os
from pathlib import Path

import pytest

from support.slurm import TWO_RANKS, script_of

# It prints how many threads have done a rank's work, and on how many cores they may run.
COUNT_THREADS = """
import json, os, sys, threading
import numpy, parablocks

comm = None
if "together" in sys.argv:
    from mpi4py.MPI import COMM_WORLD as comm
parablocks.entropy(numpy.random.default_rng(0).random((64, 64, 64), "f4"), comm=comm)
helpers = [thread for thread in threading.enumerate() if thread.name.startswith("parablocks")]
print(json.dumps({"threads": 1 + len(helpers), "cores": len(os.sched_getaffinity(0))}))
"""


def counts_of(user, launch, *options):
    Path("count.py").write_text(COUNT_THREADS)
    line = launch.format(srun=f"srun --mpi={user.mpi}", python="python count.py")
    said = user.run(script_of('eval "$(parablocks env)"', line), *options)
    return [json.loads(line) for line in said.splitlines() if line.startswith("{")]


@pytest.mark.parametrize(
    ("tasks", "cores", "launch", "threads"),
    [
        (2, 1, "{srun} {python} together", [1, 1]),
        (2, 1, "mpiexec -n 2 {python} together", [1, 1]),
        (2, 1, "{python}", [2]),
        (1, 2, "{srun} {python} together", [2]),  # though this srun is not told --cpus-per-task
    ],
)
def test_a_rank_has_a_thread_for_each_of_its_cores(user, tasks, cores, launch, threads):
    counts = counts_of(user, launch, f"--ntasks={tasks}", f"--cpus-per-task={cores}")
    assert [count["threads"] for count in counts] == threads


@pytest.mark.parametrize("mpi", ["pmi2"])
@pytest.mark.parametrize(("tasks", "how"), [(1, ""), (2, "together")])
def test_a_rank_that_is_not_bound_leaves_the_nodes_other_cores_alone(user, tasks, how):
    # Even with --cpu-bind=none this Slurm keeps a job on its cores, and not every site's does.
    anywhere = f"taskset --cpu-list 0-{os.cpu_count() - 1}"
    counts = counts_of(user, f"{{srun}} {anywhere} {{python}} {how}", f"--ntasks={tasks}")
    assert [count["threads"] for count in counts] == [1] * tasks
    assert all(count["cores"] > 1 for count in counts)


# It prints the names of the kernels that this rank has compiled, as Numba reports them.
LIST_COMPILED = """
import json
import numpy, parablocks
from mpi4py import MPI
from numba.core import event
from parablocks.worklets.kernel_cache import KernelCache

with event.install_recorder("numba:compile") as recorder:
    parablocks.entropy(numpy.arange(512.0).reshape(8, 8, 8), comm=MPI.COMM_WORLD)
compiled = [each.data["dispatcher"] for _, each in recorder.buffer if each.is_start]
print(json.dumps([each.__name__ for each in compiled if isinstance(each._cache, KernelCache)]))
"""


def compiled_in(output):
    lists = [json.loads(line) for line in output.splitlines() if line.startswith("[")]
    return [name for names in lists for name in names]


@pytest.mark.parametrize("mpi", ["pmi2"])
def test_jobs_on_an_empty_cache_compile_each_kernel_once_and_the_next_job_none(user, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    Path("compile.py").write_text(LIST_COMPILED)
    script = script_of("srun --mpi=pmi2 python compile.py")
    jobs = [user.submit(script, "--ntasks=2", "--overcommit", "--mem=8G") for _ in range(2)]
    jobs[0].wait_for(lambda: [job.state for job in jobs] == ["RUNNING", "RUNNING"])
    compiled = [name for job in jobs for name in compiled_in(job.ends_as("COMPLETED"))]

    kept = [file.name.partition("-")[0] for file in Path(".cache/parablocks").iterdir()]
    assert compiled and sorted(compiled) == sorted(kept)
    assert user.run(script, *TWO_RANKS) == "[]\n[]\n"
