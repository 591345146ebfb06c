"""The check of ``parablocks doctor`` where there is no ParaView. It runs on two ranks."""

import sys

from mpi4py import MPI
from vtkmodules.vtkCommonCore import vtkVersion

from parablocks.filters import JetInCrossFlow
from parablocks.filters.parallel import BlockStreamlines

world = MPI.COMM_WORLD
if world.size == 1:
    sys.exit("This mpiexec is not mpi4py's own. Name the right one in PARABLOCKS_MPIEXEC.")
jet, lines = JetInCrossFlow(), BlockStreamlines()
jet.SetResolution(8)
lines.SetInput(jet)
lines.SetCommunicator(world)
lines.UpdatePiece(world.rank, world.size, 0)
if not (traced := world.allreduce(lines.GetOutput().GetNumberOfLines())):
    sys.exit("No line was traced.")
if world.rank == 0:
    print(f"VTK {vtkVersion.GetVTKVersion()}, {MPI.get_vendor()[0]}; {traced} lines traced")
