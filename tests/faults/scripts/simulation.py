"""A simulation that records flow maps and checkpoints. It restarts where its argument says."""

import os
import sys

import numpy as np

from parablocks import insitu
from parablocks.analysis import Grid
from parablocks.filters.parallel import BlockLagrangian

first, last = map(int, sys.argv[-2:])
comm, rank, size = None, 0, 1
if {"PMI_RANK", "OMPI_COMM_WORLD_RANK"} & os.environ.keys():
    from mpi4py import MPI

    comm, rank, size = MPI.COMM_WORLD, MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size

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
