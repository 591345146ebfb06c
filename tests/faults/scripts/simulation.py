"""A simulation that records flow maps and checkpoints. It restarts where its argument says."""

import os
import sys

import numpy as np

comm = None  # in the fork server, which must not start MPI
if {"PMI_RANK", "OMPI_COMM_WORLD_RANK"} & os.environ.keys():
    # This comes first, since MPICH's mpiexec overlooks a rank that fails before it starts MPI.
    from mpi4py import MPI

    comm = MPI.COMM_WORLD

from parablocks import insitu  # noqa: E402
from parablocks.analysis import Grid  # noqa: E402
from parablocks.filters.parallel import BlockLagrangian  # noqa: E402

first, last = map(int, sys.argv[-2:])
rank, size = (comm.rank, comm.size) if comm else (0, 1)

recorder = BlockLagrangian(
    vectors="wind", interval=3, checkpoint_interval=2, time_source="Simulation", communicator=comm
)
scheduler = insitu.Scheduler(comm=comm, stop_on_error="--stop-on-error" in sys.argv)
scheduler.add(lambda step: recorder.Update(), name="maps")

grid, planes = Grid.for_shape((13, 6, 6)), 12 // size
_, y, x = np.indices((planes + 1, 6, 6))
for step in range(first, last + 1):
    wind = np.stack([3 - y, x - 3, np.full(x.shape, 1 + 0.1 * step)], axis=-1)
    piece = insitu.GridPiece(grid, {"wind": wind}, start=(planes * rank, 0, 0))
    with insitu.lent(piece, 0.1 * step) as data:
        recorder.SetInputData(data)
        scheduler.execute(insitu.Step(step, 0.1 * step))
