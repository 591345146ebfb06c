"""A job that is ended while it writes keeps the earlier results whole."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy

import parablocks
from support.programs import PARABLOCKS, succeed
from support.slurm import TWO_RANKS, ask, recipe, script_of

EARLIER = b"The result of an earlier run"
COMMAND = "parablocks threshold large.npy --output-mode Mask -o out.pblk"


def caught_writing(user, line, *options):
    """A job whose ranks are suspended in the middle of writing. Slurm wakes them to end them."""
    np.lib.format.open_memmap("large.npy", "w+", "f4", (512, 512, 512))
    Path("out.pblk").write_bytes(EARLIER)
    job = user.submit(script_of(line, "echo The script went on."), *TWO_RANKS, *options)
    job.wait_for(lambda: any(file.stat().st_size for file in user.unfinished_files()))
    send(job, signal.SIGSTOP)
    assert user.unfinished_files(), job.output
    return job


def ranks_of(job):
    """The process id and the number of each rank, without the shells that it starts."""
    for process, variables in job.processes().items():
        with suppress(OSError):  # it has ended
            is_python = "python" in Path(f"/proc/{process}/exe").readlink().name
            for variable in variables if is_python else ():
                if rank := re.fullmatch(r"PMIX?_RANK=(\d+)", variable):
                    yield process, int(rank[1])


def send(job, number, ranks=(0, 1)):
    for process, rank in ranks_of(job):
        if rank in ranks:
            os.kill(process, number)


def assert_nothing_has_changed(user, said):
    assert Path("out.pblk").read_bytes() == EARLIER
    assert not user.unfinished_files()
    assert "The script went on." not in said


@pytest.mark.parametrize("mpi", ["pmix"])
def test_the_time_limit_leaves_the_earlier_result_and_nothing_else(user):
    said = caught_writing(user, f"srun --mpi=pmix {COMMAND}", "--time=1").ends_as("TIMEOUT")
    assert "DUE TO TIME LIMIT" in said
    assert_nothing_has_changed(user, said)


@pytest.mark.parametrize(
    "line", ["srun --mpi={} --kill-on-bad-exit " + COMMAND, COMMAND + " -n 2"], ids=["srun", "-n"]
)
def test_scancel_leaves_the_earlier_result_and_nothing_else(user, line):
    job = caught_writing(user, line.format(user.mpi))
    ask("scancel", job.id)
    assert_nothing_has_changed(user, job.ends_as("CANCELLED"))


@pytest.mark.parametrize("mpi", ["pmi2"])
def test_a_killed_rank_ends_the_job_though_srun_is_not_told_to(user):
    job = caught_writing(user, f"srun --mpi=pmi2 {COMMAND}")
    send(job, signal.SIGKILL, ranks=[1])
    send(job, signal.SIGCONT, ranks=[0])
    assert_nothing_has_changed(user, job.ends_as("FAILED"))


WRITE_ONCE = """
import numpy, parablocks
from mpi4py import MPI

parablocks.write("out.pblk", numpy.load("large.npy", mmap_mode="r"), comm=MPI.COMM_WORLD)
"""


@pytest.mark.parametrize("mpi", ["pmi2"])
def test_a_script_that_dies_of_sigterm_leaves_no_unfinished_file(user):
    Path("write.py").write_text(WRITE_ONCE)
    job = caught_writing(user, "srun --mpi=pmi2 python write.py")
    ask("scancel", job.id)
    assert_nothing_has_changed(user, job.ends_as("CANCELLED"))


WRITE_FOR_EVER = """
import itertools, signal
import numpy, parablocks
from mpi4py import MPI

signal.signal(signal.SIGTERM, signal.SIG_IGN)
for step in itertools.count():
    parablocks.write("out.pblk", numpy.full((128, 128, 128), step), comm=MPI.COMM_WORLD)
"""


@pytest.mark.parametrize("mpi", ["pmi2"])
def test_a_script_that_writes_on_until_sigkill_leaves_a_whole_file(user):
    Path("write.py").write_text(WRITE_FOR_EVER)
    job = user.submit(script_of("srun --mpi=pmi2 python write.py"), *TWO_RANKS)
    job.wait_for(Path("out.pblk").exists)
    ask("scontrol", "update", f"JobId={job.id}", "EndTime=now+1")  # a limit is at least a minute
    assert "DUE TO TIME LIMIT" in job.ends_as("TIMEOUT")
    succeed([*PARABLOCKS, "info", "--verify", "out.pblk"])
    steps = vtk_to_numpy(parablocks.read("out.pblk").GetPointData().GetArray(0))
    assert steps.size == 128**3 and steps.min() == steps.max() > 0


@pytest.mark.parametrize("mpi", ["pmix"])
def test_a_cancelled_simulation_goes_on_from_its_checkpoint(user):
    script, small = recipe("--job-name=insitu"), ["--cells", "12"]
    job = user.submit(script, *TWO_RANKS, arguments=[*small, "--steps", "100000"])
    job.wait_for(Path("run/checkpoint.pblk").exists)
    ask("scancel", job.id)
    job.ends_as("CANCELLED")
    assert not user.unfinished_files()

    first_picture = Path("run/flow_000000.png").stat().st_mtime_ns
    job = user.submit(script, *TWO_RANKS, arguments=[*small, "--steps", "60"])
    said = job.ends_as("COMPLETED")
    assert "The solver reached step" in said
    assert "failed" not in said and "No flow map covers" not in said
    assert Path("run/flow_000000.png").stat().st_mtime_ns == first_picture
