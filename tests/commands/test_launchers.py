"""Processes that a launcher has started together, and that MPI has not joined, do no work.

The variables are those that srun sets. 'make test-slurm' has the same cases under a real one.
"""

import sys
from pathlib import Path

import numpy as np
import pytest

from parablocks import installation
from support.programs import PARABLOCKS, outcome, succeed

BATCH_SCRIPT = {"SLURM_NTASKS": 4, "SLURM_PROCID": 0}
TASK_OF_SRUN = BATCH_SCRIPT | {"SLURM_STEP_NUM_TASKS": 4}
THRESHOLD = [*PARABLOCKS, "threshold", "in.npy", "-o", "out.pblk"]
WRITING_SCRIPT = """
import numpy, parablocks
from mpi4py import MPI
parablocks.write("out.pblk", numpy.ones((3, 3, 3)), comm=MPI.COMM_WORLD)
"""


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "in.npy", np.ones((3, 3, 3)))
    return tmp_path


def test_a_command_in_a_batch_script_works_alone(folder):
    assert "on 1 rank" in succeed(THRESHOLD, folder, **BATCH_SCRIPT)


@pytest.mark.mpi
@pytest.mark.parametrize("command", [THRESHOLD, [sys.executable, "-c", WRITING_SCRIPT]])
def test_a_task_that_mpi_leaves_alone_writes_nothing(folder, command):
    status, said = outcome(command, folder, **TASK_OF_SRUN, **installation.mpi_settings())
    assert status == 1 and "4 ranks were started, but mpi4py sees 1" in said
    assert not (folder / "out.pblk").exists()


@pytest.mark.mpi
@pytest.mark.paraview
def test_a_pvbatch_that_mpi_leaves_alone_ends_at_its_first_filter(tmp_path):
    (tmp_path / "run.py").write_text("from paraview.simple import *\nJetInCrossFlow()\nprint('on')")
    settings = TASK_OF_SRUN | installation.plugin_settings() | installation.mpi_settings()
    command = [installation.paraview_program("pvbatch"), "run.py"]
    status, said = outcome(command, tmp_path, **settings)
    assert status == 1 and "4 ranks were started, but pvbatch sees 1" in said
    assert "on" not in said.splitlines()


def test_a_task_does_not_start_ranks_of_its_own():
    status, said = outcome([*PARABLOCKS, "tune", "-n", 2], **TASK_OF_SRUN)
    assert status == 1 and "Run it without srun" in said


@pytest.mark.mpi
def test_ranks_start_beside_a_folder_named_parablocks(tmp_path):
    (tmp_path / "parablocks").mkdir()
    (tmp_path / "parablocks/__init__.py").touch()
    np.save(tmp_path / "in.npy", np.zeros((3, 4, 5)))
    program = Path(sys.executable).with_name("parablocks")
    said = succeed([program, "threshold", "in.npy", "-o", "out.pvtu", "-n", 2], tmp_path)
    assert "24 cells" in said
